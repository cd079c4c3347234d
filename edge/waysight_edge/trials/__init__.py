"""Recorded outings: their file, their replay through the pipeline, and the report on how they went."""
