"""Leaderboard queries: rankings, comparisons and the standing."""
