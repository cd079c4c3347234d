"""A picture at a series of scales, each four fifths of the last."""

from typing import NamedTuple

import numpy as np

from waysight.arrays import Bytes, Grey, Ints
from waysight.simd import Vector, convert, inline, kernel, load, shuffler, store

SCALE_STEP = 1.25
SLACK = 128
"""Spare elements after a buffer, which vector loads and stores may run into."""

# Five pixels become four. Each is a blend of two, in sixteenths, by the area that it covers.
_LANES = 32
_GROUPS = _LANES // 5
_FIRST_WEIGHT = np.resize(np.array([13, 10, 6, 3, 0], np.uint16), _LANES)
_drop_fifths = shuffler([min(lane + lane // 4, _LANES - 1) for lane in range(_LANES)])


class Pyramid(NamedTuple):
    pixels: Bytes
    """The levels end to end, their rows unpadded."""
    starts: Ints
    widths: Ints
    heights: Ints


@inline
def _blend(first: Vector, second: Vector, first_weight: Vector) -> Vector:
    wide = convert(second, np.uint16)
    return convert(((convert(first, np.uint16) - wide) * first_weight + (wide << 4) + 8) >> 4, np.uint8)


@kernel
def build_pyramid(grey: Grey, levels: int) -> Pyramid:
    starts = np.zeros(levels + 1, np.int32)
    widths = np.empty(levels, np.int32)
    heights = np.empty(levels, np.int32)
    height, width = grey.shape
    for level in range(levels):
        widths[level], heights[level] = width, height
        starts[level + 1] = starts[level] + width * height
        width, height = width * 4 // 5, height * 4 // 5
    pixels = np.empty(starts[levels] + SLACK, np.uint8)
    flat = grey.ravel()
    for at in range(flat.size):
        pixels[at] = flat[at]

    row = np.empty(widths[0] + SLACK, np.uint8)
    column_weights = load(_FIRST_WEIGHT, 0, _LANES)
    for level in range(1, levels):
        source_width = widths[level - 1]
        for y in range(heights[level]):
            upper = starts[level - 1] + (y + y // 4) * source_width
            row_weight = _FIRST_WEIGHT[y % 4]
            for x in range(upper, upper + source_width, 32):
                blended = _blend(load(pixels, x, 32), load(pixels, x + source_width, 32), row_weight)
                store(row, x - upper, blended)
            target = starts[level] + y * widths[level]
            for group in range(0, -(-widths[level] // 4), _GROUPS):
                mixed = _blend(load(row, 5 * group, _LANES), load(row, 5 * group + 1, _LANES), column_weights)
                store(pixels, target + 4 * group, _drop_fifths(mixed))
    return Pyramid(pixels, starts, widths, heights)
