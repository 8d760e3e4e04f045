"""The built-in algorithms. Each module defines one, and has its name."""
