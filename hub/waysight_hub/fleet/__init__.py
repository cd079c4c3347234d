"""Devices: their logins at the broker, and what they last reported."""
