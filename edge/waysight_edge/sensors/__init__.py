"""Camera, GPS and accelerometer: each a narrow interface, its drivers and a simulated twin."""
