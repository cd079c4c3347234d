"""The processes that answer queries. Much of a query holds the GIL, so threads would share one core."""
