"""From frames to queries, and from results to visits. No threads, clocks or sockets: only timestamps."""
