"""Name the stage that lost a photo's place: frame, locate, shortlist, verify or decide."""

from enum import StrEnum

from msgspec import Struct

from waysight.finder import Examination
from waysight.results import FRAME_FAULTS, Reason, Status
from waysight_hub.catalogue.photos import PhotoRecord
from waysight_hub.evaluation.attempts import Attempt
from waysight_hub.recognition.check import MIN_FEATURES

_ANOTHER_PHOTO = "add a photo of the place from this viewpoint and in this light"
_LEAST_SHARE = 0.01


class Stage(StrEnum):
    CATALOGUE = "catalogue"
    FRAME = "frame"
    LOCATE = "locate"
    SHORTLIST = "shortlist"
    VERIFY = "verify"
    DECIDE = "decide"


class Loss(Struct, frozen=True):
    stage: Stage
    reason: str
    remedy: str


def likeliest_photos(attempt: Attempt) -> list[PhotoRecord]:
    """Of the right places: those that the search chose come first, then the nearest."""
    chosen = {place.reference: rank for rank, place in enumerate(attempt.result.ranking)}

    def promise(photo: PhotoRecord) -> tuple[int, float]:
        return chosen.get(photo.id, len(chosen)), attempt.enrolled.distance_m(attempt.fix, photo) or 0.0

    return sorted(attempt.enrolled.photos_of(attempt.right, attempt.left_out), key=promise)


def diagnose(attempt: Attempt) -> Loss | None:
    """None when the right place was named, or the photo is labelled with none."""
    if attempt.outcome == "named" or attempt.shot.place is None:
        return None
    if not attempt.right:
        reason = f"{attempt.shot.place!r} is not in the catalogue, is disabled or has no other photo"
        return Loss(Stage.CATALOGUE, reason, "enable it, or import a photo of it")
    if attempt.result.reason in FRAME_FAULTS:
        return Loss(Stage.FRAME, attempt.result.message or "", "check the lens, the focus and the light")
    photo = likeliest_photos(attempt)[0]
    examination = attempt.examine(photo.id)
    if not examination.is_candidate:
        distance_m = attempt.enrolled.distance_m(attempt.fix, photo) or 0.0
        reason = f"the place is {distance_m:,.0f} m from the fix, too far to be searched"
        return Loss(Stage.LOCATE, reason, "correct its position, or give it a larger range_m")
    if examination.finding and examination.finding.likeness >= 1:
        return _lost_at_the_verdict(attempt)
    return _lost_by_looks(attempt, photo, examination)


def _lost_by_looks(attempt: Attempt, photo: PhotoRecord, examination: Examination) -> Loss:
    finding = examination.finding
    if attempt.result.reason is Reason.MARKED_WRONG and not attempt.right_ranks:
        return _lost_at_the_verdict(attempt)
    if (features := attempt.features()) < MIN_FEATURES:
        return Loss(
            Stage.FRAME, f"the photo has only {features} features", "come closer, or wait for more light"
        )
    remedy = _ANOTHER_PHOTO
    if photo.features < MIN_FEATURES:
        remedy = f"replace photo {photo.id}, which has only {photo.features} features"
    # A method that verifies only its leaders gives the others no likeness at all.
    if not finding or (not finding.likeness and attempt.right_ranks[:1] != [1]):
        return Loss(Stage.SHORTLIST, "other places drew more of the photo's features", remedy)
    if finding.likeness < _LEAST_SHARE:
        return Loss(Stage.VERIFY, "no more features agree than would by chance", remedy)
    share = min(finding.likeness, 1 - _LEAST_SHARE)
    reason = f"the features that agree give {share:.0%} of the evidence that a match needs"
    return Loss(Stage.VERIFY, reason, remedy)


def _lost_at_the_verdict(attempt: Attempt) -> Loss:
    result = attempt.result
    rival = next((place.id for place in result.ranking if place.id not in attempt.right), None)
    if result.reason is Reason.MARKED_WRONG:
        reason = "a view like this one was marked as a wrong match"
        return Loss(Stage.DECIDE, reason, "if it was marked in error, remove that mistake")
    if rival and result.status is not Status.UNKNOWN:
        reason = f"it was recognised, but so was {attempt.enrolled.title(rival)}"
        return Loss(
            Stage.DECIDE, reason, "merge them if they are one place; else give both an exact position"
        )
    if rival and attempt.right_ranks[:1] != [1]:
        reason = f"enough features agree, but {attempt.enrolled.title(rival)} ranked above it"
        return Loss(Stage.DECIDE, reason, f"check both positions, and {_ANOTHER_PHOTO}")
    reason = "the features that agree are too common among other places to name this one"
    return Loss(Stage.DECIDE, reason, "add a closer photo of what only this place has")
