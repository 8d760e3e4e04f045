"""Replays logs at agents: log → dataset → stream → driver → request table → metrics → result."""
