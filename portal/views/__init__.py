"""The pages, with their forms, routes and template tags."""
