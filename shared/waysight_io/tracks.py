"""GPX and NMEA tracks, and where their bearer was at a given time."""

import bisect
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import gpxpy
import pynmea2
from gpxpy.gpx import GPXException

from waysight.errors import WaysightError
from waysight.geo import Position
from waysight.places import Viewpoint
from waysight_io.files import decode_text, read_limited
from waysight_io.numbers import position_of

TRACK_SUFFIXES = frozenset({".gpx", ".nmea", ".nma"})
MAX_TRACK_BYTES = 50_000_000
MAX_GAP_S = 120
"""Across a longer gap, a straight line between two points may be far from the way taken."""
_MIN_STEP_FOR_HEADING_M = 1.0


class TrackPoint(NamedTuple):
    time_s: float
    lat: float
    lon: float


class Track:
    def __init__(self, points: Iterable[TrackPoint]) -> None:
        self.points = sorted(points)
        self.start_s, self.end_s = self.points[0].time_s, self.points[-1].time_s

    def at(self, time_s: float) -> Viewpoint:
        """The position, and the heading of travel. Raises outside the track and within a long gap."""
        if not self.start_s <= time_s <= self.end_s:
            raise WaysightError(f"{describe_span(time_s)} is outside the track, {self.span}")
        index = min(bisect.bisect_right(self.points, (time_s, math.inf)), len(self.points) - 1)
        before, after = self.points[max(index - 1, 0)], self.points[index]
        gap_s = after.time_s - before.time_s
        if gap_s > MAX_GAP_S and before.time_s < time_s < after.time_s:
            gap = describe_span(before.time_s, after.time_s)
            raise WaysightError(f"{describe_span(time_s)} is in the gap {gap} of the track, {self.span}")
        return _between(before, after, (time_s - before.time_s) / gap_s if gap_s else 0)

    @property
    def span(self) -> str:
        return describe_span(self.start_s, self.end_s)


def describe_span(*times_s: float) -> str:
    return " to ".join(datetime.fromtimestamp(t, UTC).strftime("%Y-%m-%d %H:%M:%S") for t in times_s) + " UTC"


def read_tracks(paths: Iterable[Path]) -> Track:
    """Several files, one for each day say, as one track."""
    return Track(point for path in paths for point in parse_track(read_limited(path, MAX_TRACK_BYTES), path))


def parse_track(content: bytes, path: Path) -> list[TrackPoint]:
    is_gpx = path.suffix.lower() == ".gpx"
    try:
        points = list(_gpx_points(decode_text(content, path.name)) if is_gpx else _nmea_points(content))
    except (GPXException, ValueError, OverflowError, RecursionError, WaysightError) as error:
        raise WaysightError(f"{path}: not a usable GPX track: {error}") from error
    if not points:
        lack = "no track point has a time" if is_gpx else "no NMEA RMC sentence has a valid fix"
        raise WaysightError(f"{path}: {lack}, so nothing can be placed on it")
    return points


def _gpx_points(text: str) -> Iterator[TrackPoint]:
    for point in gpxpy.parse(text.lstrip()).walk(only_points=True):
        if point.time and position_of(point.latitude, point.longitude):
            # GPX defines a time with no offset as UTC.
            time = point.time.replace(tzinfo=point.time.tzinfo or UTC).astimezone(UTC)
            yield TrackPoint(time.timestamp(), point.latitude, point.longitude)


def _nmea_points(content: bytes) -> Iterator[TrackPoint]:
    """Only RMC carries the date. Receivers' logs hold binary messages and broken lines as well."""
    for line in content.splitlines():
        if b"RMC," in line:
            with suppress(ValueError, TypeError, AttributeError, WaysightError):
                fix = pynmea2.parse(line[line.rindex(b"$") :].decode().strip())
                if (
                    fix.status == "A"
                    and fix.lat_dir
                    and fix.lon_dir
                    and position_of(fix.latitude, fix.longitude)
                ):
                    yield TrackPoint(
                        fix.datetime.replace(tzinfo=UTC).timestamp(), fix.latitude, fix.longitude
                    )


def _between(before: TrackPoint, after: TrackPoint, fraction: float) -> Viewpoint:
    north, east = after.lat - before.lat, _wrapped(after.lon - before.lon)
    position = Position(before.lat + north * fraction, _wrapped(before.lon + east * fraction))
    if Position(before.lat, before.lon).distance_m(Position(after.lat, after.lon)) < _MIN_STEP_FOR_HEADING_M:
        return Viewpoint(position)
    return Viewpoint(
        position, math.degrees(math.atan2(east * math.cos(math.radians(position.lat)), north)) % 360
    )


def _wrapped(lon: float) -> float:
    return (lon + 180) % 360 - 180
