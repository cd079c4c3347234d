"""How often devices went by each place without recognising it."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import select

from waysight.geo import EARTH_RADIUS_M, Position
from waysight.results import Status
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.places import PlaceRecord
from waysight_hub.catalogue.schema import devices, sightings
from waysight_io.numbers import position_of

_NEAR_M = 40
_MAX_LISTED = 1000
_AWAY_S = 600
"""A device makes a new pass when it has been away for this long."""

_Cell = tuple[int, ...]


def missed_passes(catalogue: Catalogue, places: Collection[PlaceRecord]) -> dict[str, int]:
    """For each place, the passes since it was last matched."""
    near_cell: dict[_Cell, list[tuple[str, Position]]] = defaultdict(list)
    for place in places:
        if position := position_of(place.lat, place.lon):
            for cell in itertools.product(*((axis - 1, axis, axis + 1) for axis in _cell(position))):
                near_cell[cell].append((place.id, position))

    if not (lats := [place.lat for place in places if place.lat is not None]):
        return {}
    margin_deg = math.degrees(_NEAR_M / EARTH_RADIUS_M)
    is_near = sightings.c.lat.between(min(lats) - margin_deg, max(lats) + margin_deg)
    is_few = len(places) <= _MAX_LISTED
    is_match = (
        sightings.c.place_id.in_([p.id for p in places]) if is_few else sightings.c.place_id.is_not(None)
    )
    # A kiosk stands among its places all day, and sees only those that are shown to it.
    kiosks = select(devices.c.id).where(devices.c.profile == "kiosk")
    query = (
        select(*sightings.c["device", "time_s", "lat", "lon", "place_id"])
        .where(sightings.c.status != Status.ERROR, sightings.c.mistake_id.is_(None))
        .where(sightings.c.device.not_in(kiosks), is_near | is_match)
        .order_by(sightings.c.time_s)
    )
    missed: dict[str, int] = defaultdict(int)
    last_near_s: dict[tuple[str, str], float] = defaultdict(lambda: -math.inf)
    with catalogue.read() as db:
        for device, time_s, lat, lon, matched in db.execute(query.execution_options(yield_per=1000)):
            if spot := position_of(lat, lon):
                for place_id, position in near_cell.get(_cell(spot), ()):
                    if spot.distance_m(position) <= _NEAR_M:
                        missed[place_id] += time_s - last_near_s[device, place_id] > _AWAY_S
                        last_near_s[device, place_id] = time_s
            if matched:
                missed[matched], last_near_s[device, matched] = 0, time_s
    return missed


def _cell(position: Position) -> _Cell:
    """A cube in space, since a grid of degrees has seams at the poles and the antimeridian."""
    lat, lon = math.radians(position.lat), math.radians(position.lon)
    direction = (math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat))
    return tuple(math.floor(axis * EARTH_RADIUS_M / _NEAR_M) for axis in direction)
