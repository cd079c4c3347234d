"""The default method: words with signatures on the wire, then votes, geometry and guided matching."""
