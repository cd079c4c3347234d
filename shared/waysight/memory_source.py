"""A `Source` whose places and entries are in memory."""

import bisect
import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from waysight.places import Place
from waysight.query import Query
from waysight.regions import key_of
from waysight.source import Entry


class MemorySource:
    def __init__(self, describe: Callable[[int], bytes]) -> None:
        self.places: dict[str, Place] = {}
        self.references: dict[int, Entry] = {}
        self.references_of: dict[str, set[int]] = defaultdict(set)
        self.mistakes_of: dict[str, dict[int, Query]] = defaultdict(dict)
        self._describe = describe
        self._filed: list[tuple[int, int]] = []

    def file(self, entry: Entry) -> int:
        key = key_of(entry.reference_id, entry.place, entry.viewpoint)
        bisect.insort(self._filed, (key, entry.reference_id))
        self.references[entry.reference_id] = entry
        self.references_of[entry.place.id].add(entry.reference_id)
        return key

    def unfile(self, reference_id: int) -> Entry:
        entry = self.references.pop(reference_id)
        filed = key_of(reference_id, entry.place, entry.viewpoint), reference_id
        del self._filed[bisect.bisect_left(self._filed, filed)]
        self.references_of[entry.place.id].remove(reference_id)
        return entry

    def holds_over(self, count: int, keys: range) -> bool:
        return len(self._span(keys)) > count

    def entries(self, keys: range) -> list[Entry]:
        return [self.references[self._filed[row][1]] for row in self._span(keys)]

    def descriptions(self, reference_ids: Sequence[int]) -> dict[int, bytes]:
        return {key: self._describe(key) for key in reference_ids}

    def place(self, place_id: str) -> Place | None:
        return self.places.get(place_id)

    def mistakes(self, place_id: str) -> list[Query]:
        return list(self.mistakes_of.get(place_id, {}).values())

    def _span(self, keys: range) -> range:
        return range(*(bisect.bisect_left(self._filed, (key, -math.inf)) for key in (keys.start, keys.stop)))
