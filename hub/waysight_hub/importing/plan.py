"""Deciding what each file and row of an import is, before any photo is read."""

import dataclasses
import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from waysight.errors import WaysightError
from waysight_hub.catalogue.place_edits import PlaceEdit, clean_place_id
from waysight_hub.catalogue.spellings import folded
from waysight_hub.importing.entries import Entry, ImportOptions, Outcome
from waysight_hub.importing.geotag import Geotagger
from waysight_hub.importing.place_files import GEOJSON_SUFFIXES, PlaceRow, read_place_file
from waysight_hub.importing.route import Route
from waysight_io.files import VIDEO_SUFFIXES, files_under, is_closed_folder, is_hidden, read_limited
from waysight_io.photos import MAX_PHOTO_BYTES, PHOTO_SUFFIXES
from waysight_io.tables import TABLE_SUFFIXES
from waysight_io.terminal import printable
from waysight_io.tracks import TRACK_SUFFIXES

PLACE_FILE_SUFFIXES = TABLE_SUFFIXES | GEOJSON_SUFFIXES
NAMED_SOURCE_SUFFIXES = PLACE_FILE_SUFFIXES | TRACK_SUFFIXES | VIDEO_SUFFIXES
"""Used only when named as a source, since a folder of photos may hold them by chance."""
_WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xls", ".ods", ".numbers"})


class Plan:
    """The entries of an import, with an outcome in place of each thing that cannot be one."""

    def __init__(
        self,
        sources: Sequence[Path],
        options: ImportOptions,
        places_called: Callable[[str], Collection[str]] = lambda _: (),
    ) -> None:
        """`places_called` gives the ids of the catalogue's places that have a name or id, however typed."""
        self._options = options
        self._places_called = cache(places_called)
        self._names: dict[str, str] = {}
        self._said: dict[str, tuple[str, PlaceEdit]] = {}
        self._steps: list[Entry | Outcome] = []
        self._routes: list[Route] = []
        tracks = [*options.tracks, *(path for path in sources if path.suffix.lower() in TRACK_SUFFIXES)]
        self.geotagger = Geotagger(tracks, options) if tracks else None
        self._used = {os.path.normpath(path.absolute()) for path in [*sources, *tracks]}

        # Places first, so that a folder may be named after one.
        files = [path for path in sources if path not in tracks]
        place_files = [p for p in files if p.suffix.lower() in PLACE_FILE_SUFFIXES and not p.is_dir()]
        for path in place_files:
            self._add_place_file(path)
        self._ids_by_name: dict[str, set[str]] = defaultdict(set)
        for place_id, name in self._names.items():
            for spelling in (place_id, name):
                self._ids_by_name[folded(spelling)].add(place_id)
        for path in files:
            if path not in place_files:
                self._add_source(path)

    def __len__(self) -> int:
        return len(self._steps) + sum(map(len, self._routes))

    def __iter__(self) -> Iterator[Entry | Outcome]:
        return itertools.chain(self._steps, *self._routes)

    def _add_place_file(self, path: Path) -> None:
        try:
            rows = list(read_place_file(path, self._label(path)))
            if not rows:
                raise WaysightError("it lists no places")
        except WaysightError as error:
            self._fail(self._label(path), error)
            return
        for source, read_row in rows:
            try:
                self._add_row(source, read_row())
            except WaysightError as error:
                self._fail(source, error)

    def _add_row(self, source: str, row: PlaceRow) -> None:
        first_source, first = self._said.setdefault(row.place, (source, row.edit))
        edit, note = row.edit, None
        if differing := _disagreements(first, edit):
            note = f"{first_source} gives {row.place!r} another {' and '.join(differing)}"
            if not row.photo:
                raise WaysightError(
                    f"{note}; if they are two places, give each its own id in a 'place' column"
                )
            edit, note = first, f"{note}, which is kept"
        elif first is not edit:
            known = {key: value for key, value in vars(first).items() if value is not None}
            known["data"] = first.data | edit.data
            edit = dataclasses.replace(edit, **known)
            self._said[row.place] = first_source, edit
        self._names[row.place] = edit.name or self._names.get(row.place, row.place)
        if row.photo:
            self._used.add(os.path.normpath(row.photo.absolute()))
        self._steps.append(
            Entry(source, row.place, edit, partial(self._read, row.photo) if row.photo else None, note=note)
        )

    def _add_source(self, path: Path) -> None:
        label = self._label(path)
        try:
            path.stat()
            if path.is_dir():
                self._add_folder(path)
            elif path.suffix.lower() in _WORKBOOK_SUFFIXES:
                raise WaysightError("a workbook cannot be read: save its sheet as 'CSV UTF-8'")
            elif path.suffix.lower() not in VIDEO_SUFFIXES:
                self._add_photo(path, path.stem)
            elif self.geotagger:
                self._routes.append(Route(path, label, self.geotagger, self._options))
            else:
                raise WaysightError("a video needs a GPX or NMEA track: give --track")
        except OSError as error:
            self._fail(label, WaysightError(f"{error.filename}: {error.strerror}"))
        except WaysightError as error:
            self._fail(label, error)

    def _add_folder(self, folder: Path) -> None:
        """Each subfolder is a place, and so is each photo that lies outside them."""
        paths = list(files_under(folder))
        if not paths:
            raise WaysightError("the folder is empty")
        for path in paths:
            if os.path.normpath(path.absolute()) in self._used:
                continue
            top, *deeper = path.relative_to(folder).parts
            if reason := _reason_to_skip(path, folder):
                self._steps.append(Outcome(self._label(path), "skipped", message=reason))
            else:
                self._add_photo(path, top if deeper else path.stem)

    def _add_photo(self, path: Path, name: str) -> None:
        try:
            place_id = self._place_called(self._options.place or name)
            self._steps.append(Entry(self._label(path), place_id, read_photo=partial(self._read, path)))
        except WaysightError as error:
            self._fail(self._label(path), error)

    def _place_called(self, name: str) -> str:
        """The place with this id, else the only one with this name, else a new one."""
        place_id = clean_place_id(name)
        namesakes = sorted({*self._ids_by_name.get(folded(place_id), ()), *self._places_called(place_id)})
        if place_id in namesakes or not namesakes:
            return place_id
        if len(namesakes) > 1:
            raise WaysightError(
                f"{len(namesakes)} places are called {name!r}; use an id, such as {namesakes[0]!r}"
            )
        return namesakes[0]

    def _read(self, path: Path) -> bytes:
        within = self._options.within
        if within and not Path(os.path.normpath(path)).is_relative_to(within):
            raise WaysightError("its photo is not among the files uploaded")
        return read_limited(path, MAX_PHOTO_BYTES)

    def _label(self, path: Path) -> str:
        within = self._options.within
        return printable(str(path.relative_to(within) if within else path))

    def _fail(self, source: str, error: WaysightError) -> None:
        self._steps.append(failure(source, error, self._options))


def failure(source: str, error: WaysightError, options: ImportOptions, place: str | None = None) -> Outcome:
    message = str(error).replace(f"{options.within}/", "") if options.within else str(error)
    return Outcome(source, "failed", place, message=printable(message).removeprefix(f"{source}: "))


def _reason_to_skip(path: Path, folder: Path) -> str | None:
    suffix = path.suffix.lower()
    if is_hidden(path, folder):
        return "a hidden file"
    if is_closed_folder(path):
        return None  # Reading it fails, and says why.
    if suffix in NAMED_SOURCE_SUFFIXES:
        kind = "a video" if suffix in VIDEO_SUFFIXES else "a track" if suffix in TRACK_SUFFIXES else "a list"
        return f"{kind}: name it as a source to import it"
    return None if suffix in PHOTO_SUFFIXES else "not a JPEG, PNG, WebP or HEIC photo"


def _disagreements(first: PlaceEdit, second: PlaceEdit) -> list[str]:
    pairs = {"name": (first.name, second.name), "range_m": (first.range_m, second.range_m)}
    differing = [what for what, (one, other) in pairs.items() if one and other and one != other]
    if None not in (first.lat, second.lat) and (first.lat, first.lon) != (second.lat, second.lon):
        differing.append("position")
    return differing
