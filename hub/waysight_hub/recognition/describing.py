"""Work on the kept photos: describing them for another model, and training one."""

from collections.abc import Iterator
from functools import partial

from sqlalchemy import select

import waysight
from waysight import Model, TrainingOptions
from waysight.arrays import Grey
from waysight_hub.catalogue.database import Catalogue, put
from waysight_hub.catalogue.models import store_model
from waysight_hub.catalogue.photos import photo_jpeg
from waysight_hub.catalogue.schema import descriptions, photos
from waysight_hub.errors import ConflictError, NotFoundError
from waysight_hub.work import Progress, batched, in_parallel, no_progress
from waysight_io.photos import decode_photo

_BATCH = 32


def kept_grey(catalogue: Catalogue, photo_id: int) -> Grey:
    return decode_photo(photo_jpeg(catalogue, photo_id)).grey


def undescribed_photos(catalogue: Catalogue, model_id: str) -> list[int]:
    described = select(descriptions.c.photo_id).where(
        descriptions.c.photo_id == photos.c.id, descriptions.c.model_id == model_id
    )
    with catalogue.read() as db:
        return list(db.scalars(select(photos.c.id).where(~described.exists()).order_by(photos.c.id)))


def describe_missing(catalogue: Catalogue, model: Model) -> Iterator[tuple[int, int]]:
    """Describe the photos that lack it, yielding how many are done of how many. Stopping loses nothing."""

    def describe(photo_id: int) -> tuple[int, bytes]:
        try:
            return photo_id, waysight.describe(kept_grey(catalogue, photo_id), model)
        except NotFoundError:
            return photo_id, b""  # Removed meanwhile, so the insert below passes it over.

    missing, done = undescribed_photos(catalogue, model.id), 0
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
