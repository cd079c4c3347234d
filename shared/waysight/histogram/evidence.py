"""Whether two histograms show the same thing. Average precision cannot say: some place always has the best.

Unrelated photos overlap widely, since foliage, print and window panes each bring a whole family of words.
Those families are learned as the main directions of the training histograms and taken out of both sides.
What is left agrees only by chance, or because the same corners were seen.
"""

from collections.abc import Sequence

import numpy as np

from waysight.arrays import Floats, Ints

MAX_THEMES = 32
_SAMPLED_PHOTOS = 1000
_ENOUGH_WORDS = 60
"""A bag with fewer distinct words may be no more than a watermark or a time stamp."""


def _root_histogram(words: Ints, size: int) -> Floats:
    """The root keeps a burst of one word from counting as many agreements."""
    return np.sqrt(np.bincount(words, minlength=size) / max(len(words), 1)).astype(np.float32)


def learn_themes(bags: Sequence[Ints], size: int) -> Floats:
    """(theme, word): orthonormal directions. They are few beside the photos, so that none is one photo's own."""
    sample = [bag for bag in bags if len(bag)]
    rows = np.array([_root_histogram(bag, size) for bag in sample[:: -(-len(sample) // _SAMPLED_PHOTOS)]])
    count = min(MAX_THEMES, size // 16, len(rows) // 16)
    if not count:
        return np.full((1, size), size**-0.5, np.float32)
    return np.linalg.svd(rows, full_matrices=False)[2][:count].astype(np.float32)


def peculiarity(words: Ints, themes: Floats) -> Floats:
    """What the themes leave of a bag. Its length is 1, or less if the bag is poor."""
    roots = _root_histogram(words, themes.shape[1])
    rest: Floats = roots - themes @ roots @ themes
    richness = min(np.count_nonzero(roots) / min(_ENOUGH_WORDS, len(roots) / 2), 1)
    return rest * np.float32(richness / max(float(np.linalg.norm(rest)), 1e-6))


def needed_agreement(size: int) -> float:
    """The product of two peculiarities that makes a match. Chance agreement falls as the root of the size."""
    return min(0.15 + 4.5 * float(size**-0.5), 0.97)
