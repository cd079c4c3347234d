"""What a photo's EXIF says of where, when and which way it was taken. A broken tag is an absent one."""

import math
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, TypeVar

from msgspec import Struct
from PIL.ExifTags import GPS, IFD, Base
from PIL.Image import Exif

from waysight.errors import WaysightError
from waysight.geo import Fix

Tags = Mapping[int, Any]
Fact = TypeVar("Fact")


class PhotoFacts(Struct, frozen=True):
    position: Fix | None = None
    """Where the photographer stood."""
    heading_deg: float | None = None
    taken: datetime | None = None
    """Naive when the camera recorded no UTC offset."""


def read_facts(exif: Exif) -> PhotoFacts:
    gps = _if_sound(lambda: exif.get_ifd(IFD.GPSInfo)) or {}
    camera = _if_sound(lambda: exif.get_ifd(IFD.Exif)) or {}
    return PhotoFacts(
        position=_if_sound(lambda: _position(gps)),
        heading_deg=_if_sound(lambda: _measure(gps[GPS.GPSImgDirection]) % 360),
        taken=_if_sound(lambda: _taken(camera)),
    )


def _if_sound(read: Callable[[], Fact]) -> Fact | None:
    try:
        return read()
    except (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError, WaysightError):
        return None


def _measure(rational: Any) -> float:
    number = float(rational)
    if not 0 <= number < math.inf:
        raise ValueError(f"{rational} is not a measure")
    return number


def _position(gps: Tags) -> Fix | None:
    lat = _degrees(gps[GPS.GPSLatitude]) * {"N": 1, "S": -1}[gps[GPS.GPSLatitudeRef][0].upper()]
    lon = _degrees(gps[GPS.GPSLongitude]) * {"E": 1, "W": -1}[gps[GPS.GPSLongitudeRef][0].upper()]
    # Cameras with no fix write zeros, or mark the measurement void.
    if lat == lon == 0 or gps.get(GPS.GPSStatus) == "V":
        return None
    return Fix(lat, lon, _if_sound(lambda: _measure(gps[GPS.GPSHPositioningError])) or None)


def _degrees(parts: Any) -> float:
    degrees, minutes, seconds = parts
    # Cameras that record decimal minutes leave the seconds as 0/0.
    return _measure(degrees) + _measure(minutes) / 60 + (_if_sound(lambda: _measure(seconds)) or 0) / 3600


def _taken(camera: Tags) -> datetime:
    local = datetime.fromisoformat(camera[Base.DateTimeOriginal].strip("\0 ").replace(":", "-", 2))
    offset = _if_sound(lambda: datetime.strptime(camera[Base.OffsetTimeOriginal].strip("\0 "), "%z"))
    return local.replace(tzinfo=offset.tzinfo) if offset else local
