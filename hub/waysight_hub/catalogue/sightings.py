"""Sightings: each query that a device had answered, once, with the time at which the frame was taken."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from waysight.query import Capture
from waysight.results import Result, Status
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.schema import places, sighting_details, sightings
from waysight_hub.errors import NotFoundError
from waysight_hub.review.cells import cell_of_result
from waysight_hub.times import iso_time, unix_time

_PURGE_BATCH = 2_000
_RECORDS = select(sightings, func.coalesce(places.c.name, sightings.c.place_name).label("name")).outerjoin(
    places, places.c.id == sightings.c.place_id
)


@dataclass(frozen=True)
class Sighting:
    id: int
    device: str
    query_id: str
    time: str
    status: str
    reason: str | None
    place: str | None
    name: str | None
    lat: float | None
    """Where the device was."""
    lon: float | None
    accuracy_m: float | None
    historical: bool
    clock_trusted: bool
    marked_wrong: bool
    received: str


@dataclass(frozen=True, kw_only=True)
class SightingFilter:
    device: str | None = None
    place: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    all: bool = False
    """Not only the matches that stand, but unknown, ambiguous, faulty and wrong ones too."""

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        if self.device is not None:
            yield sightings.c.device == self.device
        if self.place is not None:
            yield sightings.c.place_id == self.place
        if self.since:
            yield sightings.c.time_s >= unix_time(self.since)
        if self.until:
            yield sightings.c.time_s < unix_time(self.until)
        if not self.all:
            # Given IS NULL, SQLite would take the index of mistakes, and sort every sighting.
            yield (sightings.c.status == Status.MATCH) & (func.coalesce(sightings.c.mistake_id, 0) == 0)


def record_sighting(
    catalogue: Catalogue, device: str, capture: Capture, payload: bytes, result: Result
) -> None:
    """It outlasts a kill once this returns. A query that was recorded before is left as it is."""
    fix, place = capture.fix, result.place
    lat, lon = (fix.lat, fix.lon) if fix else (None, None)
    row = {
        "device": device,
        "query_id": capture.query_id,
        "time_s": capture.time_s,
        "received_s": time.time(),
        "clock_trusted": capture.clock_trusted,
        "historical": capture.historical,
        "status": result.status.value,
        "reason": result.reason and result.reason.value,
        "place_id": place and place.id,
        "place_name": place and place.name,
        "lat": lat,
        "lon": lon,
        "accuracy_m": fix and fix.accuracy_m,
        "cell": cell_of_result(result.status, device, lat, lon),
    }
    text = result.to_json()
    catalogue.directly(lambda connection: catalogue.backend.insert_sighting(connection, row, text, payload))


def latest_sightings(
    catalogue: Catalogue, wanted: SightingFilter, limit: int, offset: int = 0
) -> list[Sighting]:
    query = _RECORDS.where(*wanted.conditions()).order_by(sightings.c.time_s.desc(), sightings.c.id.desc())
    with catalogue.read() as db:
        return [_record(row) for row in db.execute(query.limit(limit).offset(offset))]


def all_sightings(catalogue: Catalogue, wanted: SightingFilter) -> Iterator[Sighting]:
    """Oldest first, a few at a time."""
    query = _RECORDS.where(*wanted.conditions()).order_by(sightings.c.time_s, sightings.c.id)
    with catalogue.read() as db:
        yield from map(_record, db.execute(query.execution_options(yield_per=1000)))


def sighting_result(catalogue: Catalogue, device: str, query_id: str) -> dict[str, Any]:
    """The result as it was sent, ranking and all."""
    with catalogue.read() as db:
        return dict(json.loads(find_sighting(db, device, query_id).result))


def find_sighting(db: Connection, device: str, query_id: str) -> Row[Any]:
    query = select(sightings, sighting_details).join(sighting_details)
    row = db.execute(query.where(sightings.c.device == device, sightings.c.query_id == query_id)).first()
    if row is None:
        raise NotFoundError(f"no sighting {query_id!r} from {device!r}; it may be past the retention limit")
    return row


def purge_sightings(catalogue: Catalogue, received_before_s: float, max_unmatched: int) -> int:
    """Delete a batch of those past either limit, and say how many. Batches keep queries from waiting.

    Age counts from arrival, so that a device with a late clock loses nothing.
    """
    old = select(sightings.c.id).where(sightings.c.received_s < received_before_s)
    unmatched = select(sightings.c.id).where(sightings.c.place_id.is_(None)).order_by(sightings.c.id.desc())
    with catalogue.read() as db:
        doomed = {
            key
            for query in (old, unmatched.offset(max_unmatched))
            for key in db.scalars(query.limit(_PURGE_BATCH))
        }
    if doomed:
        with catalogue.write() as db:
            db.execute(sightings.delete().where(sightings.c.id.in_(doomed)))
    return len(doomed)


def _record(row: Row[Any]) -> Sighting:
    return Sighting(
        id=row.id,
        device=row.device,
        query_id=row.query_id,
        time=iso_time(row.time_s),
        status=row.status,
        reason=row.reason,
        place=row.place_id,
        name=row.name,
        lat=row.lat,
        lon=row.lon,
        accuracy_m=row.accuracy_m,
        historical=row.historical,
        clock_trusted=row.clock_trusted,
        marked_wrong=row.mistake_id is not None,
        received=iso_time(row.received_s),
    )
