"""Getting each query to the hub and its result back, whatever the network does."""
