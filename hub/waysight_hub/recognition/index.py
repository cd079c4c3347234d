"""One model's recogniser, kept in step with the catalogue's change log."""

import logging
import threading
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Self

import msgspec
from sqlalchemy import Connection, Row, Select, select

from waysight import Model, Recognizer
from waysight.errors import WaysightError
from waysight.places import Place, Viewpoint
from waysight.query import unpack
from waysight.results import Result
from waysight_hub.catalogue import schema
from waysight_hub.catalogue.database import Catalogue, revision_of
from waysight_hub.catalogue.models import stored_model
from waysight_hub.recognition.describing import describe_missing
from waysight_hub.work import Progress, batched, no_progress
from waysight_io.numbers import position_of

log = logging.getLogger(__name__)

_BATCH = 200


@dataclass
class _Contents:
    """What the recogniser holds, or should hold, of one place."""

    references: dict[int, Viewpoint] = field(default_factory=dict)
    mistakes: set[int] = field(default_factory=set)


class Index:
    def __init__(self, catalogue: Catalogue, model: Model) -> None:
        self.model = model
        self.lacks_descriptions = False
        """Some photos are left out until `describe_missing` has run."""
        self._catalogue = catalogue
        self._recognizer = Recognizer(model)
        self._stored_model = cache(partial(stored_model, catalogue))
        self._held: dict[str, _Contents] = {}
        self._revision = 0
        self._lock = threading.Lock()

    @classmethod
    def complete(cls, catalogue: Catalogue, model: Model, progress: Progress = no_progress) -> Self:
        """An index of every photo, however long describing them takes."""
        for done, total in describe_missing(catalogue, model):
            progress(done, total)
        return cls(catalogue, model)

    def recognize(self, payload: bytes, without_photos: Collection[int] = ()) -> Result:
        """The answer takes in every change that was committed before the call."""
        self.follow_changes()
        return self._recognizer.recognize(payload, without_references=without_photos)

    def follow_changes(self) -> None:
        if self._catalogue.revision() == self._revision:
            return
        with self._lock:
            with self._catalogue.read() as db:
                revision = revision_of(db)
                self._apply(
                    db, select(schema.changes.c.place_id).where(schema.changes.c.revision > self._revision)
                )
            self._recognizer.prepare()
            self._revision = revision

    def _apply(self, db: Connection, changed: Select[str]) -> None:
        wanted = self._read_contents(db, changed)
        # Removals come first, because a merge moves photos from one place to another.
        for place_id in db.scalars(changed):
            self._remove_unwanted(place_id, wanted.get(place_id))
        for row in db.execute(select(schema.places).where(schema.places.c.id.in_(changed))):
            if row.id in wanted:
                self._recognizer.set_place(_place(row))
                self._held.setdefault(row.id, _Contents())
        self._add_references(db, wanted)
        self._add_mistakes(db, wanted)

    def _read_contents(self, db: Connection, changed: Select[str]) -> dict[str, _Contents]:
        """Of the changed places that can be recognised: those enabled, and with a described photo."""
        photos, descriptions, mistakes = schema.photos, schema.descriptions, schema.mistakes
        of_model = (descriptions.c.photo_id == photos.c.id) & (descriptions.c.model_id == self.model.id)
        query = (
            select(*photos.c["id", "place_id", "lat", "lon", "heading_deg"], descriptions.c.photo_id)
            .join(schema.places)
            .outerjoin(descriptions, of_model)
            .where(photos.c.place_id.in_(changed), schema.places.c.enabled)
        )
        wanted: dict[str, _Contents] = defaultdict(_Contents)
        for row in db.execute(query):
            if row.photo_id is None:
                self.lacks_descriptions = True
            else:
                wanted[row.place_id].references[row.id] = Viewpoint(position_of(row.lat, row.lon), row.heading_deg)
        marked = select(mistakes.c.id, mistakes.c.place_id).where(mistakes.c.place_id.in_(changed))
        for mistake_id, place_id in db.execute(marked):
            if place_id in wanted:
                wanted[place_id].mistakes.add(mistake_id)
        return wanted

    def _remove_unwanted(self, place_id: str, wanted: _Contents | None) -> None:
        if not (held := self._held.get(place_id)):
            return
        for mistake_id in held.mistakes - (wanted.mistakes if wanted else set()):
            self._recognizer.remove_mistake(mistake_id)
            held.mistakes.remove(mistake_id)
        if wanted is None:
            self._recognizer.remove_place(place_id)
            del self._held[place_id]
            return
        for photo_id, _ in held.references.items() - wanted.references.items():
            self._recognizer.remove_reference(photo_id)
            del held.references[photo_id]

    def _add_references(self, db: Connection, wanted: dict[str, _Contents]) -> None:
        table = schema.descriptions
        place_of = {
            photo_id: place_id
            for place_id, contents in wanted.items()
            for photo_id in contents.references.keys() - self._held[place_id].references.keys()
        }
        contents = select(table.c.photo_id, table.c.content).where(table.c.model_id == self.model.id)
        for batch in batched(sorted(place_of), _BATCH):
            for photo_id, content in db.execute(
                contents.where(table.c.photo_id.in_(batch)).order_by(table.c.photo_id)
            ):
                place_id = place_of[photo_id]
                viewpoint = wanted[place_id].references[photo_id]
                self._recognizer.add_reference(photo_id, place_id, content, viewpoint)
                self._held[place_id].references[photo_id] = viewpoint

    def _add_mistakes(self, db: Connection, wanted: dict[str, _Contents]) -> None:
        table = schema.mistakes
        for place_id, contents in wanted.items():
            for mistake_id in sorted(contents.mistakes - self._held[place_id].mistakes):
                payload = db.execute(select(table.c.payload).where(table.c.id == mistake_id)).scalar_one()
                try:
                    model = self._stored_model(unpack(payload).model_id)
                    self._recognizer.add_mistake(mistake_id, place_id, payload, model=model)
                except WaysightError as error:
                    log.warning("mistake %d does not apply to model %s: %s", mistake_id, self.model.id, error)
                else:
                    self._held[place_id].mistakes.add(mistake_id)


def _place(row: Row[Any]) -> Place:
    return Place(row.id, row.name, position_of(row.lat, row.lon), row.range_m, msgspec.json.decode(row.data))
