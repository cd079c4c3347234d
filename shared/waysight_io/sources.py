"""The photos that `recognize` and `replay` take: files, folders and query CSVs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from waysight.errors import WaysightError
from waysight.geo import Fix
from waysight.query import Capture
from waysight_io.files import files_under, is_closed_folder, is_hidden
from waysight_io.photos import PHOTO_SUFFIXES, read_photo
from waysight_io.tables import TABLE_SUFFIXES, Row, read_table

Frame = tuple[NDArray[np.uint8], Capture]
QUERY_COLUMNS = ("path", "lat", "lon", "accuracy_m", "heading_deg", "roll_deg")


@dataclass(frozen=True)
class QuerySource:
    label: str
    load: Callable[[], Frame]
    """Raises `WaysightError` for a bad row or file."""


def read_queries(sources: Sequence[Path]) -> Iterator[QuerySource]:
    """One item for each photo or row, in order. A CSV or folder with no queries at all raises."""
    for source in sources:
        if source.is_dir():
            yield from (QuerySource(str(path), partial(_load_photo, path)) for path in photos_under(source))
        elif source.suffix.lower() in TABLE_SUFFIXES:
            if not (rows := read_table(source, QUERY_COLUMNS, any_of=["path"])):
                raise WaysightError(f"{source}: no rows under the header")
            for row in rows:
                label = str(row.path(source.parent)) if row.cells.get("path") else row.label
                yield QuerySource(label, partial(load_row, row, source.parent))
        else:
            yield QuerySource(str(source), partial(_load_photo, source))


def photos_under(folder: Path) -> list[Path]:
    """With any subfolder that cannot be listed, which then fails in its turn as a bad photo does."""
    paths = [
        path
        for path in files_under(folder)
        if (path.suffix.lower() in PHOTO_SUFFIXES or is_closed_folder(path)) and not is_hidden(path, folder)
    ]
    if not paths:
        raise WaysightError(f"{folder}: holds no JPEG, PNG, WebP or HEIC photo")
    return paths


def _load_photo(path: Path) -> Frame:
    photo = read_photo(path)
    return photo.grey, Capture(fix=photo.facts.position, heading_deg=photo.facts.heading_deg)


def load_row(row: Row, folder: Path) -> Frame:
    try:
        position, accuracy_m = row.position(), row.metres("accuracy_m")
        capture = Capture(
            fix=Fix(position.lat, position.lon, accuracy_m) if position else None,
            heading_deg=row.degrees("heading_deg"),
            roll_deg=row.degrees("roll_deg"),
        )
        return read_photo(row.path(folder)).grey, capture
    except WaysightError as error:
        raise WaysightError(f"{row.label}: {error}") from error
