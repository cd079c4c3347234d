"""Running an import. Photos are read on every core and stored in small batches, so a kill loses little."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal

from sqlalchemy import bindparam, select

from waysight.errors import WaysightError
from waysight.geo import Position
from waysight.places import Viewpoint
from waysight_hub.catalogue import models
from waysight_hub.catalogue.database import Catalogue, Change
from waysight_hub.catalogue.descriptions import advance_mark
from waysight_hub.catalogue.photos import NewPhoto, put_photo
from waysight_hub.catalogue.place_edits import PlaceEdit
from waysight_hub.catalogue.places import note_photos_changed, position_in, put_place
from waysight_hub.catalogue.schema import aliases, photos
from waysight_hub.catalogue.spellings import places_called
from waysight_hub.errors import StorageError
from waysight_hub.importing.entries import NEEDS_PIN, Entry, ImportOptions, Outcome
from waysight_hub.importing.plan import Plan, failure
from waysight_hub.importing.preparing import digest_of, prepare_photo
from waysight_hub.recognition.check import MIN_FEATURES, distance_warning
from waysight_hub.work import Progress, batched, in_parallel, no_progress

_BATCH = 32
_MERGED_INTO = select(aliases.c.place_id).where(aliases.c.id == bindparam("place"))
_HELD = select(photos.c.id, photos.c.lat).where(
    photos.c.place_id == bindparam("place"), photos.c.digest == bindparam("digest")
)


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
        self.plan = Plan(sources, options, partial(places_called, catalogue))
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
        with self._catalogue.connect() as db:
            merged_into = db.scalar(_MERGED_INTO, {"place": step.place})
        if merged_into:
            prepared.entry = dataclasses.replace(step, place=merged_into, edit=PlaceEdit())
        try:
            if step.read_photo:
                self._prepare_photo(prepared, step.read_photo())
        except StorageError:
            raise
        except WaysightError as error:
            return failure(step.source, error, self._options, step.place)
        return prepared

    def store(self, batch: list[_Prepared | Outcome]) -> list[Outcome]:
        with self._catalogue.change(dry_run=self._options.dry_run) as change:
            outcomes = [item if isinstance(item, Outcome) else self._store(change, item) for item in batch]
            for place_id in {item.place for item in outcomes if item.place and item.photo} & change.touched:
                note_photos_changed(change, place_id)
            advance_mark(change, self._model.id)
        if self._options.dry_run:
            return [dataclasses.replace(item, photo=None) for item in outcomes]
        return outcomes

    def _prepare_photo(self, prepared: _Prepared, content: bytes) -> None:
        entry, digest = prepared.entry, digest_of(content)
        with self._catalogue.connect() as db:
            held = db.execute(_HELD, {"place": entry.place, "digest": digest}).first()
        if held:
            prepared.held_id = held.id
            if held.lat is not None or not self.plan.geotagger:
                return
        photo = prepare_photo(content, entry.source, self._model, digest)
        viewpoint = entry.viewpoint or Viewpoint(
            self._position(photo, prepared.notes), photo.viewpoint.heading_deg
        )
        prepared.photo = dataclasses.replace(photo, viewpoint=viewpoint)
        if prepared.photo.features < MIN_FEATURES:
            prepared.notes.append(
                "it has too few features to be recognised well: plain, dark, blurred or small"
            )

    def _position(self, photo: NewPhoto, notes: list[str]) -> Position | None:
        if photo.viewpoint.position or not self.plan.geotagger:
            return photo.viewpoint.position
        try:
            return self.plan.geotagger.position_at(
                datetime.fromisoformat(photo.taken) if photo.taken else None
            )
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
