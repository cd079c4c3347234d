"""A query beside a reference photo, with the points that they share."""

from contextlib import suppress
from dataclasses import dataclass, field

from waysight.errors import PayloadError, WaysightError
from waysight_hub.catalogue.photos import photo_jpeg
from waysight_hub.errors import NotFoundError
from waysight_hub.review.results import payload_of, stored_result
from waysight_hub.review.views import view_of
from waysight_hub.server.hub import Hub
from waysight_io.photos import decode_photo

SIDE = 640
"""Each picture's longer side, in the drawing's units."""
_UNSEEN_SHORT_SIDE = 480


@dataclass
class Comparison:
    query_size: tuple[int, int] = (SIDE, _UNSEEN_SHORT_SIDE)
    reference_size: tuple[int, int] | None = None
    pairs: list[list[int]] = field(default_factory=list)
    """x and y in the query, then in the reference, each from its picture's centre."""
    note: str | None = None


def compare(hub: Hub, sighting_id: int, photo_id: int | None) -> Comparison:
    with hub.catalogue.read() as db:
        payload, view = payload_of(db, stored_result(db, sighting_id).id), view_of(db, sighting_id)
    comparison = Comparison()
    if photo_id is not None:
        with suppress(NotFoundError):
            comparison.reference_size = _size_of(photo_jpeg(hub.catalogue, photo_id))
        if comparison.reference_size:
            _examine(hub, payload, photo_id, comparison)
        else:
            comparison.note = "That reference photo has since been removed."
    if view:
        comparison.query_size = _size_of(view)
    elif any(abs(y) > _UNSEEN_SHORT_SIDE / 2 for _, y, *_ in comparison.pairs):
        comparison.query_size = (SIDE, SIDE)
    return comparison


def _examine(hub: Hub, payload: bytes, photo_id: int, comparison: Comparison) -> None:
    try:
        examination = hub.index().examine(payload, photo_id)
    except PayloadError:
        comparison.note = "Matched points are shown only for queries made with the current default model."
    except WaysightError as error:
        comparison.note = f"Matched points cannot be shown: {error}."
    else:
        comparison.pairs = (examination.pairs * SIDE).round().astype(int).tolist()
        if not examination.is_candidate:
            comparison.note = "The device's position rules this photo out."


def _size_of(jpeg: bytes) -> tuple[int, int]:
    width, height = decode_photo(jpeg).image.size
    scale = SIDE / max(width, height)
    return round(width * scale), round(height * scale)
