"""Measuring recognition on labelled photos, and explaining a miss. See `docs/evaluating.md`."""
