"""Places: listing, adding, editing, merging and deleting."""

import json
import statistics
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, Row, bindparam, select

from waysight.errors import WaysightError
from waysight.geo import Position
from waysight_hub.catalogue.database import PHOTO_COUNT, Catalogue, Change
from waysight_hub.catalogue.place_edits import PlaceEdit, clean_place_id, encode_data
from waysight_hub.catalogue.schema import aliases, mistakes, photos, places, sightings
from waysight_hub.catalogue.spellings import places_containing, spell_again, spell_new
from waysight_hub.errors import ConflictError, NotFoundError
from waysight_io.numbers import position_of

_RECORDS = select(places, PHOTO_COUNT.label("photos")).order_by(places.c.id)
# Built once: an import runs these for every row.
_ROW = select(places).where(places.c.id == bindparam("key"))
_UPDATE = places.update().where(places.c.id == bindparam("key"))


@dataclass(frozen=True)
class PlaceRecord:
    id: str
    name: str
    lat: float | None
    lon: float | None
    photos: int
    position_from: Literal["given", "photos"] | None
    range_m: float | None
    enabled: bool
    data: dict[str, Any]


def list_places(
    catalogue: Catalogue, search: str = "", limit: int | None = None, offset: int = 0
) -> list[PlaceRecord]:
    """In the order of their ids. `search` looks within ids and names."""
    query = _RECORDS.limit(limit).offset(offset)
    if search:
        query = query.where(places.c.id.in_(places_containing(search)))
    with catalogue.read() as db:
        return [_record(row) for row in db.execute(query)]


def places_among(catalogue: Catalogue, place_ids: Collection[str]) -> list[PlaceRecord]:
    with catalogue.read() as db:
        return [_record(row) for row in db.execute(_RECORDS.where(places.c.id.in_(place_ids)))]


def get_place(catalogue: Catalogue, place_id: str) -> PlaceRecord:
    with catalogue.read() as db:
        return _record(db.execute(_RECORDS.where(places.c.id == existing_id(db, place_id))).one())


def add_place(catalogue: Catalogue, place_id: str, edit: PlaceEdit) -> PlaceRecord:
    place_id = clean_place_id(place_id)
    with catalogue.change() as change:
        if change.db.execute(_ROW, {"key": place_id}).first():
            raise ConflictError(f"there is already a place {place_id!r}")
        change.db.execute(aliases.delete().where(aliases.c.id == place_id))
        put_place(change, place_id, edit)
    return get_place(catalogue, place_id)


def edit_place(catalogue: Catalogue, place_id: str, edit: PlaceEdit) -> PlaceRecord:
    """Rename, move, disable or enable a place, or change its range or data."""
    with catalogue.change() as change:
        put_place(change, existing_id(change.db, place_id), edit)
    return get_place(catalogue, place_id)


def delete_place(catalogue: Catalogue, place_id: str) -> None:
    """With its photos. Its sightings stay."""
    with catalogue.change() as change:
        place_id = existing_id(change.db, place_id)
        change.db.execute(places.delete().where(places.c.id == place_id))
        change.touched.add(place_id)


def merge_places(catalogue: Catalogue, place_id: str, into: str) -> PlaceRecord:
    """`into` takes the other's photos and history, and whichever details it lacks."""
    with catalogue.change() as change:
        db = change.db
        gone, kept = (db.execute(_ROW, {"key": existing_id(db, key)}).one() for key in (place_id, into))
        if gone.id == kept.id:
            raise WaysightError("a place cannot be merged into itself")
        held = select(photos.c.digest).where(photos.c.place_id == kept.id)
        db.execute(photos.delete().where(photos.c.place_id == gone.id, photos.c.digest.in_(held)))
        for table in (photos, mistakes, sightings, aliases):
            db.execute(table.update().where(table.c.place_id == gone.id).values(place_id=kept.id))
        db.execute(places.delete().where(places.c.id == gone.id))
        db.execute(aliases.insert().values(id=gone.id, place_id=kept.id))
        spell_again(db, kept.id, kept.name)
        pinned = kept if kept.position_from == "given" else gone
        position = {"lat": pinned.lat, "lon": pinned.lon} if pinned.position_from == "given" else {}
        data = json.loads(gone.data) | json.loads(kept.data)
        put_place(change, kept.id, PlaceEdit(range_m=kept.range_m or gone.range_m, data=data, **position))
        change.touched.add(gone.id)
        note_photos_changed(change, kept.id)
    return get_place(catalogue, into)


def put_place(change: Change, place_id: str, edit: PlaceEdit) -> Literal["added", "updated", "unchanged"]:
    edit.check()
    row = change.db.execute(_ROW, {"key": place_id}).first()
    old: dict[str, Any] = (
        row._asdict() if row else {"id": place_id, "name": place_id, "enabled": True, "data": "{}"}
    )
    new = old | _edited_columns(edit, json.loads(old["data"]))
    if row and new == old:
        return "unchanged"
    if row:
        change.db.execute(_UPDATE, new | {"key": place_id})
        if new["name"] != old["name"]:
            spell_again(change.db, place_id, new["name"])
    else:
        change.db.execute(places.insert(), new)
        spell_new(change.db, place_id, new["name"])
    change.touched.add(place_id)
    if "position" in edit.clear:
        note_photos_changed(change, place_id)
    return "updated" if row else "added"


def note_photos_changed(change: Change, place_id: str) -> None:
    """A place that was given no position stands where the most central of its photos was taken."""
    change.touched.add(place_id)
    if change.db.execute(_ROW, {"key": place_id}).one().position_from == "given":
        return
    located = select(photos.c.lat, photos.c.lon).where(
        photos.c.place_id == place_id, photos.c.lat.is_not(None)
    )
    spots = [Position(*row) for row in change.db.execute(located.order_by(photos.c.id))]
    central = None
    if spots:
        lat, lon = statistics.median_low(s.lat for s in spots), statistics.median_low(s.lon for s in spots)
        central = min(spots, key=Position(lat, lon).distance_m)
    change.db.execute(_UPDATE, _position_columns(central, "photos") | {"key": place_id})


def existing_id(db: Connection, place_id: str) -> str:
    place_id = unicodedata.normalize("NFC", place_id)
    if not db.execute(_ROW, {"key": place_id}).first():
        merged = db.scalar(select(aliases.c.place_id).where(aliases.c.id == place_id))
        raise NotFoundError(f"no place {place_id!r}" + (f": it was merged into {merged!r}" if merged else ""))
    return place_id


def position_in(db: Connection, place_id: str) -> Position | None:
    row = db.execute(_ROW, {"key": place_id}).one()
    return position_of(row.lat, row.lon)


def _edited_columns(edit: PlaceEdit, data: dict[str, Any]) -> dict[str, Any]:
    given = {"name": edit.name, "range_m": edit.range_m, "enabled": edit.enabled}
    columns: dict[str, Any] = {"range_m": None} if "range_m" in edit.clear else {}
    columns |= {name: value for name, value in given.items() if value is not None}
    if (position := position_of(edit.lat, edit.lon)) or "position" in edit.clear:
        columns |= _position_columns(position, "given")
    columns["data"] = encode_data(
        {key: value for key, value in (data | edit.data).items() if value is not None}
    )
    return columns


def _position_columns(position: Position | None, origin: str) -> dict[str, Any]:
    if position is None:
        return {"lat": None, "lon": None, "position_from": None}
    return {"lat": position.lat, "lon": position.lon, "position_from": origin}


def _record(row: Row[Any]) -> PlaceRecord:
    return PlaceRecord(**row._asdict() | {"data": json.loads(row.data)})
