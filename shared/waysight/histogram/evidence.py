"""Whether two histograms show the same thing. Average precision cannot say: some place always has the best.

Unrelated photos overlap widely, since foliage, print and window panes each bring a whole family of words.
Those families are learned as the main directions of the training histograms and taken out of both sides.
What is left agrees only by chance, or because the same corners were seen.
"""

import numpy as np

from waysight.arrays import Doubles, Floats, Ints

_ENOUGH_WORDS = 60
"""A bag with fewer distinct words may be no more than a watermark or a time stamp."""
_NEEDED_CHANCES, _RIVAL_CHANCES = 3.6, 1.5
"""In standard deviations of the agreement of two random bags."""
_NEEDED_BESIDES = 0.04
"""Real photos agree a little however large the vocabulary is."""


def root_histogram(words: Ints, size: int) -> Floats:
    """The root keeps a burst of one word from counting as many agreements."""
    return np.sqrt(np.bincount(words, minlength=size) / max(len(words), 1)).astype(np.float32)


def peculiarity(words: Ints, themes: Floats) -> Floats:
    """What the themes leave of a bag. Its length is 1, or less if the bag is poor."""
    roots = root_histogram(words, themes.shape[1])
    rest: Floats = roots - themes @ roots @ themes
    richness = min(np.count_nonzero(roots) / min(_ENOUGH_WORDS, len(roots) / 2), 1)
    return rest * np.float32(richness / max(float(np.linalg.norm(rest)), 1e-6))


def weigh(agreements: Doubles, size: int) -> tuple[Doubles, Doubles]:
    """The evidence and likeness of the leading places, from the products of their peculiarities with a query's.

    A query that also agrees with another place beyond chance is of a common kind, such as print on white.
    That excess is taken off, which also keeps a larger catalogue from bringing more false matches.
    """
    chance = size**-0.5
    needed = _NEEDED_CHANCES * chance + _NEEDED_BESIDES
    rivals = np.where(np.eye(len(agreements)), 0, agreements).max(axis=1)
    evidence = agreements - np.maximum(rivals - _RIVAL_CHANCES * chance, 0)
    return np.maximum(evidence, 0) / needed, np.maximum(agreements, 0) / needed
