"""Campaigns: their tracks, admission, quota and rounds."""
