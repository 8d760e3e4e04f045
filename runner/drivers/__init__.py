"""Drivers deliver messages to an agent and record its replies."""
