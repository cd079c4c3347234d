"""A lossless code for a bag of words. `docs/methods.md` gives the layout.

Word by word, an arithmetic coder answers "is there one more feature here?" until the answer is no. It
learns the odds as it goes, apart for a word's first, second and later features, because words come in bursts.
"""

from collections.abc import Callable

import numpy as np

from waysight.arrays import Bytes, Ints, Longs
from waysight.classic.stock_orb import MAX_FEATURES
from waysight.errors import PayloadError
from waysight.results import Reason
from waysight.simd import inline, kernel

_CONTEXTS = 3
_FULL = 0xFFFF_FFFF


@inline
def _split(tallies: Longs, context: int, low: int, high: int) -> int:
    """The last value that means yes, by the Krichevsky-Trofimov estimate."""
    noes, yeses = tallies[context, 0], tallies[context, 1]
    return low + (high - low) * (2 * yeses + 1) // (2 * (noes + yeses) + 2)  # type: ignore[no-any-return]


@kernel
def _write(words: Ints, size: int, stream: Bytes) -> int:
    tallies = np.zeros((_CONTEXTS, 2), np.int64)
    low, high = 0, _FULL
    word = context = taken = length = 0
    while word < size:
        more = int(taken < len(words) and words[taken] == word)
        split = _split(tallies, context, low, high)
        low, high = (low, split) if more else (split + 1, high)
        while low >> 24 == high >> 24:
            stream[length] = low >> 24
            low, high, length = low << 8 & _FULL, high << 8 & _FULL | 255, length + 1
        tallies[context, more] += 1
        word, taken, context = word + 1 - more, taken + more, more * min(context + 1, _CONTEXTS - 1)
    stream[length] = (low >> 24) + 1
    return length + 1


@kernel
def _read(stream: Bytes, size: int, words: Ints) -> int:
    """Any stream gives some words. It stops when `words` is full."""
    tallies = np.zeros((_CONTEXTS, 2), np.int64)
    # An empty interval makes the first pass shift four bytes in.
    low = high = value = 0
    word = context = taken = at = 0
    while word < size and taken < len(words):
        while low >> 24 == high >> 24:
            value = value << 8 & _FULL | (stream[at] if at < len(stream) else 0)
            low, high, at = low << 8 & _FULL, high << 8 & _FULL | 255, at + 1
        split = _split(tallies, context, low, high)
        more = int(value <= split)
        low, high = (low, split) if more else (split + 1, high)
        words[taken] = word
        tallies[context, more] += 1
        word, taken, context = word + 1 - more, taken + more, more * min(context + 1, _CONTEXTS - 1)
    return taken


def write_words(words: Ints, size: int) -> bytes:
    """Code words below `size`, in any order."""
    stream = np.empty(4 * (size + len(words)) + 1, np.uint8)  # no answer can take over four bytes
    return stream[: _write(np.sort(words).astype(np.int32), size, stream)].tobytes()


def read_words(code: bytes, size: int) -> Ints:
    """The words, sorted. A bag has one code, so coding it again finds anything cut off or added."""
    words = np.empty(MAX_FEATURES + 1, np.int32)
    count = _read(np.frombuffer(bytearray(code), np.uint8), size, words)
    if count > MAX_FEATURES or write_words(words[:count], size) != code:
        raise PayloadError(Reason.MALFORMED, "the words do not fit the payload or the model")
    return words[:count]


def within_budget(write_strongest: Callable[[int], bytes], count: int, budget_bytes: int) -> bytes:
    """The body with as many of `count` features as fit."""
    while len(body := write_strongest(count)) > budget_bytes and count:
        count = count * budget_bytes // len(body)
    return body
