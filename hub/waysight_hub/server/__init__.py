"""`waysight-hub serve`: answering queries, and keeping the fleet visible on MQTT."""
