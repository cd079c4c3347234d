"""Which references hold each word, and the votes that a query's features give them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waysight.arrays import Floats, Ints, Longs, Shorts, UnsignedInts, UnsignedShorts
from waysight.frames import WORKING_SIDE
from waysight.hamming import BLOCK, popcount
from waysight.orb.patches import FULL_TURN
from waysight.search import Candidates, Postings
from waysight.signature.features import ANGLE, SCALE, QueryFeatures, Reference, X, Y
from waysight.simd import greater_lanes, inline, kernel, load, lowest_lane, prefetch, splat, store

_FARTHEST = 11
"""Signatures that differ in more bits get no vote."""
_VOTES = np.exp(-((np.arange(_FARTHEST + 1) / 7) ** 2)).astype(np.float32)
_LONE_VOTE_DAMPING = 0.05
_MOST_PAIRINGS = 100_000_000
"""Of a query feature with a candidate. Past it only some features vote, which bounds a search's time."""
_FEWEST_VOTERS = 32
_LOOKAHEAD = 6

# A posting's label: the reference's row in its shard, then its feature's x, y, level and angle.
_ROW_SHIFT, _X_SHIFT, _Y_SHIFT, _LEVEL_SHIFT = 23, 16, 9, 5
_STEP_PX, _STEP_ANGLE = WORKING_SIDE // 128, FULL_TURN // 32


class Hits(NamedTuple):
    """Each query feature's best posting in each reference of one shard."""

    features: Ints
    labels: UnsignedInts
    votes: Floats


@inline
def row_of(label: int) -> int:
    return label >> _ROW_SHIFT


@inline
def put_pose(poses: Shorts, column: int, label: int) -> None:
    """The label holds enough of a pose to check rough geometry with no description at hand."""
    poses[X, column] = (label >> _X_SHIFT & 127) * _STEP_PX + (_STEP_PX - WORKING_SIDE) // 2
    poses[Y, column] = (label >> _Y_SHIFT & 127) * _STEP_PX + (_STEP_PX - WORKING_SIDE) // 2
    poses[SCALE, column], poses[ANGLE, column] = label >> _LEVEL_SHIFT & 15, (label & 31) * _STEP_ANGLE


@kernel
def _post(
    reference: Reference, row: int, ends: Ints, signatures: UnsignedShorts, labels: UnsignedInts
) -> None:
    for feature, word in enumerate(reference.words):
        at, signature, poses = ends[word], reference.signatures[feature], reference.poses
        ends[word] += 1
        signatures[0, at], signatures[1, at] = signature, signature >> 16
        labels[at] = (
            row << _ROW_SHIFT
            | min(max(poses[X, feature] + WORKING_SIDE // 2, 0) // _STEP_PX, 127) << _X_SHIFT
            | min(max(poses[Y, feature] + WORKING_SIDE // 2, 0) // _STEP_PX, 127) << _Y_SHIFT
            | (poses[SCALE, feature] & 15) << _LEVEL_SHIFT
            | (poses[ANGLE, feature] + _STEP_ANGLE // 2) // _STEP_ANGLE & 31
        )


def build_postings(references: Sequence[Reference], words: int) -> Postings:
    """Where each word's postings start; their signatures' low halves, then the high; their labels."""
    counts = np.bincount(np.concatenate([reference.words for reference in references]), minlength=words)
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    signatures, labels = np.zeros((2, starts[-1] + BLOCK), np.uint16), np.empty(starts[-1], np.uint32)
    ends = starts.copy()
    for row, reference in enumerate(references):
        _post(reference, row, ends, signatures, labels)
    return starts, signatures, labels


@kernel
def _scan(
    starts: Ints,
    stored: UnsignedShorts,
    labels: UnsignedInts,
    places: Longs,
    words: Ints,
    signatures: UnsignedInts,
    step: int,
    totals: Floats,
) -> tuple[Ints, UnsignedInts, Floats]:
    most = 0
    for feature in range(0, len(words), step):
        most += starts[words[feature] + 1] - starts[words[feature]]
    # Finding the close postings first, with no branch on what they hold, lets their reads overlap.
    close_features, close_postings = np.empty(most, np.int32), np.empty(most, np.int32)
    close_distances, distances = np.empty(most, np.uint16), np.empty(BLOCK, np.uint16)
    high_plane, found = stored.shape[1], 0
    for feature in range(0, len(words), step):
        if feature + _LOOKAHEAD * step < len(words):
            ahead = starts[words[feature + _LOOKAHEAD * step]]
            for line in range(3):
                prefetch(stored, ahead + line * BLOCK)
                prefetch(stored, high_plane + ahead + line * BLOCK)
        end, signature = starts[words[feature] + 1], signatures[feature]
        for first in range(starts[words[feature]], end, BLOCK):
            low = popcount(load(stored, first, BLOCK) ^ signature)
            both = low + popcount(load(stored, high_plane + first, BLOCK) ^ signature >> 16)
            store(distances, 0, both)
            close = greater_lanes(splat(np.uint16(_FARTHEST + 1), BLOCK), both)
            close &= (1 << min(end - first, BLOCK)) - 1
            while close:
                lane = lowest_lane(close)
                close &= close - 1
                prefetch(labels, first + lane)
                close_features[found], close_postings[found] = feature, first + lane
                close_distances[found] = distances[lane]
                found += 1

    features, hit_labels, votes = (
        np.empty(found, np.int32),
        np.empty(found, np.uint32),
        np.empty(found, np.float32),
    )
    count = 0
    for index in range(found):
        feature, label = close_features[index], labels[close_postings[index]]
        vote = _VOTES[close_distances[index]]
        if places[row_of(label)] < 0:
            continue
        # A reference's postings lie together, so a repeat can only be of the last hit.
        if not (count and features[count - 1] == feature and row_of(hit_labels[count - 1]) == row_of(label)):
            count += 1
        elif vote <= votes[count - 1]:
            continue
        features[count - 1], hit_labels[count - 1], votes[count - 1] = feature, label, vote
    for hit in range(count):
        totals[features[hit]] += votes[hit]
    return features[:count], hit_labels[:count], votes[:count]


@kernel
def _tally(features: Ints, labels: UnsignedInts, votes: Floats, shares: Floats, scores: Floats) -> None:
    for hit in range(len(votes)):
        votes[hit] *= shares[features[hit]]
        scores[row_of(labels[hit])] += votes[hit]


def vote(query: QueryFeatures, candidates: Candidates) -> tuple[Floats, list[Hits]]:
    """Each slot's score. A feature's votes are divided by the root of their sum, so common texture counts little."""
    count, places = len(query.words), candidates.places
    step = max(1, min(-(-count * candidates.total // _MOST_PAIRINGS), count // _FEWEST_VOTERS))
    totals, scores = np.full(count, _LONE_VOTE_DAMPING, np.float32), np.zeros(len(places), np.float32)
    hits = [
        Hits(*_scan(starts, stored, labels, places[first:], query.words, query.signatures, step, totals))
        for first, (starts, stored, labels) in candidates.shards
    ]
    shares = np.reciprocal(np.sqrt(totals))
    for (first, _), found in zip(candidates.shards, hits, strict=True):
        _tally(*found, shares, scores[first:])
    return scores, hits
