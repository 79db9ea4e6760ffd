"""Measurements of speed and memory. Run each module as `python -m benchmarks.NAME`."""
