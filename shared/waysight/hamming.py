"""Hamming distances between one descriptor and many, which are stored lane by lane."""

import numpy as np

from waysight.arrays import Descriptors, Ints, UnsignedShorts
from waysight.simd import Vector, convert, inline, kernel, lane_of, least, load, splat, where_greater

BITS = 256
PARTS = BITS // 16
BLOCK = 32
"""Descriptors compared at once."""


@inline
def popcount(parts: Vector) -> Vector:
    """The parallel bit count of 16-bit lanes. LLVM knows this form, and emits `cnt` or `vpopcnt` for it."""
    pairs = parts - (parts >> 1 & 0x5555)
    nibbles = (pairs & 0x3333) + (pairs >> 2 & 0x3333)
    octets = (nibbles + (nibbles >> 4)) & 0x0F0F
    return (octets * 0x0101) >> 8


def to_blocks(descriptors: Descriptors, group: int | None = None) -> UnsignedShorts:
    """Lay descriptors out as (block, part, lane). Each `group` starts a block and repeats its last to fill one."""
    group = group or max(len(descriptors), 1)
    filled = np.minimum(np.arange(-(-group // BLOCK) * BLOCK), group - 1)
    groups = descriptors.reshape(-1, group, PARTS).take(filled, axis=1)
    return np.ascontiguousarray(groups.reshape(-1, BLOCK, PARTS).transpose(0, 2, 1))


@inline
def held(descriptors: Descriptors, row: int) -> Vector:
    """One descriptor as a value, which stays in registers whatever a loop stores."""
    return load(descriptors, row * PARTS, PARTS)


@inline
def _quarter(descriptor: Vector, blocks: UnsignedShorts, block: int, first: int) -> Vector:
    total = splat(np.uint16(0), BLOCK)
    for step in range(PARTS // 4):
        part = first + step
        total += popcount(load(blocks, (block * PARTS + part) * BLOCK, BLOCK) ^ lane_of(descriptor, part))
    return total


@inline
def block_distances(descriptor: Vector, blocks: UnsignedShorts, block: int) -> Vector:
    """In quarters, because for NEON LLVM will not unroll one loop over all the parts."""
    lower = _quarter(descriptor, blocks, block, 0) + _quarter(descriptor, blocks, block, 4)
    return lower + _quarter(descriptor, blocks, block, 8) + _quarter(descriptor, blocks, block, 12)


_LANE_NUMBERS = np.arange(BLOCK, dtype=np.uint32)


@inline
def nearest_in_blocks(
    descriptors: Descriptors, row: int, blocks: UnsignedShorts, first: int, end: int
) -> int:
    """The nearest of those stored in blocks `first` to `end`, counted from `first`. The earliest wins a tie."""
    descriptor, best = held(descriptors, row), splat(np.uint16(BITS + 1), BLOCK)
    best_block = splat(np.uint16(0), BLOCK)
    for block in range(first, end):
        distances = block_distances(descriptor, blocks, block)
        best_block = where_greater(best, distances, block - first, best_block)
        best = min(best, distances)
    keys = (
        convert(best, np.uint32) << 22
        | convert(best_block, np.uint32) * BLOCK
        | load(_LANE_NUMBERS, 0, BLOCK)
    )
    return least(keys) & (1 << 22) - 1


@kernel
def nearest(descriptors: Descriptors, blocks: UnsignedShorts) -> Ints:
    """For each descriptor, the index of the nearest stored one."""
    found = np.empty(len(descriptors), np.int32)
    for row in range(len(descriptors)):
        found[row] = nearest_in_blocks(descriptors, row, blocks, 0, len(blocks))
    return found
