"""The operator's console. Its pages only read: every change goes through the REST API."""
