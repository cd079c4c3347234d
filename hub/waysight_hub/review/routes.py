"""Review over the REST API."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Form, Path, Query, Response, UploadFile

from waysight_hub.api.common import SerialId, TheCatalogue, TheHub, media
from waysight_hub.catalogue.places import get_place
from waysight_hub.errors import NotFoundError
from waysight_hub.review import enrolments, journal, ratings, results, rulings, spots, views
from waysight_io.uploads import MAX_ENROLLED_PHOTOS

router = APIRouter(tags=["review"])

Few = Annotated[int, Query(ge=1, le=100)]
PhotoNumber = Annotated[int, Path(ge=0, lt=MAX_ENROLLED_PHOTOS)]
_Text = Annotated[str | None, Form()]


@dataclass(frozen=True)
class Approval:
    name: str | None = None
    into: str | None = None
    """A place that should take the photos, instead of a new one."""
    partial: bool = False


@dataclass(frozen=True)
class Unrated:
    due: int


@router.get("/review/spots")
def list_spots(catalogue: TheCatalogue, limit: Few = 50) -> list[spots.Spot]:
    """Where unknown results repeat or an ambiguous one came, busiest first."""
    return spots.busiest_spots(catalogue, limit)


@router.get("/review/results")
def list_spot_results(catalogue: TheCatalogue, spot: str, limit: Few = 12) -> list[results.StoredResult]:
    with catalogue.read() as db:
        return spots.samples_of(db, spot, limit)


@router.get("/review/results/{sighting_id}/view", response_class=Response, responses=media("image/jpeg"))
def download_view(catalogue: TheCatalogue, sighting_id: SerialId) -> Response:
    with catalogue.read() as db:
        if not (jpeg := views.view_of(db, sighting_id)):
            raise NotFoundError(f"result {sighting_id} has no picture")
    return Response(jpeg, media_type="image/jpeg")


@router.post("/review/decisions", status_code=201)
def decide(
    hub: TheHub,
    action: Annotated[rulings.Action, Form()],
    sighting: Annotated[int, Form(ge=1, le=2**53)],
    spot: _Text = None,
    place: _Text = None,
    name: _Text = None,
    snapshot: _Text = None,
    photo: UploadFile | None = None,
) -> journal.Decision:
    """Settle a result, and with it the spot if one is given. To reassign, confirm another place."""
    ruling = rulings.Ruling(
        action=action,
        sighting=sighting,
        spot=spot,
        place=place,
        name=name,
        snapshot=snapshot,
        photo=photo.file.read() if photo else None,
    )
    return rulings.decide(hub.catalogue, ruling, hub.answer)


@router.get("/review/decisions")
def list_decisions(catalogue: TheCatalogue, limit: Few = 20) -> list[journal.Decision]:
    return journal.latest_decisions(catalogue, limit)


@router.delete("/review/decisions/{decision_id}")
def undo_decision(catalogue: TheCatalogue, decision_id: SerialId) -> journal.Decision:
    return journal.undo(catalogue, decision_id)


@router.get("/enrolments")
def list_enrolments(catalogue: TheCatalogue) -> list[enrolments.Enrolment]:
    """Those that wait for approval."""
    return enrolments.waiting_enrolments(catalogue)


@router.get(
    "/enrolments/{enrolment_id}/photos/{number}", response_class=Response, responses=media("image/jpeg")
)
def download_enrolment_photo(catalogue: TheCatalogue, enrolment_id: str, number: PhotoNumber) -> Response:
    return Response(enrolments.enrolment_jpeg(catalogue, enrolment_id, number), media_type="image/jpeg")


@router.post("/enrolments/{enrolment_id}/approval", status_code=201)
def approve_enrolment(
    catalogue: TheCatalogue, enrolment_id: str, approval: Approval | None = None
) -> journal.Decision:
    return enrolments.approve(catalogue, enrolment_id, **vars(approval or Approval()))


@router.post("/enrolments/{enrolment_id}/rejection", status_code=201)
def reject_enrolment(catalogue: TheCatalogue, enrolment_id: str) -> journal.Decision:
    return enrolments.reject(catalogue, enrolment_id)


@router.post("/ratings")
def rate_places(hub: TheHub, place: str | None = None) -> Unrated:
    """Rate one place, or the next batch of those that are due, and keep the ratings for the console."""
    if place is None:
        return Unrated(ratings.rate_next(hub.catalogue, hub.check))
    ratings.rate(hub.catalogue, hub.check, [get_place(hub.catalogue, place).id])
    with hub.catalogue.read() as db:
        return Unrated(ratings.count_due(db))
