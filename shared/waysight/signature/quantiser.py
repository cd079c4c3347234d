"""A feature as its word and 32-bit signature, and back."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from waysight.arrays import Descriptors, Ints, Shorts, UnsignedInts
from waysight.orb.binary_tests import FILTERS, RESPONSE_NORM, BinaryTests, run_tests
from waysight.simd import convert, greater_lanes, kernel, load, splat, store
from waysight.vocabulary import Vocabulary

_BIT_NUMBERS = np.arange(FILTERS, dtype=np.uint32)


class Quantised(NamedTuple):
    descriptors: Descriptors
    words: Ints
    signatures: UnsignedInts


@kernel
def _sign(responses: Shorts, words: Ints, means: NDArray[np.int8]) -> UnsignedInts:
    signatures = np.empty(len(words), np.uint32)
    for feature in range(len(words)):
        mean = convert(load(means, words[feature] * FILTERS, FILTERS), np.int16)
        signatures[feature] = greater_lanes(load(responses, feature * FILTERS, FILTERS), mean)
    return signatures


@kernel
def _likely_responses(words: Ints, signatures: UnsignedInts, means: NDArray[np.int8], spread: int) -> Shorts:
    responses = np.empty((len(words), FILTERS), np.int16)
    for feature in range(len(words)):
        above = convert(splat(signatures[feature], FILTERS) >> load(_BIT_NUMBERS, 0, FILTERS) & 1, np.int16)
        mean = convert(load(means, words[feature] * FILTERS, FILTERS), np.int16)
        store(responses, feature * FILTERS, mean + above * (2 * spread) - spread)
    return responses


class Quantiser(NamedTuple):
    """Hamming embedding (Jégou et al.): a signature bit says on which side of its word's mean a response is."""

    tests: BinaryTests
    vocabulary: Vocabulary
    means: NDArray[np.int8]
    """(word, filter)."""
    spread: int
    """How far a response lies from its word's mean, on average."""

    def quantise(self, responses: Shorts) -> Quantised:
        descriptors = run_tests(responses, self.tests.weights)
        words = self.vocabulary.words(descriptors)
        return Quantised(descriptors, words, _sign(responses, words, self.means))

    def rebuild(self, words: Ints, signatures: UnsignedInts) -> Descriptors:
        """The likeliest descriptors: a signature bit informs every test that uses its filter."""
        return run_tests(_likely_responses(words, signatures, self.means, self.spread), self.tests.weights)

    def adopt(self, words: Ints, signatures: UnsignedInts, source: "Quantiser") -> Quantised:
        """Another model's features in this one's terms. Both learn their filters over the same boxes."""
        ours_from_theirs = np.linalg.lstsq(source.tests.filters, self.tests.filters, rcond=None)[0]
        responses = _likely_responses(words, signatures, source.means, source.spread) @ ours_from_theirs
        responses *= RESPONSE_NORM / (np.linalg.norm(responses, axis=1, keepdims=True) + 1e-9)
        return self.quantise(responses.round().astype(np.int16))
