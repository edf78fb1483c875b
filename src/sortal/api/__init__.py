"""The library: a function for each command. `sortal/__init__.py` exports them, and imports each on first use."""
