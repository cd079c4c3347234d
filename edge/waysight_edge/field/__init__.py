"""The field kit: a page on a phone, beside the running daemon."""
