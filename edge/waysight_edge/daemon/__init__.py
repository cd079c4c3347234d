"""`waysight-edge run`: the service that joins sensors, pipeline and delivery."""
