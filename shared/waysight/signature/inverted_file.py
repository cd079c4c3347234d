"""Which references hold each word, and the votes that a query's features give them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from waysight.arrays import Floats, Ints, UnsignedInts, UnsignedShorts
from waysight.hamming import BLOCK, popcount
from waysight.signature.features import QueryFeatures, Reference
from waysight.simd import greater_lanes, kernel, load, lowest_lane, splat, store

_FARTHEST = 11
"""Signatures that differ in more bits get no vote."""
_VOTES = np.exp(-((np.arange(_FARTHEST + 1) / 7) ** 2)).astype(np.float32)
_FEATURE_BITS = 12
_LONE_VOTE_DAMPING = 0.05


class Segment(NamedTuple):
    """The postings of some references, grouped by word. It never changes once built."""

    slots: Ints
    starts: Ints
    signatures: UnsignedShorts
    """(2, postings): the low halves, then the high."""
    owners: UnsignedInts
    """The reference's position in `slots`, above the feature's position in the reference."""


class Hits(NamedTuple):
    """Each query feature's best posting in each reference."""

    features: Ints
    slots: Ints
    partners: Ints
    votes: Floats


@kernel
def _post(words: UnsignedShorts, signatures: UnsignedInts, owner: int, ends: Ints, segment: Segment) -> None:
    for feature in range(len(words)):
        at = ends[words[feature]]
        ends[words[feature]] += 1
        segment.signatures[0, at], segment.signatures[1, at] = signatures[feature], signatures[feature] >> 16
        segment.owners[at] = owner << _FEATURE_BITS | feature


def build_segment(references: Mapping[int, Reference], words: int) -> Segment:
    counts = np.bincount(
        np.concatenate([reference.words for reference in references.values()]), minlength=words
    )
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    segment = Segment(
        slots=np.array(list(references), np.int32),
        starts=starts,
        signatures=np.zeros((2, starts[-1] + BLOCK), np.uint16),
        owners=np.empty(starts[-1], np.uint32),
    )
    ends = starts.copy()
    for owner, reference in enumerate(references.values()):
        _post(reference.words, reference.signatures, owner, ends, segment)
    return segment


@kernel
def _scan(segment: Segment, words: Ints, signatures: UnsignedInts, places: Ints) -> Hits:
    most = (segment.starts[words + 1] - segment.starts[words]).sum()
    hits = Hits(
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.float32),
    )
    distances = np.empty(BLOCK, np.uint16)
    high_plane = segment.signatures.shape[1]
    count = 0
    for feature in range(len(words)):
        end = segment.starts[words[feature] + 1]
        last_slot = -1
        for first in range(segment.starts[words[feature]], end, BLOCK):
            low = popcount(load(segment.signatures, first, BLOCK) ^ signatures[feature])
            both = low + popcount(
                load(segment.signatures, high_plane + first, BLOCK) ^ signatures[feature] >> 16
            )
            store(distances, 0, both)
            close = (
                greater_lanes(splat(np.uint16(_FARTHEST + 1), BLOCK), both)
                & (1 << min(end - first, BLOCK)) - 1
            )
            while close:
                lane = lowest_lane(close)
                close &= close - 1
                owner = segment.owners[first + lane]
                slot, vote = segment.slots[owner >> _FEATURE_BITS], _VOTES[distances[lane]]
                # A reference's postings lie together, so a repeat can only be of the last hit.
                if places[slot] < 0 or (slot == last_slot and vote <= hits.votes[count - 1]):
                    continue
                count += slot != last_slot
                last_slot = slot
                hits.features[count - 1], hits.slots[count - 1] = feature, slot
                hits.partners[count - 1], hits.votes[count - 1] = owner & (1 << _FEATURE_BITS) - 1, vote
    return Hits(hits.features[:count], hits.slots[:count], hits.partners[:count], hits.votes[:count])


@kernel
def _tally(hits: Hits, features: int, slots: int) -> Floats:
    totals = np.full(features, _LONE_VOTE_DAMPING, np.float32)
    for hit in range(len(hits.votes)):
        totals[hits.features[hit]] += hits.votes[hit]
    shares = 1 / np.sqrt(totals)
    scores = np.zeros(slots, np.float32)
    for hit in range(len(hits.votes)):
        hits.votes[hit] *= shares[hits.features[hit]]
        scores[hits.slots[hit]] += hits.votes[hit]
    return scores


def vote(segments: Sequence[Segment], query: QueryFeatures, places: Ints) -> tuple[Floats, Hits]:
    """Each slot's score. A feature's votes are divided by the root of their sum, so common texture counts little."""
    found = [_scan(segment, query.words, query.signatures, places) for segment in segments]
    hits = found[0] if len(found) == 1 else Hits(*map(np.concatenate, zip(*found, strict=True)))
    return _tally(hits, len(query.words), len(places)), hits
