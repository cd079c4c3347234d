"""Work on the kept photos: describing them for another model, and training one."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from sqlalchemy import select

import waysight
from waysight import Model, TrainingOptions
from waysight.arrays import Grey
from waysight_hub.catalogue.database import Catalogue, put
from waysight_hub.catalogue.descriptions import advance_mark, is_mark_behind, undescribed
from waysight_hub.catalogue.models import store_model
from waysight_hub.catalogue.photos import photo_jpeg
from waysight_hub.catalogue.schema import descriptions, photos
from waysight_hub.errors import ConflictError, NotFoundError, StorageError
from waysight_hub.work import Progress, batched, in_parallel, no_progress
from waysight_io.photos import decode_photo

_BATCH = 32


def kept_grey(catalogue: Catalogue, photo_id: int) -> Grey:
    return decode_photo(photo_jpeg(catalogue, photo_id)).grey


def undescribed_photos(catalogue: Catalogue, model_id: str) -> list[int]:
    with catalogue.read() as db:
        return list(db.scalars(undescribed(db, model_id).order_by(photos.c.id)))


def describe_missing(catalogue: Catalogue, model: Model) -> Iterator[tuple[int, int]]:
    """Describe the photos that lack it, yielding how many are done of how many. Stopping loses nothing."""
    with catalogue.read() as db:
        if not is_mark_behind(db, model.id):
            return
    with _turn_to_describe(catalogue, model):
        yield from _describe(catalogue, model, undescribed_photos(catalogue, model.id))
        # The mark only saves time, so a full disk is no reason to fail.
        with suppress(StorageError), catalogue.change() as change:
            advance_mark(change, model.id)


@contextmanager
def _turn_to_describe(catalogue: Catalogue, model: Model) -> Iterator[None]:
    """All of a hub's workers find the same photos missing. One describes them, on every core."""
    with ExitStack() as held:
        with suppress(OSError):
            path = catalogue.folder / f".describing-{model.id}"
            lock = os.open(path, os.O_CREAT | os.O_RDONLY | os.O_NOFOLLOW, 0o644)
            held.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX)
            held.callback(path.unlink, missing_ok=True)
        yield


def _describe(catalogue: Catalogue, model: Model, missing: list[int]) -> Iterator[tuple[int, int]]:
    def describe(photo_id: int) -> tuple[int, bytes]:
        try:
            return photo_id, waysight.describe(kept_grey(catalogue, photo_id), model)
        except NotFoundError:
            return photo_id, b""  # Removed meanwhile, so the insert below passes it over.

    done = 0
    for batch in batched(in_parallel(describe, missing), _BATCH):
        contents = dict(batch)
        with catalogue.change() as change:
            remaining = select(photos.c.id, photos.c.place_id).where(photos.c.id.in_(contents))
            for photo_id, place_id in change.db.execute(remaining).all():
                put(change.db, descriptions, photo_id=photo_id, model_id=model.id, content=contents[photo_id])
                change.touched.add(place_id)
        done += len(batch)
        yield done, len(missing)


def train_on_catalogue(
    catalogue: Catalogue, options: TrainingOptions, progress: Progress = no_progress
) -> Model:
    """Train and store a model. Nothing uses it until it is rolled out."""
    with catalogue.read() as db:
        photo_ids = db.scalars(select(photos.c.id).order_by(photos.c.digest, photos.c.id)).all()
    if not photo_ids:
        raise ConflictError("the catalogue has no photos to train on")
    model = waysight.train([partial(kept_grey, catalogue, key) for key in photo_ids], options, progress)
    store_model(catalogue, model, "catalogue")
    return model
