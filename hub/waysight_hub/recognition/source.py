"""The catalogue as a recogniser's `Source`: the enabled places, and their photos as one model describes them."""

import logging
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import Any

import msgspec
from sqlalchemy import Executable, bindparam, select

from waysight import Model
from waysight.errors import WaysightError
from waysight.places import Place, Viewpoint
from waysight.query import Query, unpack
from waysight.source import Entry
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.models import stored_model
from waysight_hub.catalogue.schema import descriptions, mistakes, photos, placements, places
from waysight_hub.errors import StorageError
from waysight_io.numbers import position_of

log = logging.getLogger(__name__)

_REMEMBERED_PLACES = 1000
_FINGERPRINT_DIGITS = 15
_WITHIN = placements.c.key.between(bindparam("first"), bindparam("last"))
_ONE_MORE = select(placements.c.key).where(_WITHIN).offset(bindparam("count")).limit(1)
_ENTRIES = (
    select(
        *photos.c["id", "digest", "lat", "lon", "heading_deg"],
        *places.c["id", "name", "lat", "lon", "range_m"],
    )
    .select_from(placements.join(photos).join(places))
    .where(
        _WITHIN,
        select(descriptions.c.photo_id)
        .where(descriptions.c.photo_id == photos.c.id, descriptions.c.model_id == bindparam("model"))
        .exists(),
    )
    .order_by(placements.c.key, photos.c.id)
)
_DESCRIPTIONS = select(descriptions.c.photo_id, descriptions.c.content).where(
    descriptions.c.photo_id.in_(bindparam("ids", expanding=True)),
    descriptions.c.model_id == bindparam("model"),
)
_PLACE = select(places).where(places.c.id == bindparam("id"), places.c.enabled)
_MISTAKES = (
    select(mistakes.c.id, mistakes.c.payload)
    .where(mistakes.c.place_id == bindparam("id"))
    .order_by(mistakes.c.id)
)


class CatalogueSource:
    def __init__(self, catalogue: Catalogue, model: Model) -> None:
        self._catalogue, self._model = catalogue, model
        self._stored_model = cache(partial(stored_model, catalogue))
        self.forget_places()

    def forget_places(self) -> None:
        # A read that is under way keeps the old cache, so it cannot leave what it found in the new one.
        self._details = lru_cache(_REMEMBERED_PLACES)(self._read_details)

    def holds_over(self, count: int, keys: range) -> bool:
        return bool(self._rows(_ONE_MORE, count=count, first=keys.start, last=keys.stop - 1))

    def entries(self, keys: range) -> list[Entry]:
        rows = self._rows(_ENTRIES, model=self._model.id, first=keys.start, last=keys.stop - 1)
        return [
            Entry(
                photo_id,
                Place(place_id, name, position_of(lat, lon), range_m),
                Viewpoint(position_of(stood_lat, stood_lon), heading_deg),
                int(digest[:_FINGERPRINT_DIGITS], 16) ^ photo_id,
            )
            for photo_id, digest, stood_lat, stood_lon, heading_deg, place_id, name, lat, lon, range_m in rows
        ]

    def descriptions(self, reference_ids: Sequence[int]) -> dict[int, bytes]:
        rows = self._rows(_DESCRIPTIONS, ids=reference_ids, model=self._model.id)
        return {row.photo_id: row.content for row in rows}

    def place(self, place_id: str) -> Place | None:
        return self._details(place_id)[0]

    def mistakes(self, place_id: str) -> list[Query]:
        return self._details(place_id)[1]

    def _rows(self, statement: Executable, **values: Any) -> Sequence[Any]:
        with self._catalogue.connect() as db:
            return db.execute(statement, values).all()

    def _read_details(self, place_id: str) -> tuple[Place | None, list[Query]]:
        for row in self._rows(_PLACE, id=place_id):
            data = msgspec.json.decode(row.data)
            place = Place(row.id, row.name, position_of(row.lat, row.lon), row.range_m, data)
            marked = (self._translate(*mistake) for mistake in self._rows(_MISTAKES, id=place_id))
            return place, [query for query in marked if query]
        return None, []

    def _translate(self, mistake_id: int, payload: bytes) -> Query | None:
        try:
            query = unpack(payload)
            return self._model.translate(query, self._stored_model(query.model_id))
        except StorageError:
            raise
        except WaysightError as error:
            log.warning("mistake %d does not apply to model %s: %s", mistake_id, self._model.id, error)
            return None
