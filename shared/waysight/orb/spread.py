"""Choose the corners worth describing: strong ones, spread over the picture and over the scales."""

import math

import numpy as np

from waysight.arrays import Grey, Ints
from waysight.orb.fast import LEVEL, SCORE, X, Y
from waysight.orb.pyramid import Pyramid
from waysight.simd import kernel, load, shuffler, store

_CELL_SHIFT = 5
_PER_CELL = 8
_INDEX_BITS = 20
_COST_SHIFT = 24
_one_rank_up = shuffler([0, *range(_PER_CELL - 1)])
_NONE_ABOVE_FIRST = np.array([2**31 - 1] + [0] * (_PER_CELL - 1), np.int32)

# Worth is in hundredths of a natural logarithm of FAST's score.
_WORTH_OF_SCORE = np.array([round(100 * math.log(score + 1)) for score in range(256)], np.int64)
_CROWDING_COST = 55
"""For each stronger corner in the same cell."""
_LEVEL_BONUS = 10
"""Coarse corners outlast blur and distance."""
_EDGE_COST = 30
"""At the middle of an edge of the picture: what a camera is aimed at lies near its centre."""


@kernel
def _cell_leaders(pyramid: Pyramid, corners: Ints, mask: Grey) -> Ints:
    """For each cell of each level, its best corners in order: the score above the corner's index, or 0."""
    columns = (pyramid.widths >> _CELL_SHIFT) + 1
    cells = columns * ((pyramid.heights >> _CELL_SHIFT) + 1)
    first_cell = np.cumsum(cells) - cells
    leaders = np.zeros(cells.sum() * _PER_CELL, np.int32)
    is_masked = mask.size > 1 or not mask[0, 0]
    for index in range(len(corners)):
        x, y, level = corners[index, X], corners[index, Y], corners[index, LEVEL]
        if (
            is_masked
            and not mask[
                y * mask.shape[0] // pyramid.heights[level], x * mask.shape[1] // pyramid.widths[level]
            ]
        ):
            continue
        at = (first_cell[level] + (y >> _CELL_SHIFT) * columns[level] + (x >> _CELL_SHIFT)) * _PER_CELL
        held = load(leaders, at, _PER_CELL)
        # An insertion with no branch: each rank takes the newcomer or the one above it, if either is better.
        above = _one_rank_up(held) | load(_NONE_ABOVE_FIRST, 0, _PER_CELL)
        store(leaders, at, max(held, min(above, corners[index, SCORE] << _INDEX_BITS | index)))
    return leaders


@kernel
def _worth_keys(pyramid: Pyramid, corners: Ints, mask: Grey) -> Ints:
    """Worth above the corner's index, for the best few in each cell of each level."""
    leaders = _cell_leaders(pyramid, corners, mask)
    count = 0
    ranks = np.empty(len(leaders), np.uint8)
    for at in range(len(leaders)):
        leaders[count], ranks[count] = leaders[at], at % _PER_CELL
        count += leaders[at] != 0
    across_costs = (_EDGE_COST << _COST_SHIFT) // np.maximum(pyramid.widths, 1) ** 2
    down_costs = (_EDGE_COST << _COST_SHIFT) // np.maximum(pyramid.heights, 1) ** 2
    for at in range(count):
        index = leaders[at] & (1 << _INDEX_BITS) - 1
        level = corners[index, LEVEL]
        x, y = 2 * corners[index, X] - pyramid.widths[level], 2 * corners[index, Y] - pyramid.heights[level]
        worth = _WORTH_OF_SCORE[corners[index, SCORE]] + _LEVEL_BONUS * level - _CROWDING_COST * ranks[at]
        worth -= x * x * across_costs[level] + y * y * down_costs[level] >> _COST_SHIFT
        leaders[at] = worth << _INDEX_BITS | index
    return leaders[:count]


def spread_corners(pyramid: Pyramid, corners: Ints, count: int, mask: Grey) -> Ints:
    """Up to `count` corners, the worthiest first, from where the stretched `mask` is not zero."""
    keys = np.sort(_worth_keys(pyramid, corners, mask))[::-1]
    return corners.take(keys[:count] & (1 << _INDEX_BITS) - 1, axis=0)
