"""From the papers' scores for references to the findings' order of places."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waysight.arrays import Doubles, Floats, Longs
from waysight.search import Finding
from waysight.simd import kernel

_CONTESTING_SHARE = 0.5
"""A convincing rival with this much of the leader's likeness may be another branch with the same sign."""


class Check(NamedTuple):
    """As in `Finding`."""

    evidence: float
    likeness: float
    inliers: int = 0


def highest_first(scores: Floats) -> Longs:
    """A stable `argsort`, several times faster: the bits of a float that is not negative sort as it does."""
    keys = -scores.view(np.int32).astype(np.int64) << 32 | np.arange(len(scores))
    order: Longs = np.sort(keys) & 0xFFFF_FFFF
    return order


@kernel
def _follow_ranking(order: Longs, places: Longs) -> tuple[Longs, Floats]:
    # Places' numbers are hashes, or small and distinct, so their low bits spread over an open table.
    mask = (2 << int(np.log2(len(order) + 1) + 1)) - 1
    entries, count = np.full(mask + 1, -1, np.int32), 0
    best, found, sums = np.empty(len(order), np.int64), np.zeros(len(order), np.int32), np.zeros(len(order))
    for rank, row in enumerate(order):
        at = places[row] & mask
        while entries[at] >= 0 and places[best[entries[at]]] != places[row]:
            at = at + 1 & mask
        if entries[at] < 0:
            entries[at], best[count], count = count, row, count + 1
        found[entries[at]] += 1
        sums[entries[at]] += found[entries[at]] / (rank + 1)
    return best[:count], (sums[:count] / found[:count]).astype(np.float32)


def rank_places(scores: Floats, places: Longs) -> tuple[Longs, Floats]:
    """Each place's best row, the highest first, and the ranking's average precision were that place right."""
    return _follow_ranking(highest_first(scores), places)


def findings_in_order(slots: Longs, log_scores: Doubles, checks: Sequence[Check]) -> list[Finding]:
    """The order stays the paper's, and `checks` are of its first few.

    The leader's evidence sets the merits' level, so that a result's score says something.
    """
    leader, *rivals = checks
    merits = log_scores - log_scores[0] + 4 * math.log(leader.evidence + 0.05)
    is_contested = any(rival.likeness >= max(1, _CONTESTING_SHARE * leader.likeness) for rival in rivals)
    padded = itertools.chain(checks, itertools.repeat(Check(0.0, 0.0)))
    return [
        Finding(slot, merit, *check, is_contested)
        for slot, merit, check in zip(slots.tolist(), merits.tolist(), padded, strict=False)
    ]
