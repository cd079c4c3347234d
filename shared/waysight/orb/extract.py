"""From a frame to its steered patches."""

from typing import NamedTuple

import numpy as np

from waysight.arrays import Floats, Grey, Ints, Longs, Shorts
from waysight.orb.binary_tests import BinaryTests, filter_responses
from waysight.orb.fast import LEVEL, SCORE, X, Y, find_corners
from waysight.orb.patches import (
    COSINES,
    FULL_TURN,
    LEVELS_UP,
    ONE,
    SINES,
    centroid_moments,
    measure_patches,
    pair_rows,
)
from waysight.orb.pyramid import SCALE_STEP, build_pyramid
from waysight.orb.spread import spread_corners
from waysight.simd import kernel

_THRESHOLD = 7
"""Low enough for a street at night; by day the weak corners are simply not chosen."""
_MARGIN = 6
_CENTROID_SPACING = ONE * 3 // 2
_EVERYWHERE = np.ones((1, 1), np.uint8)
_AXES = np.stack([COSINES, SINES, -SINES, COSINES], axis=1)
LEVEL_SCALES = np.cumprod([1.0] + [SCALE_STEP] * 15).astype(np.float32)

# Freeing a block this large teaches glibc to keep a frame's few megabytes of scratch memory.
# Otherwise it gives them back after every frame, and the page faults double the time.
np.empty(8 << 20, np.uint8)


class Orientations(NamedTuple):
    angles: Ints
    firmness: Longs
    """Larger where the angle is likelier to be found again in another view."""


@kernel
def _orientations(moments: Ints, corners: Ints) -> Orientations:
    """Arc tangents by search in the integer tables: libraries' `atan2` differ in the last bit."""
    angles = np.empty(len(corners), np.int32)
    firmness = np.empty(len(corners), np.int64)
    for index in range(len(corners)):
        x, y = np.int64(moments[0, index]), np.int64(moments[1, index])
        angle, step = FULL_TURN // 2 * (y < 0), FULL_TURN // 4
        while step:
            angle += step * (COSINES[angle + step] * y >= SINES[angle + step] * x)
            step //= 2
        angles[index] = angle
        firmness[index] = (x * x + y * y) // corners[index, SCORE] ** 2
    return Orientations(angles, firmness)


class Scene:
    """A frame's worthiest corners, ready to be described at any angle."""

    def __init__(self, frame: Grey, count: int, levels: range, mask: Grey | None = None) -> None:
        usable = [level for level in levels if min(frame.shape) / LEVEL_SCALES[level] > 2 * _MARGIN + 8]
        end = usable[-1] + 1 if usable else levels.start
        self._pyramid = build_pyramid(frame, end + LEVELS_UP)
        self._pairs = pair_rows(self._pyramid, LEVELS_UP)
        found = find_corners(self._pyramid, levels.start, end, _THRESHOLD, _MARGIN)
        self.corners = spread_corners(self._pyramid, found, count, _EVERYWHERE if mask is None else mask)

    def orientations(self, count: int) -> Orientations:
        """The own angles of the first `count` corners."""
        corners = self.corners[:count]
        return _orientations(
            centroid_moments(self._pyramid, self._pairs, corners, _CENTROID_SPACING), corners
        )

    def boxes(self, corners: Ints, angles: Ints) -> Shorts:
        return measure_patches(self._pyramid, self._pairs, corners, _AXES.take(angles % FULL_TURN, axis=0))

    def responses(self, corners: Ints, angles: Ints, tests: BinaryTests) -> Shorts:
        return filter_responses(self.boxes(corners, angles), len(corners), tests.filters, tests.offsets)


def frame_points(corners: Ints) -> Floats:
    """(count, 2): x and y in the frame's pixels, from its top left corner."""
    centres = corners[:, X : Y + 1].astype(np.float32) + np.float32(0.5)
    points: Floats = centres * LEVEL_SCALES.take(corners[:, LEVEL])[:, None]
    return points


def firmest(orientations: Orientations, count: int) -> Longs:
    return np.argsort(-orientations.firmness, kind="stable")[:count]
