"""TF-IDF over the tree's leaves, reranked by geometric consistency (Gui et al., equation 2)."""

import math

import numpy as np

from waysight.arrays import Floats, Longs
from waysight.classic.bags import Bags
from waysight.classic.ranking import best_of_each_place, merits_in_order
from waysight.query import Method, Query
from waysight.search import Candidates, Finding
from waysight.tree.codec import View, read_body, read_description
from waysight.tree.consistency import Constraint, consistency, neighbourhoods
from waysight.tree.evidence import Agreement, agreement

_RERANKED = 100
_VERIFIED_PLACES = 5


class _Shelf:
    """The references under one way of steering."""

    def __init__(self, size: int) -> None:
        self.views: dict[int, View] = {}
        self.neighbourhoods: dict[int, Floats] = {}
        self.bags = Bags(size)
        self.weights = np.ones(size, np.float32)

    def weigh_words(self) -> None:
        """ln(N / n) would be zero for every word of a lone photo, so N counts one photo more."""
        self.weights = np.log((self.bags.count + 1) / np.maximum(self.bags.holders, 1), dtype=np.float32)


class TreeIndex:
    def __init__(self, size: int, constraint: Constraint) -> None:
        self._size, self._constraint = size, constraint
        self._shelves = self._own, self._upright = _Shelf(self._size), _Shelf(self._size)
        self._changed = False

    def add(self, slot: int, features: bytes) -> None:
        for shelf, view in zip(self._shelves, read_description(features, self._size), strict=True):
            shelf.views[slot] = view
            shelf.neighbourhoods[slot] = neighbourhoods(view.poses, self._constraint.radius_scales)
            shelf.bags.add(slot, view.words)
        self._changed = True

    def remove(self, slot: int) -> None:
        for shelf in self._shelves:
            del shelf.views[slot], shelf.neighbourhoods[slot]
            shelf.bags.remove(slot)
        self._changed = True

    def prepare(self) -> None:
        if self._changed:
            for shelf in self._shelves:
                shelf.weigh_words()
        self._changed = False

    def search(self, query: Query, candidates: Candidates) -> list[Finding]:
        asked, shelf = read_body(query.body, self._size), self._shelf(query)
        slots = np.flatnonzero(candidates.places >= 0)
        if not len(slots) or not len(asked.words):
            return []
        scores = shelf.bags.intersections(asked.words, slots, shelf.weights)
        shortlist = np.argsort(-scores, kind="stable")[:_RERANKED]
        slots, scores = slots[shortlist], scores[shortlist]
        if query.method != Method.TREE:
            scores += self._consistencies(query, asked, slots)

        best = best_of_each_place(scores, candidates.places[slots])
        found = [agreement(asked, shelf.views[slot], _roll(query)) for slot in slots[best[:_VERIFIED_PLACES]]]
        found += [Agreement(np.empty((0, 4), np.float32), 0.0)] * (len(best) - len(found))
        merits = merits_in_order(4 * np.log(scores[best] + 1e-6, dtype=float), found[0].evidence)
        return [
            Finding(int(slot), float(merit), evidence, evidence, len(pairs))
            for slot, merit, (pairs, evidence) in zip(slots[best], merits, found, strict=True)
        ]

    def resemblance(self, query: Query, other: Query) -> float:
        views = read_body(query.body, self._size), read_body(other.body, self._size)
        return agreement(*views, _roll(query) - _roll(other)).evidence

    def correspondences(self, query: Query, slot: int) -> Floats:
        return agreement(
            read_body(query.body, self._size), self._shelf(query).views[slot], _roll(query)
        ).pairs

    def _shelf(self, query: Query) -> _Shelf:
        return self._upright if query.method == Method.GAGCC else self._own

    def _consistencies(self, query: Query, asked: View, slots: Longs) -> Floats:
        """S is added to a pair's raw TF-IDF weight, so it is divided by the same norm as that weight."""
        shelf, (radius, angle_rad) = self._shelf(query), self._constraint
        angle_rad = angle_rad if query.method == Method.GAGCC else math.pi
        around, norm = neighbourhoods(asked.poses, radius), shelf.weights[asked.words].sum()
        return np.array(
            [
                consistency(*asked, around, *shelf.views[slot], shelf.neighbourhoods[slot], angle_rad)
                / max(norm, shelf.weights[shelf.views[slot].words].sum())
                for slot in slots.tolist()
            ],
            np.float32,
        )


def _roll(query: Query) -> float:
    return query.capture.roll_deg or 0.0
