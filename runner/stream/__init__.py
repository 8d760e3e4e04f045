"""A dataset as a sequence of messages."""
