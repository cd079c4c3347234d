"""An inverted file of the references' bags of words, and how far each bag overlaps a query's."""

from collections.abc import Sequence

import numpy as np

from waysight.arrays import Floats, Ints, Longs, UnsignedShorts
from waysight.search import Candidates, Postings
from waysight.simd import kernel

_ARRAYS = 4
"""Of `post_bags`."""


def _histogram(bag: Ints) -> tuple[Ints, Floats]:
    words, counts = np.unique(bag, return_counts=True)
    return words.astype(np.int32), (counts / max(len(bag), 1)).astype(np.float32)


def post_bags(bags: Sequence[Ints]) -> Postings:
    """The words that occur; where each one's postings start; each posting's row, and its share of that bag."""
    words = np.concatenate(bags).astype(np.int64)
    lengths = np.array([len(bag) for bag in bags])
    keys, counts = np.unique(words << 16 | np.repeat(np.arange(len(bags)), lengths), return_counts=True)
    rows, starts = keys & 0xFFFF, np.flatnonzero(np.diff(keys >> 16, prepend=-1))
    return (
        (keys[starts] >> 16).astype(np.int32),
        np.append(starts, len(keys)).astype(np.int32),
        rows.astype(np.uint16),
        (counts / lengths[rows]).astype(np.float32),
    )


@kernel
def _find(held: Ints, starts: Ints, words: Ints) -> Ints:
    """(word, 2): where its postings start and end. Both lists are sorted, so each search starts at the last."""
    spans, at = np.zeros((len(words), 2), np.int32), 0
    for number, word in enumerate(words):
        if at < len(held) and held[at] < word:
            # No word is held twice, which bounds how far on this one can be.
            last = min(at + word - held[at], len(held) - 1)
            at = last if held[last] == word else at + np.searchsorted(held[at : last + 1], word)
        if at < len(held) and held[at] == word:
            spans[number, 0], spans[number, 1] = starts[at], starts[at + 1]
    return spans


@kernel
def _count_holders(spans: Ints, rows: UnsignedShorts, places: Longs, holders: Ints) -> None:
    is_whole = places.min() >= 0
    for number in range(len(spans)):
        count = spans[number, 1] - spans[number, 0]
        if not is_whole:
            for row in rows[spans[number, 0] : spans[number, 1]]:
                count -= places[row] < 0
        holders[number] += count


@kernel
def _intersect(
    spans: Ints, rows: UnsignedShorts, shares: Floats, asked: Floats, weights: Floats, scores: Floats
) -> None:
    for number in range(len(spans)):
        share, weight = asked[number], weights[number]
        for at in range(np.uint32(spans[number, 0]), np.uint32(spans[number, 1])):
            scores[rows[at]] += weight * min(share, shares[at])


class Overlap:
    """The postings of a query's words. `way` says which, where a shard holds several sets."""

    def __init__(self, bag: Ints, candidates: Candidates, way: int = 0) -> None:
        words, self._asked = _histogram(bag)
        self._places = candidates.places
        self._shards = []
        ends = [first for first, _ in candidates.shards[1:]] + [len(self._places)]
        for (first, arrays), end in zip(candidates.shards, ends, strict=True):
            held, starts, rows, shares = arrays[_ARRAYS * way : _ARRAYS * (way + 1)]
            self._shards.append((slice(first, end), _find(held, starts, words), rows, shares))

    def holders(self) -> Ints:
        """For each of the query's distinct words, how many candidates hold it."""
        holders = np.zeros(len(self._asked), np.int32)
        for slots, spans, rows, _ in self._shards:
            _count_holders(spans, rows, self._places[slots], holders)
        return holders

    def intersections(self, weights: Floats | None = None) -> Floats:
        """For each slot, histogram intersection: from 0 to 1, unless `weights` scales each word's part."""
        weights = np.ones_like(self._asked) if weights is None else weights
        scores = np.zeros(len(self._places), np.float32)
        for slots, spans, rows, shares in self._shards:
            _intersect(spans, rows, shares, self._asked, weights, scores[slots])
        return scores
