"""The experiments of the two papers, on the labelled sets. `docs/papers.md` holds the results."""
