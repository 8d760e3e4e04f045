"""The worker, which executes runs and imports."""
