"""Other recognisers, to measure against."""
