"""One file for each command: its docstring is the summary, and `command` is what runs."""
