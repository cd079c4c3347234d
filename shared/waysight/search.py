"""What the recogniser asks of a method's index, and what it gets back."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from numpy.typing import NDArray

from waysight.arrays import Doubles, Floats, Longs
from waysight.query import Query

MAX_SHARD_REFERENCES = 512

Reference = TypeVar("Reference")
Postings: TypeAlias = tuple[NDArray[Any], ...]
"""Read-only arrays that stand for one shard's references, and may be mapped from a file."""


class Candidates(NamedTuple):
    """The references that a query may show, by slot: their position in the shards, laid end to end."""

    places: Longs
    """A number for each slot's place, or -1 where the slot is no candidate."""
    log_priors: Floats
    """How likely the position and heading make each slot, as a logarithm: 0 at best."""
    points: Doubles
    """(slot, 3): the place in metres from the Earth's centre, or NaN."""
    total: int
    """How many slots are candidates."""
    shards: Sequence[tuple[int, Postings]]
    """Those that hold a candidate, each after its first slot."""
    fetch: Callable[[Sequence[int]], list[Any]]
    """What `Index.read` made of these slots. It may go to disk, so ask for few."""


class Finding(NamedTuple):
    """A place's showing in one search."""

    slot: int
    """Its best reference."""
    merit: float
    """Orders the ranking, position included. It is a log-odds, up to a constant."""
    evidence: float
    """From the picture, as a multiple of what a match needs."""
    likeness: float
    """The same, before discounting what other places show too."""
    inliers: int
    is_contested: bool = False
    """Another place shows much the same, and position does not set it aside."""


class Index(Protocol[Reference]):
    """A method's way of filing and searching references. It keeps none, so any thread may call it."""

    def read(self, features: memoryview) -> Reference:
        """Take what `Model.describe_features` made."""

    def post(self, references: Sequence[Reference]) -> Postings: ...

    def search(self, query: Query, candidates: Candidates) -> list[Finding]:
        """One finding for each promising place, in any order. Raises `PayloadError` for a bad body."""

    def resemblance(self, query: Query, other: Query) -> float:
        """The evidence that two queries show the same thing."""

    def correspondences(self, query: Query, reference: Reference) -> Floats:
        """(pair, 4): x and y in the query, then in the reference, in longer sides from the picture's centre."""
