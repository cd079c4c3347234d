"""Turn verified pairs into each place's evidence and merit."""

import numpy as np

from waysight.arrays import Floats
from waysight.search import Candidates, Finding


def needed_evidence(candidates: int) -> float:
    return 9.5


def weigh(slots: list[int], pairs: Floats, votes: Floats, candidates: Candidates) -> list[Finding]:
    """`pairs` is (slot, query feature)."""
    found: dict[int, Finding] = {}
    for slot, row in zip(slots, pairs, strict=True):
        evidence = float(row.sum()) / needed_evidence(candidates.count)
        merit = 4 * float(np.log(evidence + 0.05)) + float(candidates.log_priors[slot])
        place = int(candidates.places[slot])
        if place not in found or merit > found[place].merit:
            found[place] = Finding(slot, merit, evidence, evidence, int(np.count_nonzero(row)))
    return list(found.values())
