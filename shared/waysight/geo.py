"""Positions on the Earth, in WGS 84 degrees."""

import math

from msgspec import Struct

from waysight.errors import WaysightError

EARTH_RADIUS_M = 6_371_000.0


class Position(Struct, frozen=True):
    lat: float
    lon: float

    def __post_init__(self) -> None:
        if not -90 <= self.lat <= 90:
            swapped = abs(self.lat) <= 180 and abs(self.lon) <= 90
            hint = "; latitude and longitude may be swapped" if swapped else ""
            raise WaysightError(f"latitude {self.lat} is outside -90 to 90{hint}")
        if not -180 <= self.lon <= 180:
            raise WaysightError(f"longitude {self.lon} is outside -180 to 180")

    def distance_m(self, other: "Position") -> float:
        """Great-circle distance."""
        lat, other_lat = math.radians(self.lat), math.radians(other.lat)
        north = math.sin((other_lat - lat) / 2)
        east = math.sin(math.radians(other.lon - self.lon) / 2)
        haversine = north**2 + math.cos(lat) * math.cos(other_lat) * east**2
        return 2 * EARTH_RADIUS_M * math.asin(min(1.0, math.sqrt(haversine)))

    def moved(self, north_m: float, east_m: float) -> "Position":
        """The position a short way off."""
        lat = self.lat + math.degrees(north_m / EARTH_RADIUS_M)
        lon = self.lon + math.degrees(east_m / (EARTH_RADIUS_M * math.cos(math.radians(self.lat))))
        return Position(min(90.0, max(-90.0, lat)), (lon + 180) % 360 - 180)


class Fix(Position, frozen=True):
    """Where a receiver says the camera is."""

    accuracy_m: float | None = None
    """The 95% radius, if the receiver gave one."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.accuracy_m is not None and not 0 <= self.accuracy_m < math.inf:
            raise WaysightError(f"accuracy {self.accuracy_m} m is not a distance")
