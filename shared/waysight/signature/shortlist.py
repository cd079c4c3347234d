"""Choose the few references worth matching in full."""

import numpy as np

from waysight.arrays import Floats, Ints, Longs, Shorts, UnsignedInts
from waysight.search import MAX_SHARD_REFERENCES, Candidates
from waysight.signature.features import QueryFeatures
from waysight.signature.geometry import best_seed, columns, strongest
from waysight.signature.inverted_file import Hits, put_pose, row_of
from waysight.simd import kernel

CHECKED = 40
VERIFIED = 10
_PER_PLACE = 3
"""So that a place with many photos leaves room for its rivals."""
_PRIOR_POWER = 0.15


@kernel
def _agreements(features: Ints, labels: UnsignedInts, votes: Floats, rows: Longs, ours: Shorts) -> Floats:
    """For each of a shard's `rows`, the votes that roughly agree on one view."""
    rank_of = np.full(MAX_SHARD_REFERENCES, -1, np.int32)
    for rank, row in enumerate(rows):
        rank_of[row] = rank
    grouped, counts = np.empty((len(rows), ours.shape[1]), np.int32), np.zeros(len(rows), np.int32)
    for hit, label in enumerate(labels):
        rank = rank_of[row_of(label)]
        if rank >= 0:
            grouped[rank, counts[rank]] = hit
            counts[rank] += 1
    agreements = np.empty(len(rows), np.float32)
    for rank in range(len(rows)):
        own = grouped[rank, : counts[rank]]
        own = own[strongest(votes[own], len(own))]
        theirs = np.empty((len(ours), len(own)), np.int16)
        for column, hit in enumerate(own):
            put_pose(theirs, column, labels[hit])
        agreements[rank] = best_seed(columns(ours, features[own]), theirs, votes[own])[1].sum()
    return agreements


def shortlist(query: QueryFeatures, votes: Floats, hits: list[Hits], candidates: Candidates) -> list[int]:
    slots = np.flatnonzero(votes)
    promise = votes[slots] * np.exp(_PRIOR_POWER * candidates.log_priors[slots])
    if len(slots) > CHECKED:
        checked = np.flatnonzero(promise >= np.partition(promise, -CHECKED)[-CHECKED])
        checked = np.sort(checked[np.argsort(-promise[checked], kind="stable")[: 2 * CHECKED]])  # ties
        slots, promise = slots[checked], promise[checked]
    merit = promise * np.exp(_PRIOR_POWER * candidates.log_priors[slots])
    bounds = [*np.searchsorted(slots, [first for first, _ in candidates.shards]).tolist(), len(slots)]
    for (first, _), found, start, end in zip(candidates.shards, hits, bounds, bounds[1:], strict=False):
        if start < end:
            merit[start:end] *= _agreements(*found, slots[start:end] - first, query.poses)

    chosen: list[int] = []
    places: list[int] = []
    order = slots[np.argsort(-merit, kind="stable")]
    for slot, place in zip(order.tolist(), candidates.places[order].tolist(), strict=True):
        if len(chosen) < VERIFIED and places.count(place) < _PER_PLACE:
            chosen.append(slot)
            places.append(place)
    return chosen
