"""One result with its evidence, and Review, which walks through those that want a decision."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from sqlalchemy import Connection

from waysight_hub.api.common import SerialId, TheHub
from waysight_hub.console.comparison import compare
from waysight_hub.console.rendering import render, render_page
from waysight_hub.review.enrolments import waiting_enrolments
from waysight_hub.review.journal import get_decision, latest_decisions
from waysight_hub.review.results import StoredResult, snapshot_near, stored_result
from waysight_hub.review.spots import REPEATED, busiest_spots, cells_of, landmark_near, samples_of
from waysight_io.numbers import position_of

router = APIRouter()

_SPOTS = 40
_SAMPLES = 12
_DECISIONS = 5

OptionalId = Annotated[int | None, Query(ge=1, le=2**53)]


@router.get("/results/{sighting_id}")
def result_page(hub: TheHub, sighting_id: SerialId) -> Response:
    with hub.catalogue.read() as db:
        evidence = _evidence(db, stored_result(db, sighting_id))
    return render_page(hub, "result.html", **evidence)


@router.get("/results/{sighting_id}/comparison")
def comparison(hub: TheHub, sighting_id: SerialId, photo: OptionalId = None) -> Response:
    with hub.catalogue.read() as db:
        stored = stored_result(db, sighting_id)
    return render("comparison.html", result=stored, photo=photo, comparison=compare(hub, sighting_id, photo))


@router.get("/review")
def review_page(hub: TheHub, enrolment: str = "", spot: str = "", result: OptionalId = None) -> Response:
    """What was asked for if it still waits, else the first in the queue."""
    catalogue = hub.catalogue
    enrolments, spots = waiting_enrolments(catalogue), busiest_spots(catalogue, _SPOTS)
    chosen_enrolment = next((each for each in enrolments if each.id == enrolment), None)
    # New results redraw the spots, so the one asked for is whichever now holds its busiest cell.
    chosen_spot = next((each for each in spots if cells_of(spot)[0] in cells_of(each.key)), None)
    if not chosen_enrolment and not chosen_spot:
        chosen_enrolment, chosen_spot = next(iter(enrolments), None), next(iter(spots), None)
    evidence: dict[str, Any] = {}
    if chosen_enrolment and (position := position_of(chosen_enrolment.lat, chosen_enrolment.lon)):
        with catalogue.read() as db:
            evidence = {"landmark": landmark_near(db, position)}
    elif chosen_spot and not chosen_enrolment:
        with catalogue.read() as db:
            samples = samples_of(db, chosen_spot.key, _SAMPLES) or [chosen_spot.latest]
            if result and result not in (sample.id for sample in samples):
                samples.append(stored_result(db, result))
            shown = next((sample for sample in samples if sample.id == result), samples[0])
            evidence = {"samples": samples, **_evidence(db, shown)}
    return render_page(
        hub,
        "review.html",
        enrolments=enrolments,
        spots=spots,
        enrolment=chosen_enrolment,
        spot=None if chosen_enrolment else chosen_spot,
        decisions=latest_decisions(catalogue, _DECISIONS),
        repeated=REPEATED,
        has_more=len(spots) == _SPOTS,
        **evidence,
    )


def _evidence(db: Connection, stored: StoredResult) -> dict[str, Any]:
    snapshot = None if stored.has_view else snapshot_near(db, stored.id)
    return {
        "result": stored,
        "snapshot": snapshot and snapshot[0],
        "decision": stored.decision and get_decision(db, stored.decision),
    }
