"""Results as they were sent, with what a person needs in order to judge them."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from sqlalchemy import Connection, select

from waysight.results import Result
from waysight_hub.catalogue.schema import places, reports, sighting_details, sightings, views
from waysight_hub.errors import NotFoundError
from waysight_hub.fleet.status import SNAPSHOT
from waysight_hub.times import iso_time

_SNAPSHOT_WITHIN_S = 120


@dataclass(frozen=True)
class Candidate:
    id: str
    name: str | None
    """None if the place has since been deleted or merged."""
    score: float
    inliers: int
    distance_m: int | None
    reference: int | None


@dataclass(frozen=True)
class StoredResult:
    id: int
    device: str
    query_id: str
    time: str
    status: str
    reason: str | None
    message: str | None
    place: str | None
    place_name: str | None
    ranking: list[Candidate]
    lat: float | None
    lon: float | None
    accuracy_m: float | None
    bytes: int
    historical: bool
    clock_trusted: bool
    has_view: bool
    mistake: int | None
    decision: int | None


def stored_results(db: Connection, sighting_ids: Sequence[int]) -> list[StoredResult]:
    """In the order asked for, without any that have expired."""
    query = (
        select(sightings, sighting_details.c.result, views.c.sighting_id.label("view"))
        .join(sighting_details)
        .outerjoin(views)
        .where(sightings.c.id.in_(sighting_ids))
    )
    found = {row.id: (row, msgspec.json.decode(row.result, type=Result)) for row in db.execute(query)}
    named = {ranked.id for _, result in found.values() for ranked in result.ranking}
    named |= {row.place_id for row, _ in found.values() if row.place_id}
    names = {
        row.id: row.name for row in db.execute(select(*places.c["id", "name"]).where(places.c.id.in_(named)))
    }
    return [
        StoredResult(
            id=row.id,
            device=row.device,
            query_id=row.query_id,
            time=iso_time(row.time_s),
            status=row.status,
            reason=row.reason,
            message=result.message,
            place=row.place_id,
            place_name=names.get(row.place_id, row.place_name),
            ranking=[
                Candidate(
                    each.id, names.get(each.id), each.score, each.inliers, each.distance_m, each.reference
                )
                for each in result.ranking
            ],
            lat=row.lat,
            lon=row.lon,
            accuracy_m=row.accuracy_m,
            bytes=result.bytes,
            historical=row.historical,
            clock_trusted=row.clock_trusted,
            has_view=row.view is not None,
            mistake=row.mistake_id,
            decision=row.decision_id,
        )
        for row, result in (found[key] for key in sighting_ids if key in found)
    ]


def stored_result(db: Connection, sighting_id: int) -> StoredResult:
    if not (found := stored_results(db, [sighting_id])):
        raise NotFoundError(f"no result {sighting_id}; it may be past the retention limit")
    return found[0]


def payload_of(db: Connection, sighting_id: int) -> bytes:
    return bytes(
        db.execute(select(sighting_details.c.payload).filter_by(sighting_id=sighting_id)).scalar_one()
    )


def snapshot_near(db: Connection, sighting_id: int) -> tuple[str, bytes] | None:
    """The device's latest snapshot and its time, if it came at about the time of this result."""
    query = (
        select(reports.c.received_s, reports.c.content)
        .join(sightings, sightings.c.device == reports.c.name)
        .where(reports.c.kind == "device", reports.c.leaf == SNAPSHOT)
        .where(sightings.c.id == sighting_id, ~sightings.c.historical)
        .where(
            (reports.c.received_s - sightings.c.received_s).between(-_SNAPSHOT_WITHIN_S, _SNAPSHOT_WITHIN_S)
        )
    )
    row = db.execute(query).first()
    return (iso_time(row.received_s), row.content) if row else None
