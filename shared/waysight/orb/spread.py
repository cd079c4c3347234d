"""Choose the corners worth describing: strong ones, spread over the picture and over the scales."""

import math

import numpy as np

from waysight.arrays import Grey, Ints, Longs
from waysight.orb.fast import LEVEL, SCORE, X, Y
from waysight.orb.pyramid import Pyramid
from waysight.simd import kernel

_CELL_SHIFT = 5
_PER_CELL = 8
_INDEX_BITS = 20
_COST_SHIFT = 24

# Worth is in hundredths of a natural logarithm of FAST's score.
_WORTH_OF_SCORE = np.array([round(100 * math.log(score + 1)) for score in range(256)], np.int64)
_CROWDING_COST = 55
"""For each stronger corner in the same cell."""
_LEVEL_BONUS = 10
"""Coarse corners outlast blur and distance."""
_EDGE_COST = 30
"""At the middle of an edge of the picture: what a camera is aimed at lies near its centre."""


@kernel
def _worth_keys(pyramid: Pyramid, corners: Ints, mask: Grey) -> Longs:
    """Worth above the corner's index, for the best few in each cell of each level."""
    columns = (pyramid.widths >> _CELL_SHIFT) + 1
    cells = columns * ((pyramid.heights >> _CELL_SHIFT) + 1)
    first_cell = np.cumsum(cells) - cells
    leaders = np.zeros((cells.sum(), _PER_CELL), np.int32)
    for index in range(len(corners)):
        x, y, level = corners[index, X], corners[index, Y], corners[index, LEVEL]
        cell = first_cell[level] + (y >> _CELL_SHIFT) * columns[level] + (x >> _CELL_SHIFT)
        key = corners[index, SCORE] << _INDEX_BITS | index
        if key < leaders[cell, _PER_CELL - 1]:
            continue
        if mask[y * mask.shape[0] // pyramid.heights[level], x * mask.shape[1] // pyramid.widths[level]]:
            for rank in range(_PER_CELL):
                leaders[cell, rank], key = max(leaders[cell, rank], key), min(leaders[cell, rank], key)

    keys = np.empty(leaders.size, np.int64)
    across_costs = (_EDGE_COST << _COST_SHIFT) // np.maximum(pyramid.widths, 1) ** 2
    down_costs = (_EDGE_COST << _COST_SHIFT) // np.maximum(pyramid.heights, 1) ** 2
    count = 0
    for cell in range(len(leaders)):
        for rank in range(_PER_CELL):
            if not leaders[cell, rank]:
                break
            index = leaders[cell, rank] & (1 << _INDEX_BITS) - 1
            level = corners[index, LEVEL]
            x = 2 * corners[index, X] - pyramid.widths[level]
            y = 2 * corners[index, Y] - pyramid.heights[level]
            worth = _WORTH_OF_SCORE[corners[index, SCORE]] + _LEVEL_BONUS * level
            worth -= x * x * across_costs[level] + y * y * down_costs[level] >> _COST_SHIFT
            keys[count] = (worth - _CROWDING_COST * rank) << _INDEX_BITS | index
            count += 1
    return keys[:count]


def spread_corners(pyramid: Pyramid, corners: Ints, count: int, mask: Grey) -> Ints:
    """Up to `count` corners, the worthiest first, from where the stretched `mask` is not zero."""
    keys = np.sort(_worth_keys(pyramid, corners, mask))[::-1]
    return corners.take(keys[:count] & (1 << _INDEX_BITS) - 1, axis=0)
