"""Read CSV files as spreadsheets save them: any common separator, title rows, headers spelled many ways."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from waysight.errors import WaysightError
from waysight.geo import Position
from waysight_io.files import decode_text, read_limited
from waysight_io.numbers import parse_degrees, parse_metres, parse_position

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
MAX_TABLE_BYTES = 50_000_000
MAX_COLUMNS = 200
_ROWS_SEARCHED_FOR_HEADER = 30
_SEPARATORS = ",;\t|"
_CODE_FENCE = ["```"]
"""Ends a table that was copied from a web page or a chat."""
# Each column's spellings, best first, in lower case and without spaces or punctuation.
_SPELLINGS = {
    "path": ("path", "filepath", "photopath", "imagepath", "filename", "file", "photo"),
    "place": ("place", "placeid", "id"),
    "name": ("name", "placename", "shopname", "storename", "title"),
    "lat": ("lat", "latitude", "latdeg", "latitudedeg", "gpslatitude", "y"),
    "lon": ("lon", "longitude", "lng", "long", "londeg", "longitudedeg", "gpslongitude", "x"),
    "range_m": ("rangem",),
    "accuracy_m": ("accuracym", "accuracy"),
    "heading_deg": ("headingdeg", "heading"),
    "roll_deg": ("rolldeg", "roll"),
}


@dataclass(frozen=True)
class Row:
    """One row. Reading any cell of a broken row raises its problem."""

    label: str
    """The file and the row's number, as a spreadsheet shows it."""
    cells: Mapping[str, str] = field(default_factory=dict)
    extras: Mapping[str, str] = field(default_factory=dict)
    """The filled cells of all other columns, under their headers as typed."""
    decimal_mark: str = "."
    problem: str | None = None

    def text(self, column: str) -> str:
        if self.problem:
            raise WaysightError(self.problem)
        return self.cells.get(column, "")

    def metres(self, column: str) -> float | None:
        return parse_metres(self.text(column), column, decimal_mark=self.decimal_mark)

    def degrees(self, column: str) -> float | None:
        return parse_degrees(self.text(column), column)

    def position(self) -> Position | None:
        return parse_position(self.text("lat"), self.text("lon"))

    def path(self, folder: Path) -> Path:
        if not (text := self.text("path")):
            raise WaysightError("the path is empty")
        return folder / text.replace("\\", "/")


def read_table(path: Path, columns: Collection[str], any_of: Collection[str]) -> list[Row]:
    return parse_table(read_limited(path, MAX_TABLE_BYTES), str(path), columns, any_of)


def parse_table(content: bytes, label: str, columns: Collection[str], any_of: Collection[str]) -> list[Row]:
    """The filled rows under the header, which is the top row that names the most of `columns`."""
    text = decode_text(content, label)
    candidates = [
        (len(found), len(record), -number, separator, record)
        for separator in _SEPARATORS
        for number, record in itertools.islice(_records(text, separator), _ROWS_SEARCHED_FOR_HEADER)
        if isinstance(record, list) and (found := find_columns(record, columns)).keys() & set(any_of)
    ]
    if not candidates:
        raise WaysightError(f"{label}: no header row with a column named {' or '.join(map(repr, any_of))}")
    _, _, negated_number, separator, header = max(candidates)
    known = find_columns(header, columns)
    _check_header(header, known, label)
    decimal_mark = "," if separator == ";" else "."
    return [
        _row(f"{label} row {number}", record, header, known, decimal_mark)
        for number, record in itertools.islice(_records(text, separator), -negated_number, None)
        if isinstance(record, csv.Error) or (any(record) and record not in (header, _CODE_FENCE))
    ]


def find_columns(header: list[str], columns: Collection[str]) -> dict[str, int]:
    """Where each of `columns` stands in a header, under any of its spellings."""
    keys = [re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", title).lower()) for title in header]
    found = {}
    for column in columns:
        if spelling := next((spelling for spelling in _SPELLINGS[column] if spelling in keys), None):
            found[column] = keys.index(spelling)
    return found


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str] | csv.Error]]:
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True
    )
    for number in itertools.count(1):
        try:
            yield number, [cell.strip() for cell in next(reader)]
        except csv.Error as error:
            yield number, error
        except StopIteration:
            return


def _check_header(header: list[str], known: Mapping[str, int], label: str) -> None:
    titles = [title.lower() for title in header if title]
    if len(titles) > MAX_COLUMNS:
        raise WaysightError(f"{label}: over the limit of {MAX_COLUMNS} columns")
    if repeated := next((title for title in titles if titles.count(title) > 1), None):
        raise WaysightError(f"{label}: two columns are named {repeated!r}; rename one")
    if ("lat" in known) != ("lon" in known):
        raise WaysightError(f"{label}: a position needs both a 'lat' and a 'lon' column")


def _row(
    label: str, record: list[str] | csv.Error, header: list[str], known: Mapping[str, int], decimal_mark: str
) -> Row:
    if isinstance(record, csv.Error):
        return Row(label, problem=f"a quotation mark is misplaced or never closed ({record})")
    if any(record[len(header) :]):
        return Row(
            label, problem="more cells than the header has; put quotes around a cell that holds a comma"
        )
    if any("\0" in cell for cell in record):
        return Row(label, problem="a cell holds a NUL character")
    column_at = {index: column for column, index in known.items()}
    filled = [(index, cell) for index, cell in enumerate(record) if cell]
    cells = {column_at[index]: cell for index, cell in filled if index in column_at}
    extras = {
        header[index] or f"column {index + 1}": cell for index, cell in filled if index not in column_at
    }
    return Row(label, cells, extras, decimal_mark)
