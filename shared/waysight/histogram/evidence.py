"""Whether two histograms show the same thing. Average precision cannot say: some place always has the best.

Unrelated photos overlap widely, since foliage, print and window panes each bring a whole family of words.
Those families are learned as the main directions of the training histograms and taken out of both sides.
What is left agrees only by chance, or because the same corners were seen.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waysight.arrays import Doubles, Floats, Ints

_ENOUGH_WORDS = 60
"""A bag with fewer distinct words may be no more than a watermark or a time stamp."""
_NEEDED_CHANCES, _RIVAL_CHANCES = 3.6, 1.5
"""In standard deviations of the agreement of two random bags."""
_NEEDED_BESIDES = 0.04
"""Real photos agree a little however large the vocabulary is."""
_LEAST_LEFT = 1e-3
"""Of a bag's squared length. Less is rounding error."""


def root_histogram(words: Ints, size: int) -> Floats:
    """The root keeps a burst of one word from counting as many agreements."""
    return np.sqrt(np.bincount(words, minlength=size) / max(len(words), 1)).astype(np.float32)


class _Parts(NamedTuple):
    words: Ints
    roots: Floats
    themed: Floats
    """The roots' part along each theme."""
    scale: float
    """Gives what the themes leave a length of 1, or less if the bag is poor."""


def _parts(bag: Ints, themes: Floats) -> _Parts:
    words, counts = np.unique(bag, return_counts=True)
    roots = np.sqrt(counts / max(len(bag), 1), dtype=np.float32)
    themed = themes.take(words, axis=1) @ roots
    richness = min(len(words) / min(_ENOUGH_WORDS, themes.shape[1] / 2), 1)
    return _Parts(words, roots, themed, richness / math.sqrt(max(1 - float(themed @ themed), _LEAST_LEFT)))


def agreements_of(bag: Ints, others: Sequence[Ints], themes: Floats) -> Doubles:
    """The products of what the themes leave of each. Themes are orthonormal, so only filled words are read."""
    ours, roots = _parts(bag, themes), root_histogram(bag, themes.shape[1])
    return np.array(
        [
            float(roots[theirs.words] @ theirs.roots - ours.themed @ theirs.themed)
            * ours.scale
            * theirs.scale
            for theirs in (_parts(other, themes) for other in others)
        ]
    )


def weigh(agreements: Doubles, size: int) -> tuple[Doubles, Doubles]:
    """The evidence and likeness of the leading places, from their agreements with a query.

    A query that also agrees with another place beyond chance is of a common kind, such as print on white.
    That excess is taken off, which also keeps a larger catalogue from bringing more false matches.
    """
    chance = size**-0.5
    needed = _NEEDED_CHANCES * chance + _NEEDED_BESIDES
    rivals = np.where(np.eye(len(agreements)), 0, agreements).max(axis=1)
    evidence = agreements - np.maximum(rivals - _RIVAL_CHANCES * chance, 0)
    return np.maximum(evidence, 0) / needed, np.maximum(agreements, 0) / needed
