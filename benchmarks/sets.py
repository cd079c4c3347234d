"""Load the labelled photo sets: `DATA_FOLDER/sets/NAME/{references,queries,truth,folds}.csv`."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from waysight import Fix, Position, WaysightError
from waysight.arrays import Grey
from waysight_io.photos import read_photo
from waysight_io.sources import photos_under

DATA_FOLDER = Path(__file__).parents[2] / "shared" / "data"
"""Beside the checkout, since the photos may not be redistributed."""
SET_NAMES = ("buildings", "covers", "logos", "streets")


@dataclass(frozen=True)
class Reference:
    path: Path
    place: str
    position: Position | None
    fold: int
    """Which half of the places it is in. Enrolling one half makes the other half's queries unknowns."""


@dataclass(frozen=True)
class Query:
    path: Path
    fix: Fix | None
    right: frozenset[str]
    """Empty for something that has no reference."""
    near: frozenset[str]
    """Counted neither right nor wrong."""


@dataclass(frozen=True)
class LabelledSet:
    name: str
    references: tuple[Reference, ...]
    queries: tuple[Query, ...]

    @property
    def known_queries(self) -> list[Query]:
        return [query for query in self.queries if query.right]


@cache
def grey(path: Path) -> Grey:
    """A photo as the commands read it. Each is decoded once."""
    return read_photo(path).grey


def _rows(path: Path) -> list[dict[str, str]]:
    if not path.is_file():
        raise WaysightError(f"{path} is missing; give the folder that holds sets/ and training/")
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def load_set(data_folder: Path, name: str) -> LabelledSet:
    folder = data_folder / "sets" / name
    fold_of = {row["place"]: int(row["fold"]) for row in _rows(folder / "folds.csv")}
    truth = {row["path"]: row for row in _rows(folder / "truth.csv")}
    references = (
        Reference(
            folder / row["path"],
            row["place"],
            Position(float(row["lat"]), float(row["lon"])) if row["lat"] else None,
            fold_of[row["place"]],
        )
        for row in _rows(folder / "references.csv")
    )
    queries = (
        Query(
            folder / row["path"],
            Fix(float(row["lat"]), float(row["lon"]), float(row["accuracy_m"])) if row["lat"] else None,
            frozenset(truth[row["path"]]["right"].split()),
            frozenset(truth[row["path"]]["near"].split()),
        )
        for row in _rows(folder / "queries.csv")
    )
    return LabelledSet(name, tuple(references), tuple(queries))


def load_sets(data_folder: Path) -> list[LabelledSet]:
    return [load_set(data_folder, name) for name in SET_NAMES]


def training_photos(data_folder: Path) -> list[Path]:
    """Unlabelled photos that are in no set."""
    return photos_under(data_folder / "training")
