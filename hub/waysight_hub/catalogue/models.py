"""Models: those that ship, those stored, and the one that devices should use for each method."""

import time
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

import waysight
from waysight import Model
from waysight.errors import WaysightError
from waysight.query import Method
from waysight_hub.catalogue.database import Catalogue, put
from waysight_hub.catalogue.descriptions import forget_descriptions, undescribed
from waysight_hub.catalogue.schema import models, rollouts
from waysight_hub.errors import ConflictError, NotFoundError
from waysight_hub.fleet.mosquitto import MAX_MESSAGE_BYTES
from waysight_hub.times import iso_time

SHIPPED = "shipped"
"""Stands for the models of whichever release is running."""


@dataclass(frozen=True)
class ModelRecord:
    id: str
    methods: list[str]
    origin: str
    added: str
    bytes: int
    current: bool
    retired: bool
    photos_to_index: int


def list_models(catalogue: Catalogue) -> list[ModelRecord]:
    current = set(current_model_ids(catalogue).values())
    columns = models.c["id", "methods", "origin", "added_s", "retired"]
    query = select(*columns, func.length(models.c.content).label("size"))
    with catalogue.read() as db:
        return [
            ModelRecord(
                id=row.id,
                methods=row.methods.split(),
                origin=row.origin,
                added=iso_time(row.added_s),
                bytes=row.size,
                current=row.id in current,
                retired=row.retired,
                photos_to_index=db.execute(
                    select(func.count()).select_from(undescribed(db, row.id).subquery())
                ).scalar_one(),
            )
            for row in db.execute(query.order_by(models.c.added_s)).all()
        ]


def store_model(catalogue: Catalogue, model: Model, origin: str) -> None:
    """Shipped models are stored too, so that devices still using one are answered after an upgrade."""
    with catalogue.read() as db:
        if _is_retired(db, model.id) is False:
            return
    with catalogue.change() as change:
        methods = " ".join(model.methods)
        row = {"methods": methods, "origin": origin, "added_s": time.time(), "content": model.to_bytes()}
        put(change.db, models, id=model.id, retired=False, **row)


def stored_model(catalogue: Catalogue, model_id: str) -> Model:
    if (content := _stored_file(catalogue, model_id)) is None:
        raise NotFoundError(f"no model {model_id!r}")
    return Model.from_bytes(content)


def model_for_query(catalogue: Catalogue, model_id: str, method: Method) -> Model | None:
    with suppress(WaysightError):  # a method for which no model ships
        if (shipped := waysight.default_model(method)).id == model_id:
            return shipped
    with catalogue.read() as db:
        is_usable = _is_retired(db, model_id) is False
    return stored_model(catalogue, model_id) if is_usable else None


def model_file(catalogue: Catalogue, model_id: str, method: Method) -> bytes:
    """Of a model in use. On a full disk, the shipped one may never have been stored."""
    return _stored_file(catalogue, model_id) or waysight.default_model(method).to_bytes()


def current_model(catalogue: Catalogue, method: Method = Method.DEFAULT) -> Model:
    model_id = _rolled_out(catalogue).get(method)
    return stored_model(catalogue, model_id) if model_id else waysight.default_model(method)


def current_model_ids(catalogue: Catalogue) -> dict[Method, str]:
    """For the default method, and for any other that has had a rollout."""
    chosen = {Method.DEFAULT: None} | _rolled_out(catalogue)
    return {method: model_id or waysight.default_model(method).id for method, model_id in chosen.items()}


def roll_out(catalogue: Catalogue, model_id: str) -> None:
    """A running hub indexes for the model in the background, and only then tells the devices."""
    if model_id == SHIPPED:
        with catalogue.change() as change:
            change.db.execute(rollouts.update().values(model_id=None))
        return
    model = stored_model(catalogue, model_id)
    if len(model.to_bytes()) > MAX_MESSAGE_BYTES:
        raise ConflictError(f"a model over {MAX_MESSAGE_BYTES // 10**6} MB cannot be sent to devices")
    with catalogue.change() as change:
        change.db.execute(models.update().where(models.c.id == model_id).values(retired=False))
        for method in model.methods:
            put(change.db, rollouts, method=method, model_id=model_id)


def retire_model(catalogue: Catalogue, model_id: str) -> None:
    """Stop answering for a model and free its index. The model itself stays, for mistakes made with it."""
    if model_id in current_model_ids(catalogue).values():
        raise ConflictError(f"model {model_id} is in use: roll out another first")
    with catalogue.change() as change:
        if not change.db.execute(
            models.update().where(models.c.id == model_id).values(retired=True)
        ).rowcount:
            raise NotFoundError(f"no model {model_id!r}")
        forget_descriptions(change, model_id)


def retired_model_ids(catalogue: Catalogue) -> set[str]:
    with catalogue.read() as db:
        return set(db.scalars(select(models.c.id).where(models.c.retired)))


def _stored_file(catalogue: Catalogue, model_id: str) -> bytes | None:
    with catalogue.read() as db:
        content: bytes | None = db.scalar(select(models.c.content).where(models.c.id == model_id))
    return content


def _rolled_out(catalogue: Catalogue) -> dict[Method, str | None]:
    with catalogue.read() as db:
        return {Method(method): model_id for method, model_id in db.execute(select(rollouts))}


def _is_retired(db: Connection, model_id: str) -> bool | None:
    """None for a model that is not stored."""
    retired: bool | None = db.scalar(select(models.c.retired).where(models.c.id == model_id))
    return retired
