"""Match a query against one reference in full: first freely, then guided by the view that was found."""

from typing import NamedTuple

import numpy as np

from waysight.arrays import Descriptors, Doubles, Floats, Ints, Shorts, UnsignedShorts
from waysight.frames import WORKING_SIDE
from waysight.hamming import BITS, BLOCK, block_distances, held
from waysight.orb.extract import LEVEL_SCALES
from waysight.orb.patches import FULL_TURN
from waysight.orb.pyramid import SCALE_STEP
from waysight.signature.features import ANGLE, SCALE, X, Y
from waysight.signature.geometry import (
    UNIT_PX,
    project,
)
from waysight.simd import greater_lanes, inline, kernel, least, load, lowest_lane, splat, store, total

_BLOCK_BITS = 7
_FREE_CLOSENESS = 0.2
"""Unguided, a partner must be this much nearer than the typical one to count."""
_ONE_SIDED_WEIGHT = 0.3
LEVEL_SLACK = 1.8
ANGLE_SLACK = 22
_MOST_STRETCH = 3.4
"""On the squared Jacobian over its determinant: a surface squeezed to under a third is not being seen."""
_MISS_BITS = 10
_MISS_COST = 0.1
_GUIDED_PX = 9.0


class FreeMatches(NamedTuple):
    partners: Ints
    closeness: Floats
    weights: Floats
    typical: Floats
    """For each query feature, the distance of a near neighbour that is no true match."""


@kernel
def match_freely(descriptors: Descriptors, blocks: UnsignedShorts) -> FreeMatches:
    count = len(descriptors)
    partners, distances, typical = (
        np.empty(count, np.int32),
        np.empty(count, np.int32),
        np.empty(count, np.float32),
    )
    backwards = np.full(len(blocks) * BLOCK, BITS, np.uint16)
    forwards = np.empty_like(backwards)
    for row in range(count):
        descriptor, best = held(descriptors, row), splat(np.uint16(0xFFFF), BLOCK)
        # Two passes, because one would need more registers than NEON has.
        for block in range(len(blocks)):
            store(forwards, block * BLOCK, block_distances(descriptor, blocks, block))
        for block in range(len(blocks)):
            found = load(forwards, block * BLOCK, BLOCK)
            store(backwards, block * BLOCK, min(load(backwards, block * BLOCK, BLOCK), found))
            best = min(best, found << _BLOCK_BITS | block)
        key = least(best)
        lane = lowest_lane(~greater_lanes(best, key))
        partners[row], distances[row] = (key & (1 << _BLOCK_BITS) - 1) * BLOCK + lane, key >> _BLOCK_BITS
        # Each lane has found the nearest in its own thirty-second of the reference.
        typical[row] = (total(best >> _BLOCK_BITS) + 1) / BLOCK
    closeness, weights = np.empty(count, np.float32), np.empty(count, np.float32)
    for row in range(count):
        mutual = backwards[partners[row]] == distances[row]
        closeness[row] = 1 - distances[row] / typical[row]
        weights[row] = (closeness[row] - _FREE_CLOSENESS) * (1 if mutual else _ONE_SIDED_WEIGHT)
    return FreeMatches(partners, closeness, weights, typical)


@inline
def expect(view: Doubles, poses: Shorts, row: int) -> tuple[float, float, float, int]:
    """A query feature's place, magnification and angle in the reference. No magnification means out of sight."""
    x, y, depth = project(view, poses[X, row], poses[Y, row])
    u, v = x / UNIT_PX, y / UNIT_PX
    a, b, c, d = view[0] - u * view[6], view[1] - u * view[7], view[3] - v * view[6], view[4] - v * view[7]
    area = a * d - b * c
    if not (
        max(abs(x), abs(y)) < 0.65 * WORKING_SIDE and a * a + b * b + c * c + d * d < _MOST_STRETCH * area
    ):
        return x, y, 0.0, 0
    return (
        x,
        y,
        np.sqrt(area) / depth,
        int(poses[ANGLE, row] + np.arctan2(c - b, a + d) * FULL_TURN / (2 * np.pi)),
    )


@kernel
def match_guided(
    descriptors: Descriptors,
    poses: Shorts,
    typical: Floats,
    blocks: UnsignedShorts,
    theirs: Shorts,
    view: Doubles,
) -> tuple[Ints, Floats]:
    """The nearest reference feature of those where, as large as and as turned as `view` predicts, or -1."""
    partners, closeness = np.full(len(descriptors), -1, np.int32), np.zeros(len(descriptors), np.float32)
    distances = np.empty(BLOCK, np.uint16)
    stride = theirs.shape[1]
    for row in range(len(descriptors)):
        x, y, magnification, angle = expect(view, poses, row)
        if not 0.1 < magnification < 10:
            continue
        level = poses[SCALE, row] + np.log(magnification) / np.log(SCALE_STEP)
        finest, coarsest = int(np.ceil(level - LEVEL_SLACK)), int(np.floor(level + LEVEL_SLACK))
        radius = magnification * (_GUIDED_PX + 2 * LEVEL_SCALES[poses[SCALE, row]]) + 3
        left, top, span = int(np.ceil(x - radius)), int(np.ceil(y - radius)), int(2 * radius)
        least_cost = np.inf
        for block in range(len(blocks)):
            at = block * BLOCK
            across, down = (
                load(theirs, X * stride + at, BLOCK) - left,
                load(theirs, Y * stride + at, BLOCK) - top,
            )
            lanes = greater_lanes(min(min(across, down), max(across, down) * -1 + span), -1)
            if not lanes:
                continue
            levels = load(theirs, SCALE * stride + at, BLOCK)
            turns = load(theirs, ANGLE * stride + at, BLOCK) - (angle - ANGLE_SLACK) & FULL_TURN - 1
            lanes &= greater_lanes(levels, finest - 1) & ~greater_lanes(levels, coarsest)
            lanes &= ~greater_lanes(turns, 2 * ANGLE_SLACK)
            if lanes:
                store(distances, 0, block_distances(held(descriptors, row), blocks, block))
            while lanes:
                lane = lowest_lane(lanes)
                lanes &= lanes - 1
                miss = ((theirs[X, at + lane] - x) ** 2 + (theirs[Y, at + lane] - y) ** 2) / radius**2
                if distances[lane] + _MISS_BITS * miss < least_cost:
                    least_cost, partners[row] = distances[lane] + _MISS_BITS * miss, at + lane
                    closeness[row] = max(1 - distances[lane] / typical[row] - _MISS_COST * miss, 0)
    return partners, closeness
