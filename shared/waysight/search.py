"""What the recogniser asks of a method's index, and what it gets back."""

from typing import NamedTuple, Protocol

from waysight.arrays import Doubles, Floats, Ints
from waysight.query import Query


class Candidates(NamedTuple):
    """The references that a query may show, by slot: the small number that the recogniser gives each."""

    places: Ints
    """A number for each slot's place, or -1 where the slot is no candidate."""
    log_priors: Floats
    """How likely the position and heading make each slot, as a logarithm: 0 at best."""
    points: Doubles
    """(slot, 3): the place in metres from the Earth's centre, or NaN."""
    count: int


class Finding(NamedTuple):
    """A place's showing in one search."""

    slot: int
    """Its best reference."""
    merit: float
    """Orders the ranking, position included. It is a log-odds, up to a constant."""
    evidence: float
    """From the picture alone, as a multiple of what a match needs."""
    likeness: float
    """The same, before discounting what other places show too."""
    inliers: int


class Index(Protocol):
    """The recogniser's lock keeps changes apart from each other and from searches."""

    def add(self, slot: int, features: bytes) -> None:
        """Take what `Model.describe_features` made. A slot is used once."""

    def remove(self, slot: int) -> None: ...

    def prepare(self) -> None:
        """Make the changes searchable. Cheap when there are none."""

    def search(self, query: Query, candidates: Candidates) -> list[Finding]:
        """One finding for each promising place, in any order. Raises `PayloadError` for a bad body."""

    def resemblance(self, query: Query, other: Query) -> float:
        """The evidence that two queries show the same thing."""

    def correspondences(self, query: Query, slot: int) -> Floats:
        """(pair, 4): x and y in the query, then in the reference, in longer sides from the picture's centre."""
