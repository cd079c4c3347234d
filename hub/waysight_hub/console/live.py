"""Live: devices on the map, and results as they come."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from sqlalchemy import select

from waysight_hub.api.common import TheCatalogue, TheHub
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.schema import sightings
from waysight_hub.console.finding import PlaceFilter, extent_of
from waysight_hub.console.rendering import render, render_page
from waysight_hub.fleet.status import fleet_status
from waysight_hub.review.results import stored_results

router = APIRouter()

_FEED_LENGTH = 40


@dataclass(frozen=True)
class FeedFilter:
    status: str = ""
    device: str = ""
    place: str = ""
    before: Annotated[int, Query(ge=0, le=2**53)] = 0


Wanted = Annotated[FeedFilter, Depends()]


@router.get("/")
def live_page(hub: TheHub, wanted: Wanted) -> Response:
    with hub.catalogue.read() as db:
        extent = extent_of(db, PlaceFilter())
    return render_page(hub, "live.html", extent=extent, **_feed(hub.catalogue, wanted))


@router.get("/live/feed")
def feed(catalogue: TheCatalogue, wanted: Wanted) -> Response:
    return render("feed.html", **_feed(catalogue, wanted))


@router.get("/live/devices")
def devices(catalogue: TheCatalogue) -> list[dict[str, Any]]:
    return [
        {"id": device.id, "status": device.status}
        | {key: (device.health or {}).get(key) for key in ("fix", "time")}
        for device in fleet_status(catalogue).devices
        if device.status != "revoked"
    ]


def _feed(catalogue: Catalogue, wanted: FeedFilter) -> dict[str, Any]:
    """In order of arrival, since devices' clocks may be wrong."""
    given = {"status": wanted.status, "device": wanted.device, "place_id": wanted.place}
    query = select(sightings.c.id).filter_by(**{name: value for name, value in given.items() if value})
    if wanted.before:
        query = query.where(sightings.c.id < wanted.before)
    with catalogue.read() as db:
        newest = db.scalars(query.order_by(sightings.c.id.desc()).limit(_FEED_LENGTH + 1)).all()
        results = stored_results(db, newest[:_FEED_LENGTH])
    return {"wanted": wanted, "results": results, "has_older": len(newest) > _FEED_LENGTH}
