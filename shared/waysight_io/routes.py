"""The lines of a planned or recorded route. Unlike a track, it needs no times."""

from collections.abc import Sequence
from pathlib import Path

import gpxpy
from gpxpy.geo import Location
from gpxpy.gpx import GPXException

from waysight.errors import WaysightError
from waysight.geo import Position
from waysight_io.files import decode_text, read_limited
from waysight_io.numbers import position_of
from waysight_io.tracks import MAX_TRACK_BYTES, read_tracks


def read_route(path: Path) -> list[list[Position]]:
    """A GPX file's track segments, routes and waypoints, or an NMEA log."""
    if path.suffix.lower() != ".gpx":
        return [[Position(point.lat, point.lon) for point in read_tracks([path]).points]]
    text = decode_text(read_limited(path, MAX_TRACK_BYTES), path.name)
    try:
        gpx = gpxpy.parse(text.lstrip())
        point_lists: list[Sequence[Location]] = [
            *(segment.points for track in gpx.tracks for segment in track.segments),
            *(route.points for route in gpx.routes),
            *([waypoint] for waypoint in gpx.waypoints),
        ]
        lines = [
            [position for point in points if (position := position_of(point.latitude, point.longitude))]
            for points in point_lists
        ]
    except (GPXException, ValueError, OverflowError, RecursionError, WaysightError) as error:
        raise WaysightError(f"{path}: not a usable GPX file: {error}") from error
    if not any(lines):
        raise WaysightError(f"{path}: it holds no track, route or waypoint")
    return [line for line in lines if line]
