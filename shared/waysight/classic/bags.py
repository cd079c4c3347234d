"""References' bags of words, laid end to end, and how far each overlaps a query's."""

from collections.abc import Sequence

import numpy as np

from waysight.arrays import Floats, Ints, Longs
from waysight.search import Candidates, Postings
from waysight.simd import kernel

_WORD_SHIFT = 10
"""An entry holds a word above its count, which is at most `MAX_FEATURES`."""


def post_bags(bags: Sequence[Ints]) -> Postings:
    """Where each bag starts, and the entries."""
    counted = [np.unique(words, return_counts=True) for words in bags]
    entries = np.concatenate([distinct << _WORD_SHIFT | counts for distinct, counts in counted])
    return np.cumsum([0, *(len(counts) for _, counts in counted)]), entries.astype(np.int32)


@kernel
def _count_holders(starts: Longs, entries: Ints, places: Longs, holders: Ints) -> None:
    for row in range(len(starts) - 1):
        if places[row] >= 0:
            for entry in entries[starts[row] : starts[row + 1]]:
                holders[entry >> _WORD_SHIFT] += 1


@kernel
def _intersect(
    starts: Longs, entries: Ints, places: Longs, asked: Floats, weights: Floats, scores: Floats
) -> None:
    for row in range(len(starts) - 1):
        if places[row] < 0:
            continue
        bag = entries[starts[row] : starts[row + 1]]
        total = np.float32(0)
        for entry in bag:
            total += weights[entry >> _WORD_SHIFT] * np.float32(entry & (1 << _WORD_SHIFT) - 1)
        shared = np.float32(0)
        for entry in bag:
            word = entry >> _WORD_SHIFT
            shared += min(asked[word] * total, weights[word] * np.float32(entry & (1 << _WORD_SHIFT) - 1))
        scores[row] = shared / total if total > 0 else 0


class Bags:
    """The candidates' bags. `way` says which, where the postings hold several sets."""

    def __init__(self, candidates: Candidates, way: int = 0) -> None:
        self._places = candidates.places
        self._shards = [(first, arrays[2 * way], arrays[2 * way + 1]) for first, arrays in candidates.shards]

    def holders(self, size: int) -> Ints:
        """How many bags hold each word."""
        holders = np.zeros(size, np.int32)
        for first, starts, entries in self._shards:
            _count_holders(starts, entries, self._places[first:], holders)
        return holders

    def intersections(self, words: Ints, weights: Floats) -> Floats:
        """For each slot, histogram intersection, from 0 to 1, once each weighted histogram sums to 1."""
        asked, scores = np.zeros(len(weights), np.float32), np.zeros(len(self._places), np.float32)
        np.add.at(asked, words, weights[words] / weights[words].sum())
        for first, starts, entries in self._shards:
            _intersect(starts, entries, self._places[first:], asked, weights, scores[first:])
        return scores
