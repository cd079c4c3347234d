"""The turned patch about each corner, reduced to sums of gradient over boxes.

The kernels work on a block of features at once, one in each lane, so they need no shuffles.
"""

import math

import numpy as np

from waysight.arrays import Ints, Shorts, UnsignedShorts
from waysight.orb.fast import LEVEL, X, Y
from waysight.orb.pyramid import SCALE_STEP, SLACK, Pyramid
from waysight.simd import (
    REGISTER_BYTES,
    Vector,
    convert,
    gather_words,
    inline,
    kernel,
    load,
    splat,
    square_root,
    store,
)

LANES = REGISTER_BYTES // 2
SIDE = 17
"""Samples along a patch's side. They give 16 gradients."""
LEVELS_UP = 3
"""A patch is read from a level about half the size of its corner's, which is its smoothing."""
DIRECTIONS = 8
BOXES = 4 * 4 * DIRECTIONS
BOX_NORM = 128
"""The length of a patch's vector of box sums."""

FULL_TURN = 256
"""Angles count clockwise on the screen, in these steps."""
ONE = 1024
"""The unit of the fixed-point coordinates."""
COSINES = np.array(
    [round(ONE * math.cos(math.tau * step / FULL_TURN)) for step in range(FULL_TURN)], np.int32
)
SINES = np.roll(COSINES, FULL_TURN // 4)

_SHRINK = round(ONE / SCALE_STEP**LEVELS_UP * 64)
_START, _WIDTH, _RIGHT, _BOTTOM, _X, _Y, _X_ACROSS, _Y_ACROSS, _X_DOWN, _Y_DOWN = range(10)


@kernel
def pair_rows(pyramid: Pyramid, first_level: int) -> UnsignedShorts:
    """Each pixel with the one below it, so that one 32-bit load fetches a square of four."""
    pixels = pyramid.pixels
    pairs = np.empty(pixels.size + SLACK, np.uint16)
    for level in range(first_level, pyramid.widths.size):
        width = pyramid.widths[level]
        for at in range(pyramid.starts[level], pyramid.starts[level + 1] - width, LANES):
            lower = convert(load(pixels, at + width, LANES), np.uint16)
            store(pairs, at, convert(load(pixels, at, LANES), np.uint16) | lower << 8)
    return pairs


@kernel
def _place_patches(pyramid: Pyramid, corners: Ints, axes: Ints, first: int, frames: Ints) -> None:
    for lane in range(LANES):
        feature = min(first + lane, len(corners) - 1)
        level = corners[feature, LEVEL] + LEVELS_UP
        frames[_START, lane], frames[_WIDTH, lane] = pyramid.starts[level], pyramid.widths[level]
        frames[_RIGHT, lane] = (pyramid.widths[level] - 1) * ONE - 1
        frames[_BOTTOM, lane] = (pyramid.heights[level] - 1) * ONE - 1
        frames[_X, lane] = ((2 * corners[feature, X] + 1) * _SHRINK >> 7) - ONE // 2
        frames[_Y, lane] = ((2 * corners[feature, Y] + 1) * _SHRINK >> 7) - ONE // 2
        for part in range(4):
            frames[_X_ACROSS + part, lane] = axes[feature, part]


@inline
def _field(frames: Ints, field: int) -> Vector:
    return load(frames, field * LANES, LANES)


@inline
def _mix(first: Vector, second: Vector, sixteenths: Vector) -> Vector:
    return (first << 4) + (second - first) * sixteenths


@kernel
def _sample(pairs: UnsignedShorts, frames: Ints, side: int, patch: Shorts) -> None:
    """Bilinear samples in eighths of a grey level. Past the picture's edge, the edge is repeated."""
    reach = side // 2
    for row in range(side):
        x = _field(frames, _X) + _field(frames, _X_DOWN) * (row - reach) - _field(frames, _X_ACROSS) * reach
        y = _field(frames, _Y) + _field(frames, _Y_DOWN) * (row - reach) - _field(frames, _Y_ACROSS) * reach
        for column in range(side):
            inside_x = min(max(x, 0), _field(frames, _RIGHT))
            inside_y = min(max(y, 0), _field(frames, _BOTTOM))
            square = gather_words(
                pairs, _field(frames, _START) + (inside_y >> 10) * _field(frames, _WIDTH) + (inside_x >> 10)
            )
            left, right = convert(square, np.uint16), convert(square >> 16, np.uint16)
            across = convert(inside_x, np.uint16) >> 6 & 15
            down = convert(inside_y, np.uint16) >> 6 & 15
            value = _mix(_mix(left & 255, right & 255, across), _mix(left >> 8, right >> 8, across), down)
            store(patch, (row * side + column) * LANES, convert(value >> 5, np.int16))
            x += _field(frames, _X_ACROSS)
            y += _field(frames, _Y_ACROSS)


@inline
def _directions(patch: Shorts, at: int) -> tuple[Vector, ...]:
    """A gradient shared between the two nearest of eight directions."""
    falling = load(patch, at + (SIDE + 1) * LANES, LANES) - load(patch, at, LANES)
    rising = load(patch, at + LANES, LANES) - load(patch, at + SIDE * LANES, LANES)
    east, south = (falling + rising) >> 1, (falling - rising) >> 1
    west, north = east * -1, south * -1
    vertical, horizontal = max(south, north), max(east, west)
    return (
        max(east - vertical, 0),
        max(min(east, south), 0),
        max(south - horizontal, 0),
        max(min(west, south), 0),
        max(west - vertical, 0),
        max(min(west, north), 0),
        max(north - horizontal, 0),
        max(min(east, north), 0),
    )


@kernel
def _pool(cells: Shorts, lines: int, step: int, pooled: Shorts) -> None:
    """Reduce eight cells to four overlapping boxes, along an axis whose cells are `step` vectors apart."""
    for line in range(lines):
        for inner in range(step):
            for box in range(4):
                at = ((line * 8 + 2 * box) * step + inner) * LANES
                middle = load(cells, at, LANES) + load(cells, at + step * LANES, LANES)
                total = middle + middle
                if box > 0:
                    total += load(cells, at - step * LANES, LANES)
                if box < 3:
                    total += load(cells, at + 2 * step * LANES, LANES)
                store(pooled, ((line * 4 + box) * step + inner) * LANES, total >> 2)


@kernel
def _sum_boxes(patch: Shorts, cells: Shorts, boxes: Shorts) -> None:
    for cell in range(64):
        at = (cell // 8 * 2 * SIDE + cell % 8 * 2) * LANES
        a, b = _directions(patch, at), _directions(patch, at + LANES)
        c, d = _directions(patch, at + SIDE * LANES), _directions(patch, at + (SIDE + 1) * LANES)
        for direction in range(DIRECTIONS):
            total = a[direction] + b[direction] + c[direction] + d[direction]
            store(cells, (cell * DIRECTIONS + direction) * LANES, total >> 1)
    _pool(cells, 8, DIRECTIONS, patch)
    _pool(patch, 1, 4 * DIRECTIONS, boxes)

    # The root of each box's share: blind to contrast, and not ruled by one strong edge.
    # IEEE 754 defines these float operations exactly, so processors agree on them.
    energy = splat(np.int32(1), LANES)
    for box in range(BOXES):
        energy += convert(load(boxes, box * LANES, LANES), np.int32)
    gain = splat(np.float32(4 * BOX_NORM**2), LANES) / convert(energy, np.float32)
    for box in range(BOXES):
        doubled = square_root(convert(load(boxes, box * LANES, LANES), np.float32) * gain)
        store(boxes, box * LANES, (convert(convert(doubled, np.int32), np.int16) + 1) >> 1)


@kernel
def measure_patches(pyramid: Pyramid, pairs: UnsignedShorts, corners: Ints, axes: Ints) -> Shorts:
    """Box sums as (block, box, lane). `axes` holds each patch's steps across (x, y) and down (x, y)."""
    blocks = np.empty((-(-len(corners) // LANES), BOXES, LANES), np.int16)
    frames = np.empty((10, LANES), np.int32)
    patch = np.empty(SIDE * SIDE * LANES, np.int16)
    cells = np.empty(64 * DIRECTIONS * LANES, np.int16)
    for block in range(len(blocks)):
        _place_patches(pyramid, corners, axes, block * LANES, frames)
        _sample(pairs, frames, SIDE, patch)
        _sum_boxes(patch, cells, blocks[block])
    return blocks


_CENTROID_SIDE = 9


@kernel
def centroid_moments(pyramid: Pyramid, pairs: UnsignedShorts, corners: Ints, spacing: int) -> Ints:
    """(x, y) of the intensity centroid about each corner, unnormalised: ORB's measure of orientation."""
    moments = np.empty((2, len(corners) + LANES), np.int32)
    axes = np.zeros((len(corners), 4), np.int32)
    axes[:, 0] = axes[:, 3] = spacing
    frames = np.empty((10, LANES), np.int32)
    patch = np.empty(_CENTROID_SIDE**2 * LANES, np.int16)
    reach = _CENTROID_SIDE // 2
    for first in range(0, len(corners), LANES):
        _place_patches(pyramid, corners, axes, first, frames)
        _sample(pairs, frames, _CENTROID_SIDE, patch)
        along_x = along_y = splat(np.int32(0), LANES)
        for at in range(_CENTROID_SIDE**2):
            x, y = at % _CENTROID_SIDE - reach, at // _CENTROID_SIDE - reach
            weight = max(0, (reach + 1) ** 2 - x * x - y * y)
            value = convert(load(patch, at * LANES, LANES), np.int32)
            along_x += value * (x * weight)
            along_y += value * (y * weight)
        store(moments, first, along_x)
        store(moments, moments.shape[1] + first, along_y)
    return moments[:, : len(corners)]
