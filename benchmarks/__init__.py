"""Measurements of accuracy and speed, beside the peers. Run one as `python -m benchmarks.NAME`."""
