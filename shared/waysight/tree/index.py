"""TF-IDF over the tree's nodes, reranked by geometric consistency (Gui et al., equation 2)."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from waysight.arrays import Floats, Ints
from waysight.classic.bags import Overlap, post_bags
from waysight.classic.ranking import Check, findings_in_order, highest_first, rank_places
from waysight.query import Method, Query
from waysight.search import Candidates, Finding, Postings
from waysight.tree.codec import View, read_body, read_description
from waysight.tree.consistency import Constraint, consistency, neighbourhoods
from waysight.tree.evidence import agreement

_RERANKED = 100
_VERIFIED_PLACES = 5


class Steered:
    """A picture under one way of steering."""

    def __init__(self, view: View, constraint: Constraint) -> None:
        self.view, self._constraint = view, constraint

    @cached_property
    def neighbourhoods(self) -> Floats:
        """Only a reference that is reranked needs them."""
        return neighbourhoods(self.view.poses, self._constraint.radius_scales)


Reference = tuple[Steered, ...]
"""Steered by each feature's own angle, then by gravity."""


class TreeIndex:
    def __init__(self, branching: Sequence[int], constraint: Constraint) -> None:
        self._size, self._constraint = math.prod(branching), constraint
        # The root's children are left out: every photo reaches them all.
        widths = np.cumprod(branching)[min(1, len(branching) - 1) :, None]
        self._first_nodes, self._leaves_per_node = widths.cumsum(axis=0) - widths, self._size // widths

    def read(self, features: memoryview) -> Reference:
        return tuple(Steered(view, self._constraint) for view in read_description(features, self._size))

    def post(self, references: Sequence[Reference]) -> Postings:
        own, upright = (post_bags([self._nodes(ways[way].view) for ways in references]) for way in range(2))
        return own + upright

    def search(self, query: Query, candidates: Candidates) -> list[Finding]:
        asked = read_body(query.body, self._size)
        slots = np.flatnonzero(candidates.places >= 0)
        if not len(slots) or not len(asked.words):
            return []
        overlap = Overlap(self._nodes(asked), candidates, _way(query))
        # ln(N / n) would be zero for every node of a lone photo, so N counts one photo more.
        weights = np.log((len(slots) + 1) / np.maximum(overlap.holders(), 1), dtype=np.float32)
        scores = overlap.intersections(weights)[slots]
        shortlist = highest_first(scores)[:_RERANKED]
        slots, scores = slots[shortlist], scores[shortlist]
        if query.method != Method.TREE:
            scores += self._consistencies(query, asked, candidates.fetch(slots.tolist()))

        best, _ = rank_places(scores, candidates.places[slots])
        leaders = candidates.fetch(slots[best[:_VERIFIED_PLACES]].tolist())
        found = [agreement(asked, ways[_way(query)].view, _roll(query)) for ways in leaders]
        checks = [Check(evidence, evidence, len(pairs)) for pairs, evidence in found]
        return findings_in_order(slots[best], 4 * np.log(scores[best] + 1e-6, dtype=float), checks)

    def resemblance(self, query: Query, other: Query) -> float:
        views = read_body(query.body, self._size), read_body(other.body, self._size)
        return agreement(*views, _roll(query) - _roll(other)).evidence

    def correspondences(self, query: Query, reference: Reference) -> Floats:
        return agreement(read_body(query.body, self._size), reference[_way(query)].view, _roll(query)).pairs

    def _nodes(self, view: View) -> Ints:
        """Every node on each feature's path, so that two features that part near the leaves still count."""
        nodes: Ints = (self._first_nodes + view.words // self._leaves_per_node).astype(np.int32).ravel()
        return nodes

    def _consistencies(self, query: Query, asked: View, references: list[Reference]) -> Floats:
        """Equation 2 adds S to a pair's IDF, so it is divided as that is: by the larger bag's size."""
        radius, angle_rad = self._constraint
        angle_rad = angle_rad if query.method == Method.GAGCC else math.pi
        around, levels = neighbourhoods(asked.poses, radius), len(self._first_nodes)
        return np.array(
            [
                consistency(*asked, around, *theirs.view, theirs.neighbourhoods, angle_rad)
                / (levels * max(len(asked.words), len(theirs.view.words)))
                for theirs in (ways[_way(query)] for ways in references)
            ],
            np.float32,
        )


def _way(query: Query) -> int:
    return int(query.method == Method.GAGCC)


def _roll(query: Query) -> float:
    return query.capture.roll_deg or 0.0
