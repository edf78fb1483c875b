"""Thin shells for other libraries: `sklearn` and `spark`. Each needs the extra of its name."""
