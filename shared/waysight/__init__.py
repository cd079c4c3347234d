"""Place and sign recognition. `docs/library.md` describes this API."""
