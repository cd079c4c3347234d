"""FAST-9 corners (Rosten and Drummond), scored without a branch."""

import numpy as np

from waysight.arrays import Bytes, Ints
from waysight.orb.pyramid import SLACK, Pyramid
from waysight.simd import REGISTER_BYTES, Vector, greater_lanes, inline, kernel, load, lowest_lane, store

LANES = REGISTER_BYTES
RADIUS = 3
X, Y, LEVEL, SCORE = range(4)
"""The columns of a table of corners. X and Y count the pixels of the corner's own level."""


def _arc_extreme(along: Vector, among: Vector) -> Vector:
    """Make the function that takes `along` each arc of nine ring pixels, then `among` the arcs."""

    @inline
    def extreme(ring: tuple[Vector, ...]) -> Vector:
        p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13, p14, p15 = ring
        # Two arcs share each run of eight, and the runs share their halves and quarters.
        a, b, c, d = along(p0, p1), along(p2, p3), along(p4, p5), along(p6, p7)
        e, f, g, h = along(p8, p9), along(p10, p11), along(p12, p13), along(p14, p15)
        bc, de, fg, ha = along(b, c), along(d, e), along(f, g), along(h, a)
        first = along(along(bc, d), among(along(a, among(p15, p8)), along(e, among(p1, p10))))
        second = along(along(de, f), among(along(c, among(p3, p12)), along(g, among(p5, p14))))
        third = along(along(fg, h), among(along(e, among(p7, p0)), along(a, among(p9, p2))))
        fourth = along(along(ha, b), among(along(g, among(p11, p4)), along(c, among(p13, p6))))
        return among(among(first, second), among(third, fourth))

    return extreme


_brightest_arc = _arc_extreme(min, max)
_darkest_arc = _arc_extreme(max, min)


@kernel
def score_corners(pixels: Bytes, start: int, width: int, height: int, scores: Bytes) -> None:
    """Fill `scores` with the contrast of each pixel's best arc. Its outer three pixels are meaningless."""
    one, two, three = width, 2 * width, 3 * width
    for target in range(three + RADIUS, width * height - three, LANES):
        at = start + target
        ring = (
            load(pixels, at - three, LANES),
            load(pixels, at - three + 1, LANES),
            load(pixels, at - two + 2, LANES),
            load(pixels, at - one + 3, LANES),
            load(pixels, at + 3, LANES),
            load(pixels, at + one + 3, LANES),
            load(pixels, at + two + 2, LANES),
            load(pixels, at + three + 1, LANES),
            load(pixels, at + three, LANES),
            load(pixels, at + three - 1, LANES),
            load(pixels, at + two - 2, LANES),
            load(pixels, at + one - 3, LANES),
            load(pixels, at - 3, LANES),
            load(pixels, at - one - 3, LANES),
            load(pixels, at - two - 2, LANES),
            load(pixels, at - three - 1, LANES),
        )
        centre = load(pixels, at, LANES)
        brighter = max(_brightest_arc(ring), centre) - centre
        darker = centre - min(_darkest_arc(ring), centre)
        store(scores, target, brighter | darker)


@inline
def _greatest_of_three(scores: Bytes, at: int) -> Vector:
    return max(max(load(scores, at - 1, LANES), load(scores, at, LANES)), load(scores, at + 1, LANES))


@kernel
def find_corners(pyramid: Pyramid, first_level: int, end_level: int, threshold: int, margin: int) -> Ints:
    """The pixels that score over `threshold` and lead their eight neighbours, `margin` from any edge."""
    most = (pyramid.starts[end_level] - pyramid.starts[first_level]) // 4 + 1
    corners = np.empty((most, 4), np.int32)
    scores = np.empty(pyramid.widths[first_level] * pyramid.heights[first_level] + SLACK, np.uint8)
    count = 0
    for level in range(first_level, end_level):
        width, height = pyramid.widths[level], pyramid.heights[level]
        score_corners(pyramid.pixels, pyramid.starts[level], width, height, scores)
        for y in range(margin, height - margin):
            for left in range(margin, width - margin, LANES):
                at = y * width + left
                score = load(scores, at, LANES)
                before = max(_greatest_of_three(scores, at - width), load(scores, at - 1, LANES))
                after = max(_greatest_of_three(scores, at + width), load(scores, at + 1, LANES))
                # A tie goes to the earlier pixel: printed signs have corners that score alike.
                peaks = greater_lanes(score, max(max(before, threshold), max(after, 1) - 1))
                while peaks:
                    lane = lowest_lane(peaks)
                    peaks &= peaks - 1
                    corners[count, X], corners[count, Y] = left + lane, y
                    corners[count, LEVEL], corners[count, SCORE] = level, scores[at + lane]
                    count += left + lane < width - margin
    return corners[:count]
