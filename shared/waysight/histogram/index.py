"""Histogram intersection among the nearby references, and places by average precision (section IV-D)."""

from collections.abc import Sequence

import numpy as np

from waysight.arrays import Floats, Ints
from waysight.classic.bags import Overlap, post_bags
from waysight.classic.ranking import Check, findings_in_order, highest_first, rank_places
from waysight.classic.stock_orb import MAX_FEATURES
from waysight.classic.word_code import WordCode
from waysight.errors import DescriptionError
from waysight.histogram.evidence import agreements_of, weigh
from waysight.query import Query
from waysight.search import Candidates, Finding, Postings

_LISTED_PLACES = 100
_WEIGHED_PLACES = 8


class HistogramIndex:
    def __init__(self, code: WordCode, themes: Floats) -> None:
        self._code, self._themes = code, themes
        self._size = themes.shape[1]

    def read(self, features: memoryview) -> Ints:
        words = np.frombuffer(features, "<u2", len(features) // 2).astype(np.int32)
        if len(features) % 2 or len(words) > MAX_FEATURES or words.max(initial=0) >= self._size:
            raise DescriptionError
        return words

    def post(self, references: Sequence[Ints]) -> Postings:
        return post_bags(references)

    def search(self, query: Query, candidates: Candidates) -> list[Finding]:
        words = self._code.read(query.body)
        slots = np.flatnonzero(candidates.places >= 0)
        if not len(slots) or not len(words):
            return []
        similarities = Overlap(words, candidates).intersections()[slots]
        rows, precisions = rank_places(similarities, candidates.places[slots])
        listed = highest_first(precisions)[:_LISTED_PLACES]
        best = slots[rows[listed]]
        checks = self._check(words, candidates.fetch(best[:_WEIGHED_PLACES].tolist()))
        return findings_in_order(best, np.log(precisions[listed], dtype=float), checks)

    def resemblance(self, query: Query, other: Query) -> float:
        return self._check(self._code.read(query.body), [self._code.read(other.body)])[0].likeness

    def correspondences(self, query: Query, reference: Ints) -> Floats:
        """None: a histogram does not say where its features are."""
        return np.empty((0, 4), np.float32)

    def _check(self, words: Ints, others: list[Ints]) -> list[Check]:
        agreements = agreements_of(words, others, self._themes)
        return [Check(*pair) for pair in np.transpose(weigh(agreements, self._size)).tolist()]
