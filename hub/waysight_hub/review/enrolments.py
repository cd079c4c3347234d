"""Places photographed in the field, held until an operator approves them."""

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from waysight.errors import WaysightError
from waysight.places import Viewpoint
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.place_edits import PlaceEdit
from waysight_hub.catalogue.schema import enrolment_photos, enrolments
from waysight_hub.errors import ConflictError, NotFoundError
from waysight_hub.review.journal import Decision, Effects, record
from waysight_hub.review.pictures import check_jpeg
from waysight_hub.review.teaching import add_photos, create_place, name_of, reference_photo
from waysight_hub.times import iso_time
from waysight_io.numbers import position_of
from waysight_io.topics import check_name
from waysight_io.uploads import MAX_ENROLLED_PHOTOS, EnrolmentPhoto

MAX_PHOTO_BYTES = 1_000_000
MAX_WAITING_PER_DEVICE = 200
MAX_WAITING = 1_000

_IS_WAITING = enrolments.c.decision_id.is_(None)


@dataclass(frozen=True)
class Enrolment:
    id: str
    name: str
    device: str
    received: str
    photos: int
    """How many have arrived."""
    expected: int
    numbers: list[int]
    lat: float | None
    lon: float | None


def hold_photo(catalogue: Catalogue, device: str, photo: EnrolmentPhoto) -> None:
    """On disk when this returns. `ConflictError` means "not now"; any other refusal is for good."""
    key = check_name(photo.enrolment_id, "the enrolment's id")
    PlaceEdit(name=photo.name).check()
    if not 0 <= photo.number < photo.count <= MAX_ENROLLED_PHOTOS:
        raise WaysightError(f"an enrolment has 1 to {MAX_ENROLLED_PHOTOS} photos, numbered from 0")
    if photo.heading_deg is not None and not -360 <= photo.heading_deg <= 360:
        raise WaysightError(f"heading {photo.heading_deg} is not an angle")
    check_jpeg(photo.jpeg, MAX_PHOTO_BYTES)
    with catalogue.change() as change:
        db = change.db
        if not (held := db.execute(select(enrolments).filter_by(id=key)).first()):
            _require_room(db, device)
            about = {"device": device, "name": photo.name.strip(), "expected": photo.count}
            db.execute(enrolments.insert().values(id=key, received_s=time.time(), **about))
        elif (held.device, held.expected) != (device, photo.count):
            raise WaysightError(f"another enrolment has the id {key!r}")
        slot = {"enrolment_id": key, "number": photo.number}
        if not db.execute(select(enrolment_photos.c.number).filter_by(**slot)).first():
            spot = {"lat": photo.fix.lat, "lon": photo.fix.lon} if photo.fix else {}
            db.execute(
                enrolment_photos.insert(),
                slot | spot | {"heading_deg": photo.heading_deg, "jpeg": photo.jpeg},
            )


def waiting_enrolments(catalogue: Catalogue) -> list[Enrolment]:
    """Oldest first."""
    about_photos = select(*enrolment_photos.c["enrolment_id", "number", "lat", "lon"]).join(enrolments)
    photos_of = defaultdict(list)
    with catalogue.read() as db:
        for photo in db.execute(about_photos.where(_IS_WAITING).order_by(enrolment_photos.c.number)):
            photos_of[photo.enrolment_id].append(photo)
        rows = db.execute(select(enrolments).where(_IS_WAITING).order_by(enrolments.c.received_s))
        return [_record(row, photos_of[row.id]) for row in rows]


def count_waiting(db: Connection, *conditions: ColumnElement[bool]) -> int:
    return db.execute(select(func.count()).where(_IS_WAITING, *conditions)).scalar_one()


def enrolment_jpeg(catalogue: Catalogue, enrolment_id: str, number: int) -> bytes:
    key = check_name(enrolment_id, "the enrolment's id")
    with catalogue.read() as db:
        jpeg: bytes | None = db.scalar(
            select(enrolment_photos.c.jpeg).filter_by(enrolment_id=key, number=number)
        )
    if jpeg is None:
        raise NotFoundError(f"enrolment {key!r} has no photo {number}")
    return jpeg


def approve(
    catalogue: Catalogue,
    enrolment_id: str,
    *,
    name: str | None = None,
    into: str | None = None,
    partial: bool = False,
) -> Decision:
    """Make it a place, under `name` if given, or add its photos to the place `into`."""
    with catalogue.read() as db:
        held = _waiting(db, enrolment_id)
        rows = db.execute(select(enrolment_photos).filter_by(enrolment_id=held.id).order_by("number")).all()
    if len(rows) < held.expected and not partial:
        raise ConflictError(
            f"only {len(rows)} of its {held.expected} photos have arrived: wait, or use --partial"
        )
    photos = [
        reference_photo(
            catalogue,
            row.jpeg,
            f"enrolled by {held.device}",
            Viewpoint(position_of(row.lat, row.lon), row.heading_deg),
        )
        for row in rows
    ]
    with catalogue.change() as change:
        _waiting(change.db, enrolment_id)
        place_id = into or create_place(change, name or held.name)
        added = add_photos(change, place_id, photos)
        effects = Effects(place=place_id, is_new_place=not into, photos=added)
        summary = f"Approved “{name_of(change.db, place_id)}” from {held.device}."
        return _settle(change.db, held.id, summary, effects)


def reject(catalogue: Catalogue, enrolment_id: str) -> Decision:
    with catalogue.change() as change:
        held = _waiting(change.db, enrolment_id)
        return _settle(change.db, held.id, f"Rejected “{held.name}” from {held.device}.", Effects())


def _require_room(db: Connection, device: str) -> None:
    if (
        count_waiting(db) >= MAX_WAITING
        or count_waiting(db, enrolments.c.device == device) >= MAX_WAITING_PER_DEVICE
    ):
        raise ConflictError(
            f"too many enrolments wait for approval, so {device} must keep its next one for now"
        )


def _waiting(db: Connection, enrolment_id: str) -> Row[Any]:
    key = check_name(enrolment_id, "the enrolment's id")
    if not (row := db.execute(select(enrolments).filter_by(id=key)).first()):
        raise NotFoundError(f"no enrolment {key!r}")
    if row.decision_id is not None:
        raise ConflictError(f"enrolment {key!r} was approved or rejected already")
    return row


def _settle(db: Connection, enrolment_id: str, summary: str, effects: Effects) -> Decision:
    decision = record(db, summary, effects)
    db.execute(enrolments.update().filter_by(id=enrolment_id).values(decision_id=decision.id))
    return decision


def _record(row: Row[Any], photos: list[Row[Any]]) -> Enrolment:
    lat, lon = next(((photo.lat, photo.lon) for photo in photos if photo.lat is not None), (None, None))
    numbers = [photo.number for photo in photos]
    return Enrolment(
        row.id, row.name, row.device, iso_time(row.received_s), len(photos), row.expected, numbers, lat, lon
    )
