"""Running an import. Photos are read on every core and stored in small batches, so a kill loses little."""

import dataclasses
import hashlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sqlalchemy import select

import waysight
from waysight.errors import WaysightError
from waysight.geo import Position
from waysight.places import Viewpoint
from waysight_hub.catalogue import models, schema
from waysight_hub.catalogue.database import Catalogue, Change
from waysight_hub.catalogue.photos import NewPhoto, put_photo
from waysight_hub.catalogue.place_edits import PlaceEdit
from waysight_hub.catalogue.places import note_photos_changed, position_in, put_place
from waysight_hub.importing.entries import NEEDS_PIN, Entry, ImportOptions, Outcome
from waysight_hub.importing.plan import Plan, failure
from waysight_hub.recognition.check import MIN_FEATURES, distance_warning
from waysight_hub.work import Progress, batched, in_parallel, no_progress
from waysight_io.exif import PhotoFacts
from waysight_io.photos import decode_photo

_BATCH = 32
_KEEP_AS_IS_BYTES = 400_000
_JPEG_START = b"\xff\xd8\xff"


@dataclass
class _Prepared:
    entry: Entry
    photo: NewPhoto | None = None
    held_id: int | None = None
    """Set for a photo that the place has already."""
    notes: list[str] = dataclasses.field(default_factory=list)


def import_sources(
    catalogue: Catalogue, sources: Sequence[Path], options: ImportOptions, progress: Progress = no_progress
) -> Iterator[Outcome]:
    """An outcome for every row and file, each yielded once it is on disk."""
    importer = _Importer(catalogue, sources, options)
    done, total = 0, len(importer.plan)
    for batch in batched(in_parallel(importer.prepare, importer.plan), _BATCH):
        yield from importer.store(batch)
        done += len(batch)
        progress(done, total)


class _Importer:
    def __init__(self, catalogue: Catalogue, sources: Sequence[Path], options: ImportOptions) -> None:
        self._catalogue, self._options = catalogue, options
        places, photos = schema.places, schema.photos
        with catalogue.read() as db:
            names = {key: name for key, name in db.execute(select(places.c.id, places.c.name))}  # noqa: C416
            self._merged = {row.id: row.place_id for row in db.execute(select(schema.aliases))}
            held = db.execute(select(*photos.c["id", "place_id", "digest", "lat"]))
            self._held = {(row.place_id, row.digest): row for row in held}
        self.plan = Plan(sources, options, names | {key: key for key in self._merged})
        self._model = models.current_model(catalogue)
        if not options.dry_run:
            models.store_model(catalogue, self._model, models.SHIPPED)
        # A dry run undoes each batch, so it must remember what the earlier ones held.
        self._seen_photos: set[tuple[str, str]] = set()
        self._seen_edits: dict[str, PlaceEdit] = {}

    def prepare(self, step: Entry | Outcome) -> _Prepared | Outcome:
        if isinstance(step, Outcome):
            return step
        prepared = _Prepared(step, notes=[step.note] if step.note else [])
        if merged_into := self._merged.get(step.place):
            prepared.entry = dataclasses.replace(step, place=merged_into, edit=PlaceEdit())
        try:
            if step.read_photo:
                self._prepare_photo(prepared, step.read_photo())
        except WaysightError as error:
            return failure(step.source, error, self._options, step.place)
        return prepared

    def store(self, batch: list[_Prepared | Outcome]) -> list[Outcome]:
        with self._catalogue.change(dry_run=self._options.dry_run) as change:
            outcomes = [item if isinstance(item, Outcome) else self._store(change, item) for item in batch]
            for place_id in {item.place for item in outcomes if item.place and item.photo} & change.touched:
                note_photos_changed(change, place_id)
        if self._options.dry_run:
            return [dataclasses.replace(item, photo=None) for item in outcomes]
        return outcomes

    def _prepare_photo(self, prepared: _Prepared, content: bytes) -> None:
        entry, digest = prepared.entry, hashlib.sha256(content).hexdigest()
        if held := self._held.get((entry.place, digest)):
            prepared.held_id = held.id
            if held.lat is not None or not self.plan.geotagger:
                return
        is_small_jpeg = len(content) <= _KEEP_AS_IS_BYTES and content.startswith(_JPEG_START)
        photo = decode_photo(content, colour=not is_small_jpeg)
        facts = photo.facts
        if not is_small_jpeg:
            photo.image.save(reduced := io.BytesIO(), "JPEG", quality=92, comment=b"")
            content = reduced.getvalue()
            # Described from the copy, so that indexing it again gives the same answers.
            photo = decode_photo(content)
        description = waysight.describe(photo.grey, self._model)
        prepared.photo = NewPhoto(
            source=entry.source,
            digest=digest,
            jpeg=content,
            viewpoint=entry.viewpoint or Viewpoint(self._position(facts, prepared.notes), facts.heading_deg),
            taken=facts.taken.isoformat() if facts.taken else None,
            model_id=self._model.id,
            description=description,
            features=waysight.feature_count(description),
        )
        if prepared.photo.features < MIN_FEATURES:
            prepared.notes.append(
                "it has too few features to be recognised well: plain, dark, blurred or small"
            )

    def _position(self, facts: PhotoFacts, notes: list[str]) -> Position | None:
        if facts.position or not self.plan.geotagger:
            return facts.position
        try:
            return self.plan.geotagger.position_at(facts.taken)
        except WaysightError as error:
            notes.append(f"left unplaced: {error}")
            return None

    def _store(self, change: Change, prepared: _Prepared) -> Outcome:
        entry, photo, photo_id = prepared.entry, prepared.photo, prepared.held_id
        outcome: Literal["added", "updated", "unchanged"]
        try:
            outcome = put_place(change, entry.place, entry.edit)
        except WaysightError as error:
            return failure(entry.source, error, self._options, entry.place)
        if self._seen_edits.get(entry.place) == entry.edit:
            outcome = "unchanged"
        self._seen_edits[entry.place] = entry.edit
        if photo:
            photo_id, is_new = put_photo(change, entry.place, photo)
            if is_new and (entry.place, photo.digest) not in self._seen_photos:
                outcome = "added"
            elif prepared.held_id and photo.viewpoint.position:
                outcome = "updated"
            self._seen_photos.add((entry.place, photo.digest))
            change.touched.add(entry.place)
            prepared.notes += _position_notes(position_in(change.db, entry.place), photo.viewpoint.position)
        return Outcome(entry.source, outcome, entry.place, photo_id, "; ".join(prepared.notes) or None)


def _position_notes(place: Position | None, photo: Position | None) -> list[str]:
    if not place and not photo:
        return [NEEDS_PIN]
    return [warning] if (warning := distance_warning(place, photo)) else []
