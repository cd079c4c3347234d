"""A city's catalogue at three sizes: `python -m benchmarks.scale`."""
