"""Everything the hub stores, and the operations on it. Each module keeps one kind of thing."""
