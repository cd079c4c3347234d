"""TF-IDF over the tree's leaves, reranked by geometric consistency (Gui et al., equation 2)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waysight.arrays import Floats
from waysight.classic.bags import Bags, post_bags
from waysight.classic.ranking import best_of_each_place, merits_in_order
from waysight.query import Method, Query
from waysight.search import Candidates, Finding, Postings
from waysight.tree.codec import View, read_body, read_description
from waysight.tree.consistency import Constraint, consistency, neighbourhoods
from waysight.tree.evidence import Agreement, agreement

_RERANKED = 100
_VERIFIED_PLACES = 5


class Steered(NamedTuple):
    """A reference under one way of steering."""

    view: View
    neighbourhoods: Floats


Reference = tuple[Steered, ...]
"""Steered by each feature's own angle, then by gravity."""


class TreeIndex:
    def __init__(self, size: int, constraint: Constraint) -> None:
        self._size, self._constraint = size, constraint

    def read(self, features: memoryview) -> Reference:
        return tuple(
            Steered(view, neighbourhoods(view.poses, self._constraint.radius_scales))
            for view in read_description(features, self._size)
        )

    def post(self, references: Sequence[Reference]) -> Postings:
        own, upright = (post_bags([ways[way].view.words for ways in references]) for way in range(2))
        return own + upright

    def search(self, query: Query, candidates: Candidates) -> list[Finding]:
        asked, bags = read_body(query.body, self._size), Bags(candidates, _way(query))
        slots = np.flatnonzero(candidates.places >= 0)
        if not len(slots) or not len(asked.words):
            return []
        # ln(N / n) would be zero for every word of a lone photo, so N counts one photo more.
        weights = np.log((len(slots) + 1) / np.maximum(bags.holders(self._size), 1), dtype=np.float32)
        scores = bags.intersections(asked.words, weights)[slots]
        shortlist = np.argsort(-scores, kind="stable")[:_RERANKED]
        slots, scores = slots[shortlist], scores[shortlist]
        if query.method != Method.TREE:
            scores += self._consistencies(query, asked, candidates.fetch(slots.tolist()), weights)

        best = best_of_each_place(scores, candidates.places[slots])
        leaders = candidates.fetch(slots[best[:_VERIFIED_PLACES]].tolist())
        found = [agreement(asked, ways[_way(query)].view, _roll(query)) for ways in leaders]
        found += [Agreement(np.empty((0, 4), np.float32), 0.0)] * (len(best) - len(found))
        merits = merits_in_order(4 * np.log(scores[best] + 1e-6, dtype=float), found[0].evidence)
        return [
            Finding(int(slot), float(merit), evidence, evidence, len(pairs))
            for slot, merit, (pairs, evidence) in zip(slots[best], merits, found, strict=True)
        ]

    def resemblance(self, query: Query, other: Query) -> float:
        views = read_body(query.body, self._size), read_body(other.body, self._size)
        return agreement(*views, _roll(query) - _roll(other)).evidence

    def correspondences(self, query: Query, reference: Reference) -> Floats:
        return agreement(read_body(query.body, self._size), reference[_way(query)].view, _roll(query)).pairs

    def _consistencies(
        self, query: Query, asked: View, references: list[Reference], weights: Floats
    ) -> Floats:
        """S is added to a pair's raw TF-IDF weight, so it is divided by the same norm as that weight."""
        radius, angle_rad = self._constraint
        angle_rad = angle_rad if query.method == Method.GAGCC else math.pi
        around, norm = neighbourhoods(asked.poses, radius), weights[asked.words].sum()
        return np.array(
            [
                consistency(*asked, around, *view, theirs, angle_rad) / max(norm, weights[view.words].sum())
                for view, theirs in (ways[_way(query)] for ways in references)
            ],
            np.float32,
        )


def _way(query: Query) -> int:
    return int(query.method == Method.GAGCC)


def _roll(query: Query) -> float:
    return query.capture.roll_deg or 0.0
