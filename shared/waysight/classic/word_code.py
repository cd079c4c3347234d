"""A lossless code for a bag of words. `docs/methods.md` gives the layout.

Word by word, an arithmetic coder answers "is there one more feature here?" until the answer is no. Its odds
depend on how many the word has had, since words come in bursts, and on what the earlier words foretell.
All is done in integers, so every processor reads the same.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from waysight.arrays import Bytes, Ints, Longs, Shorts
from waysight.classic.stock_orb import MAX_FEATURES
from waysight.errors import PayloadError
from waysight.results import Reason
from waysight.simd import inline, kernel

TOLD_APART = 6
"""A word's features up to this many have odds of their own and inform the forecast."""
_FULL = 0xFFFF_FFFF


class WordCode(NamedTuple):
    """A word's forecast is its base plus its gains times the summed loadings of the features before it."""

    bases: Ints
    gains: Shorts
    """(word, factor)"""
    loadings: Shorts
    edges: Ints
    """They cut forecasts into grades."""
    tallies: Bytes
    """(grade, features so far, no or yes): the answers that the coder starts from. It adds those it gives."""

    @classmethod
    def plain(cls, size: int) -> Self:
        """With nothing learned beforehand."""
        none, tallies = np.empty((size, 0), np.int16), np.zeros((1, TOLD_APART + 1, 2), np.uint8)
        return cls(np.zeros(size, np.int32), none, none, np.empty(0, np.int32), tallies)

    def write(self, words: Ints) -> bytes:
        """The order of `words` is not kept."""
        stream = np.empty(4 * (len(self.bases) + len(words)) + 1, np.uint8)  # four bytes an answer at worst
        return stream[: _write(np.sort(words).astype(np.int32), stream, *self)].tobytes()

    def read(self, code: bytes) -> Ints:
        """The words, sorted. A bag has one code, so coding it again refuses what no device writes."""
        words = np.empty(MAX_FEATURES + 1, np.int32)
        count = _read(words, np.frombuffer(bytearray(code), np.uint8), *self)
        if count > MAX_FEATURES or self.write(words[:count]) != code:
            raise PayloadError(Reason.MALFORMED, "the words do not fit the payload or the model")
        return words[:count]


@inline
def _grade(word: int, summed: Longs, bases: Ints, gains: Shorts, edges: Ints) -> int:
    forecast, grade = np.int64(bases[word]), 0
    for factor in range(len(summed)):
        forecast += gains[word, factor] * summed[factor]
    for edge in range(len(edges)):
        grade += edges[edge] < forecast
    return grade


@inline
def _split(answers: Longs, grade: int, so_far: int, low: int, high: int) -> int:
    """The last value that means yes, by the Krichevsky-Trofimov estimate."""
    noes, yeses = answers[grade, so_far, 0], answers[grade, so_far, 1]
    return int(low + (high - low) * (2 * yeses + 1) // (2 * (noes + yeses) + 2))


@inline
def _count_feature(word: int, so_far: int, summed: Longs, loadings: Shorts) -> int:
    if so_far == TOLD_APART:
        return so_far
    for factor in range(len(summed)):
        summed[factor] += loadings[word, factor]
    return so_far + 1


@kernel
def _write(
    words: Ints, stream: Bytes, bases: Ints, gains: Shorts, loadings: Shorts, edges: Ints, tallies: Bytes
) -> int:
    answers, summed = tallies.astype(np.int64), np.zeros(gains.shape[1], np.int64)
    low, high, taken, length = 0, _FULL, 0, 0
    for word in range(len(bases)):
        grade, so_far = _grade(word, summed, bases, gains, edges), 0
        while True:
            more = taken < len(words) and words[taken] == word
            split = _split(answers, grade, so_far, low, high)
            low, high = (low, split) if more else (split + 1, high)
            while low >> 24 == high >> 24:
                stream[length] = low >> 24
                low, high, length = low << 8 & _FULL, high << 8 & _FULL | 255, length + 1
            answers[grade, so_far, int(more)] += 1
            if not more:
                break
            taken, so_far = taken + 1, _count_feature(word, so_far, summed, loadings)
    stream[length] = (low >> 24) + 1
    return length + 1


@kernel
def _read(
    words: Ints, stream: Bytes, bases: Ints, gains: Shorts, loadings: Shorts, edges: Ints, tallies: Bytes
) -> int:
    """Any stream gives some words. It stops when `words` is full."""
    answers, summed = tallies.astype(np.int64), np.zeros(gains.shape[1], np.int64)
    low = high = value = taken = at = 0  # The empty interval makes the first answer shift four bytes in.
    for word in range(len(bases)):
        grade, so_far = _grade(word, summed, bases, gains, edges), 0
        while taken < len(words):
            while low >> 24 == high >> 24:
                value = value << 8 & _FULL | (stream[at] if at < len(stream) else 0)
                low, high, at = low << 8 & _FULL, high << 8 & _FULL | 255, at + 1
            split = _split(answers, grade, so_far, low, high)
            answers[grade, so_far, int(value <= split)] += 1
            if value > split:
                low = split + 1
                break
            high, words[taken] = split, word
            taken, so_far = taken + 1, _count_feature(word, so_far, summed, loadings)
    return taken


def within_budget(write_strongest: Callable[[int], bytes], count: int, budget_bytes: int) -> bytes:
    """The body with about as many of `count` features as fit."""
    while len(body := write_strongest(count)) > budget_bytes and count:
        count = count * budget_bytes // len(body)
    return body
