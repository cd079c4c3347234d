"""The service that holds the catalogue and answers queries."""
