"""Choose the few references worth matching in full."""

from collections.abc import Mapping

import numpy as np

from waysight.arrays import Floats, Ints, Longs, Shorts
from waysight.search import Candidates
from waysight.signature.features import QueryFeatures, Reference
from waysight.signature.geometry import best_seed, columns, strongest
from waysight.signature.inverted_file import Hits
from waysight.simd import kernel

CHECKED = 40
VERIFIED = 10
_PER_PLACE = 3
"""So that a place with many photos leaves room for its rivals."""
_PRIOR_POWER = 0.15


@kernel
def _group_hits(hits: Hits, slots: Longs, slot_count: int, features: int) -> tuple[Ints, Ints]:
    """For each of `slots`, a row of its hits' positions, and how many there are."""
    rank_of = np.full(slot_count, -1, np.int32)
    for rank, slot in enumerate(slots):
        rank_of[slot] = rank
    rows, counts = np.empty((len(slots), features), np.int32), np.zeros(len(slots), np.int32)
    for hit, slot in enumerate(hits.slots):
        row = rank_of[slot]
        if row >= 0:
            rows[row, counts[row]] = hit
            counts[row] += 1
    return rows, counts


@kernel
def _agreement(hits: Hits, own: Ints, ours: Shorts, theirs: Shorts) -> float:
    """The votes that roughly agree on one view."""
    own = own[strongest(hits.votes[own], len(own))]
    left, right = columns(ours, hits.features[own]), columns(theirs, hits.partners[own])
    return float(best_seed(left, right, hits.votes[own])[1].sum())


def shortlist(
    query: QueryFeatures,
    votes: Floats,
    hits: Hits,
    candidates: Candidates,
    references: Mapping[int, Reference],
) -> list[int]:
    promise = votes * np.exp(_PRIOR_POWER * candidates.log_priors)
    slots = np.argpartition(-promise, min(CHECKED, len(promise) - 1))[:CHECKED]
    slots = np.sort(slots[promise[slots] > 0])
    rows, counts = _group_hits(hits, slots, len(votes), len(query.words))
    agreement = [
        _agreement(hits, row[:count], query.poses, references[slot].poses)
        for slot, row, count in zip(slots.tolist(), rows, counts, strict=True)
    ]
    merit = promise[slots] * agreement * np.exp(_PRIOR_POWER * candidates.log_priors[slots])
    chosen: list[int] = []
    places: list[int] = []
    for slot in slots[np.argsort(-merit, kind="stable")].tolist():
        if len(chosen) < VERIFIED and places.count(place := int(candidates.places[slot])) < _PER_PLACE:
            chosen.append(slot)
            places.append(place)
    return chosen
