"""Where a recogniser reads its references from: a database, a pack or memory."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from waysight.places import Place, Viewpoint
from waysight.query import Query


class Entry(NamedTuple):
    """A reference photo."""

    reference_id: int
    place: Place
    """Its `data` is not read."""
    viewpoint: Viewpoint
    fingerprint: int
    """63 bits that differ whenever the description does."""


class Source(Protocol):
    """References are filed under `regions.key_of`. Any thread may call."""

    def holds_over(self, count: int, keys: range) -> bool:
        """Whether more than `count` references have these keys, without counting them all."""

    def entries(self, keys: range) -> Sequence[Entry]:
        """In order of key, then id."""

    def descriptions(self, reference_ids: Sequence[int]) -> Mapping[int, bytes]:
        """Of those that still exist."""

    def place(self, place_id: str) -> Place | None: ...

    def mistakes(self, place_id: str) -> Sequence[Query]:
        """The queries that were wrongly matched to this place, in the recogniser's model."""
