"""Rating each place: what will keep it from being recognised, and what to do about it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import waysight
from waysight.geo import Fix, Position
from waysight.query import Capture
from waysight.results import FRAME_FAULTS, Result, Status
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.photos import PhotoRecord, list_photos, photos_and_copies
from waysight_hub.catalogue.places import PlaceRecord, list_places, places_among
from waysight_hub.errors import NotFoundError
from waysight_hub.recognition.describing import kept_grey
from waysight_hub.recognition.passes import missed_passes
from waysight_hub.work import Progress, in_parallel, no_progress
from waysight_io.numbers import position_of

if TYPE_CHECKING:
    from waysight_hub.recognition.index import Index

MIN_FEATURES = 100
MIN_MISSED_PASSES = 5
FAR_M = 3_000
_USUAL_ACCURACY_M = 25.0
_MAX_DIFFERING_BITS = 12
"""Of 256, between a photo's outline and that of a resized or saved-again copy."""

Rating = Literal["good", "weak", "poor"]
_WORST_FIRST: tuple[Rating, ...] = ("poor", "weak", "good")


@dataclass(frozen=True)
class Finding:
    code: str
    rating: Rating
    reason: str
    remedy: str


@dataclass(frozen=True)
class PlaceRating:
    id: str
    name: str
    rating: Rating
    findings: list[Finding]


@dataclass(frozen=True)
class _Trial:
    """A photo sent as a query from its place, as if that place were not enrolled."""

    photo: PhotoRecord
    outline: int
    result: Result


def check_places(
    catalogue: Catalogue,
    index: "Index",
    progress: Progress = no_progress,
    only: Collection[str] | None = None,
) -> list[PlaceRating]:
    """Every enabled place, or `only` a few hundred at most, worst first."""
    listed = list_places(catalogue) if only is None else places_among(catalogue, only)
    places = {place.id: place for place in listed if place.enabled}
    disabled = {place.id for place in listed} - places.keys()
    own_ids: dict[str, list[int]] = defaultdict(list)
    holders: dict[str, list[str]] = defaultdict(list)
    photos = []
    for photo in list_photos(catalogue) if only is None else photos_and_copies(catalogue, only):
        if photo.place not in disabled:
            holders[photo.digest].append(photo.place)
        if photo.place in places:
            own_ids[photo.place].append(photo.id)
            photos.append(photo)

    def try_photo(photo: PhotoRecord) -> _Trial | None:
        try:
            grey = kept_grey(catalogue, photo.id)
        except NotFoundError:
            return None
        spot = position_of(places[photo.place].lat, places[photo.place].lon)
        capture = Capture(fix=Fix(spot.lat, spot.lon, _USUAL_ACCURACY_M) if spot else None)
        payload = waysight.encode(grey, capture, model=index.model)
        return _Trial(photo, _outline(grey), index.recognize(payload, own_ids[photo.place]))

    trials: dict[str, list[_Trial]] = defaultdict(list)
    for done, trial in enumerate(filter(None, in_parallel(try_photo, photos)), 1):
        trials[trial.photo.place].append(trial)
        progress(done, len(photos))
    missed = missed_passes(catalogue, places.values())
    ratings = [
        _rate(
            place,
            [
                *_few_features(trials[key]),
                *_duplicates(trials[key], holders),
                *_look_alikes(trials[key]),
                *_misplaced(place, trials[key]),
                *_fading(missed.get(key, 0)),
            ],
        )
        for key, place in places.items()
    ]
    return sorted(ratings, key=lambda rating: _WORST_FIRST.index(rating.rating))


def distance_warning(place: Position | None, photo: Position | None) -> str | None:
    """Words for a photo that was taken too far from its place to show it."""
    if not place or not photo or (distance_m := place.distance_m(photo)) < FAR_M:
        return None
    is_swapped = abs(place.lon) <= 90 and Position(place.lon, place.lat).distance_m(photo) < FAR_M
    cause = "; the place's latitude and longitude are swapped" if is_swapped else ""
    return f"taken {distance_m / 1000:.0f} km from the place's position{cause}"


def _rate(place: PlaceRecord, findings: list[Finding]) -> PlaceRating:
    worst = min((finding.rating for finding in findings), key=_WORST_FIRST.index, default=_WORST_FIRST[-1])
    return PlaceRating(place.id, place.name, worst, findings)


def _few_features(trials: list[_Trial]) -> Iterator[Finding]:
    if not trials:
        yield Finding(
            "no_photos", "poor", "it has no photo", "import one, taken from where devices will see it"
        )
    bare = [t for t in trials if t.photo.features < MIN_FEATURES or t.result.reason in FRAME_FAULTS]
    for trial in bare:
        yield Finding(
            "few_features",
            "poor" if len(bare) == len(trials) else "weak",
            f"photo {trial.photo.id} has too few features: it is plain, dark, blurred or small",
            "replace it with a sharp photo in good light, with the sign and its surroundings",
        )


def _duplicates(trials: list[_Trial], holders: dict[str, list[str]]) -> Iterator[Finding]:
    for number, trial in enumerate(trials):
        photo = trial.photo
        if other := next((place for place in holders[photo.digest] if place != photo.place), None):
            reason = f"photo {photo.id} is also a photo of {other!r}"
            yield Finding("duplicate_photo", "weak", reason, "remove it from one, or merge the two places")
        copies = (
            t for t in trials[:number] if (t.outline ^ trial.outline).bit_count() <= _MAX_DIFFERING_BITS
        )
        if photo.features >= MIN_FEATURES and (copy := next(copies, None)):
            reason = f"photo {photo.id} shows the same view as photo {copy.photo.id}"
            yield Finding("duplicate_photo", "weak", reason, "replace it with one from another angle or hour")


def _look_alikes(trials: list[_Trial]) -> Iterator[Finding]:
    fooled = [t.result for t in trials if t.result.status in (Status.MATCH, Status.AMBIGUOUS)]
    for rival in {result.ranking[0].id: result.ranking[0] for result in fooled}.values():
        where = "and no position parts them" if rival.distance_m is None else f"{rival.distance_m} m away"
        yield Finding(
            "look_alike",
            "weak",
            f"it looks like {rival.id!r}, {where}",
            "merge them if they are one place; else give both an exact position and a smaller range_m, "
            "and add photos of what differs",
        )


def _misplaced(place: PlaceRecord, trials: list[_Trial]) -> Iterator[Finding]:
    for trial in trials:
        photo = trial.photo
        if warning := distance_warning(position_of(place.lat, place.lon), position_of(photo.lat, photo.lon)):
            remedy = "move the place, or remove the photo"
            yield Finding("far_from_photo", "weak", f"photo {photo.id} was {warning}", remedy)


def _fading(passes: int) -> Iterator[Finding]:
    if passes >= MIN_MISSED_PASSES:
        reason = f"devices passed it {passes} times in a row without recognising it"
        yield Finding("not_recognised", "poor", reason, "see whether it has changed, and add a fresh photo")


def _outline(grey: NDArray[np.uint8]) -> int:
    """A difference hash: whether each cell of a coarse grid is brighter than the one to its left."""
    cells = np.asarray(Image.fromarray(grey).resize((17, 16), Image.Resampling.BOX))
    return int.from_bytes(np.packbits(cells[:, 1:] > cells[:, :-1]).tobytes())
