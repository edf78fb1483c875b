"""The rows that `prices` reads, and its page."""
