"""The record of what was decided in review, and undoing it."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select

from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.mistakes import remove_mistake
from waysight_hub.catalogue.photos import remove_photo
from waysight_hub.catalogue.places import delete_place, get_place
from waysight_hub.catalogue.schema import decisions
from waysight_hub.errors import NotFoundError
from waysight_hub.times import iso_time


class Effects(Struct, frozen=True, kw_only=True):
    """What a decision added to the catalogue."""

    version: Literal[1] = 1
    place: str | None = None
    is_new_place: bool = False
    photos: Sequence[int] = ()
    mistakes: Sequence[int] = ()


@dataclass(frozen=True)
class Decision:
    id: int
    time: str
    summary: str
    place: str | None


def record(db: Connection, summary: str, effects: Effects) -> Decision:
    row = {"time_s": time.time(), "summary": summary, "effects": msgspec.json.encode(effects).decode()}
    return get_decision(db, db.execute(decisions.insert().returning(decisions.c.id), row).scalar_one())


def get_decision(db: Connection, decision_id: int) -> Decision:
    return _read(db, decision_id)[0]


def latest_decisions(catalogue: Catalogue, limit: int) -> list[Decision]:
    with catalogue.read() as db:
        newest = db.scalars(select(decisions.c.id).order_by(decisions.c.id.desc()).limit(limit)).all()
        return [get_decision(db, key) for key in newest]


def undo(catalogue: Catalogue, decision_id: int) -> Decision:
    """Take back what it added, and return what it settled to the queue. If cut short, it can be run again."""
    with catalogue.read() as db:
        decision, effects = _read(db, decision_id)
    for remove, keys in ((remove_photo, effects.photos), (remove_mistake, effects.mistakes)):
        for key in keys:
            with suppress(NotFoundError):
                remove(catalogue, key)
    with suppress(NotFoundError):
        # A place that has gained other photos since is no longer this decision's alone.
        if effects.is_new_place and effects.place and not get_place(catalogue, effects.place).photos:
            delete_place(catalogue, effects.place)
    with catalogue.write() as db:
        db.execute(decisions.delete().where(decisions.c.id == decision_id))
    return decision


def _read(db: Connection, decision_id: int) -> tuple[Decision, Effects]:
    if not (row := db.execute(select(decisions).where(decisions.c.id == decision_id)).first()):
        raise NotFoundError(f"no decision {decision_id}; it may have been undone already")
    effects = msgspec.json.decode(row.effects, type=Effects)
    return Decision(row.id, iso_time(row.time_s), row.summary, effects.place), effects
