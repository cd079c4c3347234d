"""The catalogue as recognisers hold it: one index for each model in use."""
