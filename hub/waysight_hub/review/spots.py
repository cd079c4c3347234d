"""Doubtful results that nobody has settled, grouped by where they happened."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, select

from waysight.errors import WaysightError
from waysight.geo import Position
from waysight.results import Status
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.schema import ignored_cells, places, sightings, views
from waysight_hub.review.cells import block_around, centre_of
from waysight_hub.review.results import StoredResult, stored_results

REPEATED = 3
"""So many unknowns make a spot worth a look. One ambiguous result counts for as much."""
_BLOCK_CELLS = 9
_LANDMARK_M = 200
_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")

_IS_OPEN = sightings.c.decision_id.is_(None) & sightings.c.cell.is_not(None)
_IS_AMBIGUOUS = sightings.c.status == Status.AMBIGUOUS
_AMBIGUOUS = func.sum(case((_IS_AMBIGUOUS, 1), else_=0))
# These read one index and no row.
_TALLIES = (
    select(sightings.c.cell, func.count() - _AMBIGUOUS, _AMBIGUOUS, func.max(sightings.c.id))
    .where(_IS_OPEN)
    .group_by(sightings.c.cell)
    .having(sightings.c.cell.not_in(select(ignored_cells.c.cell)))
)


class _Tally(NamedTuple):
    cell: str
    unknown: int
    ambiguous: int
    latest: int


@dataclass(frozen=True)
class Spot:
    key: str
    """Its cells, joined by commas."""
    lat: float | None
    """None where the results had no fix, and are all those of one device."""
    lon: float | None
    landmark: str | None
    """Where it is from the nearest place, in words."""
    unknown: int
    ambiguous: int
    latest: StoredResult


def busiest_spots(catalogue: Catalogue, limit: int) -> list[Spot]:
    """Each of the busiest cells takes those beside it, since GPS error scatters one shop over several."""
    busiest = _TALLIES.order_by((func.count() + (REPEATED - 1) * _AMBIGUOUS).desc(), sightings.c.cell)
    with catalogue.read() as db:
        blocks = [block_around(cell) for cell in db.scalars(busiest.limit(limit * _BLOCK_CELLS))]
        nearby = _TALLIES.where(sightings.c.cell.in_({cell for block in blocks for cell in block}))
        left = {row.cell: _Tally(*row) for row in db.execute(nearby)}
        groups = [[left.pop(cell) for cell in block if cell in left] for block in blocks if block[0] in left]
        groups = sorted((group for group in groups if _weight(group) >= REPEATED), key=_weight, reverse=True)
        by_latest = {max(tally.latest for tally in group): group for group in groups[:limit]}
        latest = {stored.id: stored for stored in stored_results(db, list(by_latest))}
        return [_spot(db, group, latest[sighting_id]) for sighting_id, group in by_latest.items()]


def cells_of(spot_key: str) -> list[str]:
    cells = spot_key.split(",")
    if len(cells) > _BLOCK_CELLS or not spot_key.isprintable():
        raise WaysightError("that is not the key of a spot")
    return list(dict.fromkeys(cells))


def open_at(spot_key: str) -> ColumnElement[bool]:
    return _IS_OPEN & sightings.c.cell.in_(cells_of(spot_key))


def samples_of(db: Connection, spot_key: str, limit: int) -> list[StoredResult]:
    """Its most telling results first: the ambiguous, then the fullest pictures, then the newest."""
    newest = select(sightings.c.id).where(open_at(spot_key)).order_by(sightings.c.id.desc())
    # The larger a frame's JPEG, the less of it is bare wall or blur.
    pictured = newest.join(views).order_by(None).order_by(func.length(views.c.jpeg).desc()).limit(limit)
    ambiguous = [query.where(_IS_AMBIGUOUS).limit(-(-limit // 3)) for query in (pictured, newest)]
    keys = dict.fromkeys(
        key for query in (*ambiguous, pictured, newest.limit(limit)) for key in db.scalars(query)
    )
    return stored_results(db, list(keys)[:limit])


def _weight(group: list[_Tally]) -> int:
    return sum(tally.unknown + REPEATED * tally.ambiguous for tally in group)


def _spot(db: Connection, group: list[_Tally], latest: StoredResult) -> Spot:
    centre = centre_of(group[0].cell)
    return Spot(
        key=",".join(tally.cell for tally in group),
        lat=centre.lat if centre else None,
        lon=centre.lon if centre else None,
        landmark=landmark_near(db, centre) if centre else None,
        unknown=sum(tally.unknown for tally in group),
        ambiguous=sum(tally.ambiguous for tally in group),
        latest=latest,
    )


def landmark_near(db: Connection, spot: Position) -> str | None:
    low, high = spot.moved(-_LANDMARK_M, -_LANDMARK_M), spot.moved(_LANDMARK_M, _LANDMARK_M)
    north, east = spot.lat - places.c.lat, (spot.lon - places.c.lon) * math.cos(math.radians(spot.lat))
    nearest = (
        select(places.c.name, places.c.lat, places.c.lon, north.label("north"), east.label("east"))
        .where(places.c.lat.between(low.lat, high.lat), places.c.lon.between(low.lon, high.lon))
        .order_by(north * north + east * east)
    )
    if not (place := db.execute(nearest.limit(1)).first()):
        return None
    side = _COMPASS[round(math.atan2(place.east, place.north) / math.tau * len(_COMPASS))]
    return f"{spot.distance_m(Position(place.lat, place.lon)):.0f} m {side} of {place.name}"
