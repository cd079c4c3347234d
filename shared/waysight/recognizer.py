"""A recogniser whose places and references are given to it one by one, and held in memory."""

import itertools
import operator
import threading
from collections.abc import Collection

from waysight.encoding import described_features
from waysight.errors import WaysightError
from waysight.finder import RANKED_PLACES, Examination, Finder
from waysight.memory_source import MemorySource
from waysight.model import Model, default_model
from waysight.places import Place, Viewpoint
from waysight.query import unpack
from waysight.results import Result
from waysight.source import Entry

__all__ = ["Examination", "Recognizer"]

_UNLIMITED_MB = 1 << 30
"""There is no disk to fall back on, so dropping postings would only have them built again."""


class Recognizer:
    """Any thread may call it."""

    def __init__(self, model: Model | None = None) -> None:
        self.model = model or default_model()
        self._lock = threading.RLock()
        self._descriptions: dict[int, bytes] = {}
        self._memory = MemorySource(self._descriptions.__getitem__)
        self._finder = Finder(self.model, self._memory, memory_mb=_UNLIMITED_MB)
        self._fingerprints = itertools.count()

    def set_place(self, place: Place) -> None:
        """Add a place, or replace the one with its id and keep the references."""
        with self._lock:
            self._memory.places[place.id] = place
            entries = [self._memory.unfile(key) for key in list(self._memory.references_of[place.id])]
            if entries:
                self._finder.forget([place.id], [self._memory.file(e._replace(place=place)) for e in entries])

    def remove_place(self, place_id: str) -> None:
        with self._lock:
            for reference_id in list(self._memory.references_of[place_id]):
                self.remove_reference(reference_id)
            for table in (self._memory.places, self._memory.references_of, self._memory.mistakes_of):
                table.pop(place_id, None)

    def add_reference(
        self, reference_id: int, place_id: str, description: bytes, viewpoint: Viewpoint | None = None
    ) -> None:
        """Add a photo, as `describe` gave it, to a place. It replaces any with the same id."""
        reference_id, description = operator.index(reference_id), bytes(description)
        self.model.new_index().read(described_features(description, self.model))
        if not 0 <= reference_id < 1 << 63:
            raise WaysightError(f"a reference's id is from 0 to 2^63 - 1, not {reference_id}")
        with self._lock:
            place = self._place(place_id)
            self.remove_reference(reference_id)
            self._descriptions[reference_id] = description
            entry = Entry(reference_id, place, viewpoint or Viewpoint(), next(self._fingerprints))
            self._finder.forget([], [self._memory.file(entry)])

    def remove_reference(self, reference_id: int) -> None:
        with self._lock:
            if self._descriptions.pop(reference_id, None):
                self._finder.forget([self._memory.unfile(reference_id).place.id], [])

    def add_mistake(self, mistake_id: int, place_id: str, payload: bytes, model: Model | None = None) -> None:
        """Keep views like this payload from matching the place. `model` is the payload's, if not ours."""
        query, source = unpack(payload), model or self.model
        translated = self.model.translate(query, source) if query.model_id == source.id else None
        if translated is None:
            raise WaysightError(
                f"a payload of model {query.model_id} cannot be read by model {self.model.id}"
            )
        self.model.new_index().resemblance(translated, translated)  # Raises if its body is damaged.
        with self._lock:
            self._place(place_id)
            self.remove_mistake(mistake_id)
            self._memory.mistakes_of[place_id][mistake_id] = translated

    def remove_mistake(self, mistake_id: int) -> None:
        with self._lock:
            for mistakes in self._memory.mistakes_of.values():
                mistakes.pop(mistake_id, None)

    def prepare(self) -> None:
        """Index the changes now rather than at the next query."""
        with self._lock:
            self._finder.prepare()

    def recognize(
        self, payload: bytes, *, without_references: Collection[int] = (), ranked: int = RANKED_PLACES
    ) -> Result:
        """A payload that cannot be read gets an `error` result, never an exception."""
        with self._lock:
            return self._finder.recognize(payload, without_references, ranked)

    def examine(
        self, payload: bytes, reference_id: int, without_references: Collection[int] = ()
    ) -> Examination:
        """Follow one reference through a search, to learn where it was lost."""
        with self._lock:
            if not (entry := self._memory.references.get(reference_id)):
                raise WaysightError(f"there is no reference {reference_id}")
            return self._finder.examine(payload, reference_id, entry.place.id, without_references)

    def _place(self, place_id: str) -> Place:
        if place := self._memory.place(place_id):
            return place
        raise WaysightError(f"there is no place {place_id!r}; call set_place first")
