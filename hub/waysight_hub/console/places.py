"""Places: the list and its map, one place, and importing."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response

from waysight_hub.api.common import TheCatalogue, TheHub
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.photos import list_photos
from waysight_hub.catalogue.places import get_place
from waysight_hub.catalogue.schema import mistakes
from waysight_hub.console import finding
from waysight_hub.console.rendering import PageNumber, Paging, render, render_page
from waysight_hub.importing.entries import NEEDS_PIN
from waysight_hub.review.ratings import count_due, kept_ratings
from waysight_hub.times import iso_time

router = APIRouter()

_PAGE_SIZE = 50

Wanted = Annotated[finding.PlaceFilter, Depends()]
PlaceId = Annotated[str, Query(alias="id")]


@router.get("/places")
def places_page(hub: TheHub, wanted: Wanted, page: PageNumber = 1) -> Response:
    with hub.catalogue.read() as db:
        due = count_due(db)
    return render_page(hub, "places.html", due=due, **_listing(hub.catalogue, wanted, page))


@router.get("/places/list")
def places_list(catalogue: TheCatalogue, wanted: Wanted, page: PageNumber = 1) -> Response:
    return render("place_list.html", **_listing(catalogue, wanted, page))


@router.get("/places/pins")
def pins(
    catalogue: TheCatalogue, wanted: Wanted, view: Annotated[finding.Viewport, Depends()]
) -> dict[str, list[dict[str, Any]]]:
    with catalogue.read() as db:
        return finding.pins_in(db, wanted, view)


@router.get("/place")
def place_page(hub: TheHub, place_id: PlaceId) -> Response:
    place = get_place(hub.catalogue, place_id)
    marks = (
        mistakes.select().with_only_columns(mistakes.c.id, mistakes.c.added_s).filter_by(place_id=place.id)
    )
    with hub.catalogue.read() as db:
        rating = kept_ratings(db, [place.id]).get(place.id)
        marked = [{"id": key, "time": iso_time(added_s)} for key, added_s in db.execute(marks.order_by("id"))]
        extent = finding.extent_of(db, finding.PlaceFilter()) if place.lat is None else []
    photos = list_photos(hub.catalogue, place.id)
    return render_page(
        hub, "place.html", place=place, photos=photos, rating=rating, mistakes=marked, extent=extent
    )


@router.get("/place/rating")
def place_rating(catalogue: TheCatalogue, place_id: PlaceId) -> Response:
    with catalogue.read() as db:
        return render("rating.html", rating=kept_ratings(db, [place_id]).get(place_id))


@router.get("/import")
def import_page(hub: TheHub, place: str = "") -> Response:
    return render_page(
        hub, "import.html", place=place and get_place(hub.catalogue, place), needs_pin=NEEDS_PIN
    )


def _listing(catalogue: Catalogue, wanted: finding.PlaceFilter, page: int) -> dict[str, Any]:
    with catalogue.read() as db:
        paging = Paging(page, _PAGE_SIZE, finding.count_places(db, wanted))
        rows = finding.places_by_name(db, wanted, paging.start, paging.size)
        return {
            "wanted": wanted,
            "paging": paging,
            "places": rows,
            "ratings": kept_ratings(db, [row.id for row in rows]),
            "extent": finding.extent_of(db, wanted),
        }
