"""The portal's operations, one topic in each module. Pages, the API and the worker call these."""
