"""Which photos lack a description for a model. A mark spares looking at those known to have one."""

from sqlalchemy import Connection, Select, func, select

from waysight_hub.catalogue.database import Change, put
from waysight_hub.catalogue.schema import described, descriptions, photos


def undescribed(db: Connection, model_id: str) -> Select[int]:
    mark, described_id = _mark(db, model_id), descriptions.c.photo_id
    # The mark bounds both sides, or PostgreSQL may read every description for a merge join.
    description = select(described_id).where(
        described_id == photos.c.id, described_id > mark, descriptions.c.model_id == model_id
    )
    return select(photos.c.id).where(photos.c.id > mark, ~description.exists())


def is_mark_behind(db: Connection, model_id: str) -> bool:
    return _last_photo(db) > _mark(db, model_id)


def advance_mark(change: Change, model_id: str) -> None:
    """Photos are added only within a change, so none can later appear below the mark."""
    db = change.db
    first_lacking = db.scalar(undescribed(db, model_id).order_by(photos.c.id).limit(1))
    put(
        db,
        described,
        model_id=model_id,
        through_photo=first_lacking - 1 if first_lacking else _last_photo(db),
    )


def forget_descriptions(change: Change, model_id: str) -> None:
    for table in (descriptions, described):
        change.db.execute(table.delete().where(table.c.model_id == model_id))


def _mark(db: Connection, model_id: str) -> int:
    return db.scalar(select(described.c.through_photo).where(described.c.model_id == model_id)) or 0


def _last_photo(db: Connection) -> int:
    return db.scalar(select(func.max(photos.c.id))) or 0
