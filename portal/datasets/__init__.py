"""Uploaded logs, and the parts cut from them."""
