"""The page and the text of `compare`."""
