"""From the files that an operator brings to places and photos in the catalogue."""
