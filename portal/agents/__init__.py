"""Agents: a URL on a team's server, or a built-in recommender's config."""
