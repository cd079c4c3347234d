"""k-majority clustering of binary descriptors (Fornaciari et al., Algorithm 1)."""

import numpy as np

from waysight.arrays import Descriptors, Ints
from waysight.hamming import BITS, PARTS, nearest, to_blocks
from waysight.simd import convert, greater_lanes, kernel, load, splat, store

_BIT_NUMBERS = np.arange(16, dtype=np.uint16)


@kernel
def _vote(descriptors: Descriptors, clusters: Ints, centres: Descriptors) -> Ints:
    """Move each centre to its members' majority, bit by bit, and return how many members each has."""
    ones = np.zeros((len(centres), BITS), np.int32)
    members = np.zeros(len(centres), np.int32)
    for row in range(len(descriptors)):
        members[clusters[row]] += 1
        for part in range(PARTS):
            bits = splat(descriptors[row, part], 16) >> load(_BIT_NUMBERS, 0, 16) & 1
            at = clusters[row] * BITS + part * 16
            store(ones, at, load(ones, at, 16) + convert(bits, np.int32))
    for cluster in np.flatnonzero(members):
        for part in range(PARTS):
            centres[cluster, part] = greater_lanes(
                load(ones, cluster * BITS + part * 16, 16), members[cluster] // 2
            )
    return members


def k_majority(descriptors: Descriptors, count: int, rounds: int, random: np.random.Generator) -> Descriptors:
    """`count` centres, after `rounds` rounds or once they stop changing.

    The paper starts from random bits, which leaves most clusters empty. These start from random
    descriptors, and so does a cluster that empties.
    """
    if len(descriptors) <= count:
        return descriptors[np.arange(count) % len(descriptors)]
    centres = descriptors[random.choice(len(descriptors), count, replace=False)]
    for _ in range(rounds):
        before = centres.copy()
        empty = _vote(descriptors, nearest(descriptors, to_blocks(centres)), centres) == 0
        if np.array_equal(before, centres):
            break
        centres[empty] = descriptors[random.integers(len(descriptors), size=empty.sum())]
    return centres
