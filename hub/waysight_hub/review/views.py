"""The frames behind doubtful results. Each goes when its sighting does."""

import time
from contextlib import suppress

from sqlalchemy import Connection, exc, select, true

from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.schema import sightings, views
from waysight_hub.errors import NotFoundError
from waysight_hub.review.pictures import check_jpeg
from waysight_io.uploads import View

MAX_VIEW_BYTES = 300_000
MAX_VIEWS_PER_DEVICE = 2_000
MAX_VIEWS = 20_000


def keep_view(catalogue: Catalogue, device: str, view: View) -> None:
    """Only for a doubtful result of this very device. Past either limit, the oldest go."""
    doubtful = select(sightings.c.id).filter_by(device=device, query_id=view.query_id.replace("\0", ""))
    with catalogue.read() as db:
        if (sighting_id := db.scalar(doubtful.where(sightings.c.cell.is_not(None)))) is None:
            raise NotFoundError("it belongs to no unknown or ambiguous result")
    check_jpeg(view.jpeg, MAX_VIEW_BYTES)
    row = {"sighting_id": sighting_id, "device": device, "received_s": time.time(), "jpeg": view.jpeg}
    with suppress(exc.IntegrityError), catalogue.write() as db:
        db.execute(views.insert(), row)
        for among, limit in ((views.c.device == device, MAX_VIEWS_PER_DEVICE), (true(), MAX_VIEWS)):
            newest_first = select(views.c.sighting_id).where(among).order_by(views.c.received_s.desc())
            db.execute(views.delete().where(views.c.sighting_id.in_(newest_first.offset(limit))))


def view_of(db: Connection, sighting_id: int) -> bytes | None:
    jpeg: bytes | None = db.scalar(select(views.c.jpeg).where(views.c.sighting_id == sighting_id))
    return jpeg
