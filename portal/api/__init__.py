"""The JSON API, which calls the same services as the pages."""
