"""Every reference's bag of words, and how far each overlaps a query's."""

import numpy as np

from waysight.arrays import Floats, Ints, Longs
from waysight.simd import kernel

_WORD_SHIFT = 10
"""An entry holds a word above its count, which is at most `MAX_FEATURES`."""


@kernel
def _intersect(entries: Ints, spans: Longs, slots: Longs, asked: Floats, weights: Floats) -> Floats:
    scores = np.zeros(len(slots), np.float32)
    for row, slot in enumerate(slots):
        bag = entries[spans[slot, 0] : spans[slot, 1]]
        total = np.float32(0)
        for entry in bag:
            total += weights[entry >> _WORD_SHIFT] * np.float32(entry & (1 << _WORD_SHIFT) - 1)
        shared = np.float32(0)
        for entry in bag:
            word = entry >> _WORD_SHIFT
            shared += min(asked[word] * total, weights[word] * np.float32(entry & (1 << _WORD_SHIFT) - 1))
        scores[row] = shared / total if total > 0 else 0
    return scores


class Bags:
    """The bags lie end to end, so adding one moves no other and a search reads only its candidates."""

    def __init__(self, size: int) -> None:
        self.holders = np.zeros(size, np.int32)
        """How many bags hold each word."""
        self.count = 0
        self._entries = np.empty(0, np.int32)
        self._spans = np.zeros((0, 2), np.int64)
        self._end = 0

    def add(self, slot: int, words: Ints) -> None:
        distinct, counts = np.unique(words, return_counts=True)
        if slot >= len(self._spans):
            self._spans = np.pad(self._spans, ((0, slot + 64), (0, 0)))
        if self._end + len(distinct) > len(self._entries):
            self._make_room(len(distinct))
        self._spans[slot] = start, self._end = self._end, self._end + len(distinct)
        self._entries[start : self._end] = distinct << _WORD_SHIFT | counts
        self.holders[distinct] += 1
        self.count += 1

    def remove(self, slot: int) -> None:
        self.holders[self._entries[slice(*self._spans[slot])] >> _WORD_SHIFT] -= 1
        self._spans[slot] = 0
        self.count -= 1

    def intersections(self, words: Ints, slots: Longs, weights: Floats) -> Floats:
        """Histogram intersection, from 0 to 1, once each weighted histogram is scaled to sum to 1."""
        asked = np.zeros(len(self.holders), np.float32)
        np.add.at(asked, words, weights[words] / weights[words].sum())
        return _intersect(self._entries, self._spans, slots, asked, weights)

    def _make_room(self, wanted: int) -> None:
        """Double what is in use, and leave the removed bags behind."""
        lengths = self._spans[:, 1] - self._spans[:, 0]
        kept = [self._entries[start:end] for start, end in self._spans[lengths > 0].tolist()]
        self._end = int(lengths.sum())
        self._entries = np.concatenate([*kept, np.empty(self._end + wanted, np.int32)])
        self._spans[:, 1] = np.cumsum(lengths)
        self._spans[:, 0] = self._spans[:, 1] - lengths
