"""Histogram intersection among the nearby references, and places by average precision (section IV-D)."""

from collections.abc import Sequence

import numpy as np

from waysight.arrays import Doubles, Floats, Ints, Longs
from waysight.classic.bags import Bags, post_bags
from waysight.classic.ranking import best_of_each_place, merits_in_order
from waysight.classic.stock_orb import MAX_FEATURES
from waysight.classic.word_code import WordCode
from waysight.errors import WaysightError
from waysight.histogram.evidence import peculiarity, weigh
from waysight.query import Query
from waysight.search import Candidates, Finding, Postings

_LISTED_PLACES = 100
_WEIGHED_PLACES = 8


def average_precisions(similarities: Floats, places: Longs) -> Doubles:
    """For each reference, the average precision that the ranking would have if its place were the right one."""
    order = np.argsort(-similarities, kind="stable")
    by_place = np.argsort(places[order], kind="stable")
    _, starts, photos = np.unique(places[order][by_place], return_index=True, return_counts=True)
    found_so_far = np.arange(len(places)) - np.repeat(starts, photos) + 1
    precisions = np.empty(len(places))
    precisions[order[by_place]] = np.repeat(
        np.add.reduceat(found_so_far / (by_place + 1), starts) / photos, photos
    )
    return precisions


class HistogramIndex:
    def __init__(self, code: WordCode, themes: Floats) -> None:
        self._code, self._themes = code, themes
        self._size = themes.shape[1]

    def read(self, features: memoryview) -> Ints:
        words = np.frombuffer(features, "<u2", len(features) // 2).astype(np.int32)
        if len(features) % 2 or len(words) > MAX_FEATURES or words.max(initial=0) >= self._size:
            raise WaysightError("this description is damaged; describe the photo again")
        return words

    def post(self, references: Sequence[Ints]) -> Postings:
        return post_bags(references)

    def search(self, query: Query, candidates: Candidates) -> list[Finding]:
        words = self._code.read(query.body)
        slots = np.flatnonzero(candidates.places >= 0)
        if not len(slots) or not len(words):
            return []
        places = candidates.places[slots]
        similarities = Bags(candidates).intersections(words, np.ones(self._size, np.float32))[slots]
        precisions = average_precisions(similarities, places)
        best = best_of_each_place(similarities, places)
        best = best[np.argsort(-precisions[best], kind="stable")[:_LISTED_PLACES]]

        evidence, likeness = np.zeros((2, len(best)))
        leaders = candidates.fetch(slots[best[:_WEIGHED_PLACES]].tolist())
        evidence[:_WEIGHED_PLACES], likeness[:_WEIGHED_PLACES] = self._weigh(words, leaders)
        merits = merits_in_order(np.log(precisions[best]), evidence[0])
        return [
            Finding(int(slots[row]), float(merits[rank]), float(evidence[rank]), float(likeness[rank]), 0)
            for rank, row in enumerate(best)
        ]

    def resemblance(self, query: Query, other: Query) -> float:
        return float(self._weigh(self._code.read(query.body), [self._code.read(other.body)])[1][0])

    def correspondences(self, query: Query, reference: Ints) -> Floats:
        """None: a histogram does not say where its features are."""
        return np.empty((0, 4), np.float32)

    def _weigh(self, words: Ints, others: list[Ints]) -> tuple[Doubles, Doubles]:
        asked = peculiarity(words, self._themes)
        return weigh(np.array([asked @ peculiarity(bag, self._themes) for bag in others], float), self._size)
