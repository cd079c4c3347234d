"""An operator's word on a result, and on the spot that it stands for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from sqlalchemy import func, select

from waysight.errors import WaysightError
from waysight.places import Viewpoint
from waysight.query import unpack
from waysight.results import Result, Status
from waysight_hub.catalogue.database import Catalogue, Change
from waysight_hub.catalogue.mistakes import mark_wrong
from waysight_hub.catalogue.photos import NewPhoto
from waysight_hub.catalogue.schema import decisions, ignored_cells, mistakes, sighting_details, sightings
from waysight_hub.catalogue.sightings import find_sighting
from waysight_hub.errors import ConflictError
from waysight_hub.review.cells import DEVICE_MARK
from waysight_hub.review.journal import Decision, Effects, record
from waysight_hub.review.pictures import levelled
from waysight_hub.review.results import StoredResult, payload_of, snapshot_near, stored_result
from waysight_hub.review.spots import cells_of, open_at
from waysight_hub.review.teaching import add_photos, create_place, name_of, reference_photo
from waysight_hub.review.views import view_of
from waysight_io.numbers import position_of

Action = Literal["confirm", "new_place", "wrong", "ignore"]
Recognize = Callable[[bytes], Result]

_RETRIED_AT_SPOT = 20
_RETRIED_OF_DEVICE = 200


@dataclass(frozen=True, kw_only=True)
class Ruling:
    action: Action
    """To reassign a result, confirm another place."""
    sighting: int
    spot: str | None = None
    place: str | None = None
    """For `confirm` and `wrong`."""
    name: str | None = None
    """For `new_place`."""
    photo: bytes | None = None
    """The picture to learn from. Failing that, the result's own view; failing that, the snapshot."""
    snapshot: str | None = None
    """The time of the snapshot that the operator saw. A newer one may show something else."""


def decide(catalogue: Catalogue, ruling: Ruling, recognize: Recognize) -> Decision:
    photo = _picture(catalogue, ruling) if ruling.action in ("confirm", "new_place") else None
    with catalogue.change() as change:
        db, stored = change.db, stored_result(change.db, ruling.sighting)
        if stored.decision is not None:
            raise ConflictError("that result has been settled already; undo that first")
        if stored.status == Status.ERROR:
            raise ConflictError("that result was an error, so there is nothing to settle")
        decision = record(db, *_apply(change, ruling, stored, photo))
        settled = sightings.c.id == stored.id
        # A device with no fix sees many things, of which a ruling settles only one.
        if ruling.spot and (ruling.action == "ignore" or not ruling.spot.startswith(DEVICE_MARK)):
            settled |= open_at(ruling.spot)
        db.execute(sightings.update().where(settled).values(decision_id=decision.id))
        if ruling.action == "ignore" and ruling.spot and not ruling.spot.startswith(DEVICE_MARK):
            rows = [{"cell": cell, "decision_id": decision.id} for cell in cells_of(ruling.spot)]
            db.execute(ignored_cells.insert(), rows)
    return decision if ruling.action == "ignore" else _try_again(catalogue, ruling, decision, recognize)


def _picture(catalogue: Catalogue, ruling: Ruling) -> NewPhoto | None:
    with catalogue.read() as db:
        stored = stored_result(db, ruling.sighting)
        capture = unpack(payload_of(db, stored.id)).capture
        view, snapshot = view_of(db, stored.id), snapshot_near(db, stored.id)
    position, heading_deg = position_of(stored.lat, stored.lon), None
    if ruling.photo:
        content, source = ruling.photo, "added in review"
    elif view:
        content, source = levelled(view, capture.roll_deg or 0), f"seen by {stored.device}"
        heading_deg = capture.heading_deg
    elif not ruling.snapshot:
        return None
    elif snapshot and snapshot[0] == ruling.snapshot:
        content, source = snapshot[1], f"snapshot from {stored.device}"
    else:
        raise ConflictError("the device has sent another snapshot since; look again")
    return reference_photo(catalogue, content, source, Viewpoint(position, heading_deg))


def _apply(
    change: Change, ruling: Ruling, stored: StoredResult, photo: NewPhoto | None
) -> tuple[str, Effects]:
    if ruling.action == "ignore":
        what = "a result" if not ruling.spot else "the results" if stored.lat is None else "a spot"
        return f"Ignored {what} from {stored.device}.", Effects()
    if ruling.action == "new_place":
        if not photo:
            raise WaysightError("a new place needs a picture, and the device sent none: add a photo")
        place_id = create_place(change, ruling.name or "")
    elif not (place_id := ruling.place or ""):
        raise WaysightError("choose a place first")
    name = name_of(change.db, place_id)
    if ruling.action == "wrong":
        return f"Marked “{name}” as wrong.", Effects(
            place=place_id, mistakes=_rule_out(change, stored, [place_id])
        )

    rivals = [rival for rival in _claimed(stored) if rival != place_id]
    effects = Effects(
        place=place_id,
        is_new_place=ruling.action == "new_place",
        photos=add_photos(change, place_id, [photo]) if photo else (),
        mistakes=_rule_out(change, stored, rivals),
    )
    summary = f"Made the place “{name}”" if effects.is_new_place else f"Confirmed “{name}”"
    summary += "".join(f", not “{name_of(change.db, rival)}”" for rival in rivals) + "."
    if not photo and not rivals:
        summary += " With no picture, it has learnt nothing: add a photo to it."
    return summary, effects


def _claimed(stored: StoredResult) -> list[str]:
    """The places that the result named, of those that still exist."""
    named = stored.ranking[: {Status.MATCH: 1, Status.AMBIGUOUS: 2}.get(Status(stored.status), 0)]
    return [candidate.id for candidate in named if candidate.name]


def _rule_out(change: Change, stored: StoredResult, place_ids: list[str]) -> list[int]:
    """The ids of the mistakes that are new."""
    newest = change.db.scalar(select(func.max(mistakes.c.id))) or 0
    sighting = find_sighting(change.db, stored.device, stored.query_id)
    marked = [mark_wrong(change, sighting, place_id).id for place_id in place_ids]
    return [key for key in marked if key > newest]


def _try_again(catalogue: Catalogue, ruling: Ruling, decision: Decision, recognize: Recognize) -> Decision:
    """Ask the newest of the spot's queries again, to tell the operator what the decision achieved."""
    among, limit = sightings.c.decision_id == decision.id, _RETRIED_AT_SPOT
    if ruling.spot and ruling.spot.startswith(DEVICE_MARK):
        among, limit = among | open_at(ruling.spot), _RETRIED_OF_DEVICE
    query = select(sightings.c.id, sightings.c.status, sighting_details.c.payload).join(sighting_details)
    with catalogue.read() as db:
        rows = db.execute(query.where(among).order_by(sightings.c.id.desc()).limit(limit)).all()
    answers = [(row, recognize(row.payload)) for row in rows]
    if ruling.action == "wrong":
        explained = [row.id for row, now in answers if now.status not in (row.status, Status.ERROR)]
    else:
        explained = [row.id for row, now in answers if now.place and now.place.id == decision.place]
        decision = replace(
            decision, summary=f"{decision.summary} It now matches {len(explained)} of {len(rows)} tried."
        )
    with catalogue.write() as db:
        if db.execute(decisions.update().filter_by(id=decision.id).values(summary=decision.summary)).rowcount:
            still_open = sightings.c.id.in_(explained) & sightings.c.decision_id.is_(None)
            db.execute(sightings.update().where(still_open).values(decision_id=decision.id))
    return decision
