"""The fast geometric consistency score of Gui et al. (section 5.1) and its gravity-aligned form (5.2)."""

import math
from typing import NamedTuple

import numpy as np

from waysight.arrays import Bytes, Floats, Ints
from waysight.classic.stock_orb import PATCH_PX, SCALE_STEP, SIDE
from waysight.simd import inline, kernel
from waysight.tree.codec import ANGLE, ANGLE_STEPS, COLUMN, GRID, LEVEL, ROW

_SCALE_CELLS = PATCH_PX / 20 * GRID / SIDE
"""The scale of a feature of level 0. SURF describes a window of 20 scales, so this matches the patches."""


class Constraint(NamedTuple):
    radius_scales: float = 12.0
    """R of section 5.1, in multiples of a feature's scale."""
    angle_rad: float = math.pi / 6
    """The threshold of equation 7."""


@inline
def _steps_apart(angle: int, other: int) -> int:
    apart = abs(np.int32(angle) - np.int32(other))
    return min(apart, ANGLE_STEPS - apart)  # type: ignore[return-value]


@kernel
def neighbourhoods(poses: Bytes, radius_scales: float) -> Floats:
    """(feature, 2): Δs and Δθ of equation 4. A feature is in its own disc, so none is empty."""
    statistics = np.empty((len(poses), 2), np.float32)
    columns, rows = poses[:, COLUMN].astype(np.int32), poses[:, ROW].astype(np.int32)
    levels, angles = poses[:, LEVEL].astype(np.int32), poses[:, ANGLE].astype(np.int32)
    for own in range(len(poses)):
        reach = int((radius_scales * _SCALE_CELLS * SCALE_STEP ** levels[own]) ** 2)
        density = scales = turns = 0
        for other in range(len(poses)):
            inside = (columns[other] - columns[own]) ** 2 + (rows[other] - rows[own]) ** 2 <= reach
            density += inside
            scales += inside * abs(levels[other] - levels[own])
            turns += inside * _steps_apart(angles[other], angles[own])
        statistics[own, 0], statistics[own, 1] = scales / density, turns / density
    return statistics


@inline
def _ratio(first: float, second: float) -> float:
    """Equations 5 and 6. Two lone features, 0 over 0, are no sign of consistency."""
    return min(first, second) / max(first, second, 1e-9)


@inline
def _is_alone(words: Ints, at: int) -> bool:
    return (at == 0 or words[at - 1] != words[at]) and (at + 1 == len(words) or words[at + 1] != words[at])


@kernel
def consistency(
    words: Ints,
    poses: Bytes,
    statistics: Floats,
    their_words: Ints,
    their_poses: Bytes,
    their_statistics: Floats,
    angle_rad: float,
) -> float:
    """The sum of S (equation 3) over the set C: the leaves that hold just one feature of each picture.

    An angle of π or more never applies the threshold of equation 7, which leaves equation 6.
    """
    total, theirs = 0.0, 0
    for ours in range(len(words)):
        while theirs < len(their_words) and their_words[theirs] < words[ours]:
            theirs += 1
        if theirs == len(their_words):
            break
        if their_words[theirs] == words[ours] and _is_alone(words, ours) and _is_alone(their_words, theirs):
            apart_rad = _steps_apart(poses[ours, ANGLE], their_poses[theirs, ANGLE]) / ANGLE_STEPS * math.tau
            by_scale = _ratio(statistics[ours, 0], their_statistics[theirs, 0])
            by_angle = _ratio(statistics[ours, 1], their_statistics[theirs, 1]) * (apart_rad <= angle_rad)
            total += max(by_scale, by_angle)
    return total
