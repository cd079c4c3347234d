"""One model's recogniser, kept in step with the catalogue's change log."""

import math
import os
import threading
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Self, TypeVar

from sqlalchemy import select

from waysight import Model
from waysight.errors import StaleError
from waysight.finder import DEFAULT_MEMORY_MB, RANKED_PLACES, Examination, Finder
from waysight.results import Reason, Result
from waysight_hub.catalogue.database import Catalogue, revision_of
from waysight_hub.catalogue.schema import changes, descriptions, photos, placements
from waysight_hub.errors import NotFoundError, StorageError
from waysight_hub.recognition.describing import describe_missing
from waysight_hub.recognition.source import CatalogueSource
from waysight_hub.work import Progress, no_progress

Output = TypeVar("Output")

_ATTEMPTS = 5


def index_folder(catalogue: Catalogue) -> Path:
    """Derived data, a folder for each model. Anything in it may be deleted at any time."""
    return catalogue.folder / "index"


class Index:
    def __init__(
        self,
        catalogue: Catalogue,
        model: Model,
        memory_mb: int = DEFAULT_MEMORY_MB,
        patience_s: float = math.inf,
    ) -> None:
        """A query that has loaded regions for `patience_s` is answered `indexing`."""
        self.model = model
        self.is_wanted_whole = False
        """A query ran out of patience, so `prepare` should be called in the background."""
        self._catalogue, self._patience_s = catalogue, patience_s
        self._source = CatalogueSource(catalogue, model)
        # Run with sudo, a command must leave no files that the service cannot replace.
        is_guest = os.geteuid() == 0 and catalogue.folder.stat().st_uid != 0
        self._finder = Finder(model, self._source, None if is_guest else index_folder(catalogue), memory_mb)
        self._revision = catalogue.revision()
        self._lock = threading.Lock()

    @classmethod
    def complete(cls, catalogue: Catalogue, model: Model, progress: Progress = no_progress) -> Self:
        """An index of every photo, however long describing them takes."""
        for done, total in describe_missing(catalogue, model):
            progress(done, total)
        return cls(catalogue, model)

    def recognize(
        self, payload: bytes, without_photos: Collection[int] = (), ranked: int = RANKED_PLACES
    ) -> Result:
        """The answer takes in every change that was committed before the call."""
        result = self._freshly(
            lambda: self._finder.recognize(payload, without_photos, ranked, self._patience_s)
        )
        self.is_wanted_whole |= result.reason == Reason.INDEXING
        return result

    def examine(self, payload: bytes, photo_id: int, without_photos: Collection[int] = ()) -> Examination:
        def follow() -> Examination:
            described = (
                select(photos.c.place_id).join(descriptions).where(descriptions.c.model_id == self.model.id)
            )
            with self._catalogue.read() as db:
                place_id = db.scalar(described.where(photos.c.id == photo_id))
            if place_id is None:
                raise NotFoundError(f"there is no photo {photo_id} in the index")
            return self._finder.examine(payload, photo_id, place_id, without_photos)

        return self._freshly(follow)

    def prepare(self) -> None:
        """Load every region."""
        self._freshly(self._finder.prepare)
        self.is_wanted_whole = False

    def follow_changes(self) -> None:
        if self._catalogue.revision() == self._revision:
            return
        with self._lock, self._catalogue.read() as db:
            revision = revision_of(db)
            changed = select(changes.c.place_id).where(changes.c.revision > self._revision)
            keys = select(placements.c.key).join(photos).where(photos.c.place_id.in_(changed))
            self._finder.forget(set(db.scalars(changed)), db.scalars(keys).all())
            self._source.forget_places()
            self._revision = revision

    def _freshly(self, search: Callable[[], Output]) -> Output:
        for _ in range(_ATTEMPTS):
            self.follow_changes()
            try:
                return search()
            except StaleError:
                continue
        raise StorageError("the catalogue changed too often during one search")
