"""The VM's definition, and the process that boots and destroys it."""
