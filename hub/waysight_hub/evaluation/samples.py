"""Photos whose right answer is known: from labelled folders and CSVs, or from the catalogue itself."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from waysight.arrays import Grey
from waysight.errors import WaysightError
from waysight.geo import Fix
from waysight.query import Capture
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.photos import PhotoRecord
from waysight_hub.catalogue.place_edits import clean_place_id
from waysight_hub.catalogue.spellings import places_called
from waysight_hub.evaluation.enrolled import Enrolled
from waysight_hub.importing.entries import Entry, ImportOptions
from waysight_hub.importing.plan import Plan
from waysight_hub.importing.preparing import digest_of
from waysight_hub.recognition.describing import kept_grey
from waysight_io.files import read_limited
from waysight_io.photos import MAX_PHOTO_BYTES, decode_photo
from waysight_io.sources import QUERY_COLUMNS, load_row
from waysight_io.tables import TABLE_SUFFIXES, Row, read_table
from waysight_io.terminal import printable


class Shot(NamedTuple):
    grey: Grey
    capture: Capture
    place: str | None
    """None for a photo of nothing that is enrolled."""
    digest: str
    """By which the catalogue's own copy is left out: it would be found every time."""


@dataclass(frozen=True)
class Sample:
    source: str
    load: Callable[[], Shot]
    """Raises `WaysightError` for a bad row or file."""


def labelled_samples(catalogue: Catalogue, sources: Sequence[Path]) -> Iterator[Sample]:
    for source in sources:
        source.stat()
        if source.is_dir():
            yield from _folder_samples(catalogue, source)
        elif source.suffix.lower() in TABLE_SUFFIXES:
            yield from _table_samples(source)
        else:
            raise WaysightError(
                f"{source}: give a folder with a subfolder for each place, or a CSV: path,place"
            )


def catalogue_samples(catalogue: Catalogue, enrolled: Enrolled) -> Iterator[Sample]:
    for photo in enrolled.photos.values():
        yield Sample(f"photo {photo.id} ({photo.source})", partial(_kept_shot, catalogue, photo))


def spread(samples: list[Sample], most: int | None) -> list[Sample]:
    """Evenly over the list, so that every run takes the same."""
    count = min(most or len(samples), len(samples))
    return [samples[step * len(samples) // count] for step in range(count)]


def file_shot(path: Path) -> Shot:
    return _decoded_shot(read_limited(path, MAX_PHOTO_BYTES), str(path), None)


def _folder_samples(catalogue: Catalogue, folder: Path) -> Iterator[Sample]:
    """A folder names its places just as it would for `import`."""
    for step in Plan([folder], ImportOptions(), partial(places_called, catalogue)):
        if isinstance(step, Entry):
            yield Sample(step.source, partial(_entry_shot, step))
        elif step.outcome == "failed":
            yield Sample(step.source, partial(_refuse, f"{step.source}: {step.message}"))


def _table_samples(path: Path) -> Iterator[Sample]:
    for row in read_table(path, (*QUERY_COLUMNS, "place"), any_of=["place"]):
        source = str(row.path(path.parent)) if row.cells.get("path") else row.label
        yield Sample(printable(source), partial(_row_shot, row, path.parent))


def _entry_shot(entry: Entry) -> Shot:
    assert entry.read_photo
    return _decoded_shot(entry.read_photo(), entry.source, entry.place)


def _decoded_shot(content: bytes, source: str, place: str | None) -> Shot:
    try:
        photo = decode_photo(content)
    except WaysightError as error:
        raise WaysightError(f"{source}: {error}") from error
    capture = Capture(fix=photo.facts.position, heading_deg=photo.facts.heading_deg)
    return Shot(photo.grey, capture, place, digest_of(content))


def _refuse(message: str) -> Shot:
    raise WaysightError(message)


def _row_shot(row: Row, folder: Path) -> Shot:
    grey, capture = load_row(row, folder)
    try:
        place = clean_place_id(row.text("place")) if row.text("place") else None
    except WaysightError as error:
        raise WaysightError(f"{row.label}: {error}") from error
    return Shot(grey, capture, place, digest_of(read_limited(row.path(folder), MAX_PHOTO_BYTES)))


def _kept_shot(catalogue: Catalogue, photo: PhotoRecord) -> Shot:
    """The fix is where the photographer stood. The place's own position would give the answer away."""
    fix = None if photo.lat is None or photo.lon is None else Fix(photo.lat, photo.lon)
    capture = Capture(fix=fix, heading_deg=photo.heading_deg)
    return Shot(kept_grey(catalogue, photo.id), capture, photo.place, photo.digest)
