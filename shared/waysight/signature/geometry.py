"""Find the view that most matches agree on: a similarity from one match, refined to a homography."""

import numpy as np

from waysight.arrays import Doubles, Floats, Ints, Shorts
from waysight.orb.patches import FULL_TURN
from waysight.orb.pyramid import SCALE_STEP
from waysight.signature.features import ANGLE, SCALE, X, Y
from waysight.simd import inline, kernel

_SEEDS = 24
_SCALE_SLACK = 2
_ANGLE_SLACK = 24
_NEAR_PX = 12.0
_DRIFT = 0.2
"""How far a true match may stray from a seed's similarity, for each pixel between them."""
UNIT_PX = 256.0
"""Homographies work in this unit, which keeps their equations well conditioned."""
_STIFFNESS = np.array([0.004, 0.004, 0.0, 0.004, 0.004, 0.0, 0.02, 0.02]) + 1e-6
"""How firmly each entry is held at the seed's, so that a few matches cannot bend the view."""


@kernel
def strongest(weights: Floats, count: int) -> Ints:
    """Where the largest `count` positive weights are, the largest first."""
    positive = np.flatnonzero(weights > 0)
    return positive[np.argsort(-weights[positive])[:count]].astype(np.int32)


@kernel
def columns(poses: Shorts, chosen: Ints) -> Shorts:
    taken = np.empty((len(poses), len(chosen)), np.int16)
    for row in range(len(poses)):
        for column in range(len(chosen)):
            taken[row, column] = poses[row, chosen[column]]
    return taken


@inline
def angle_apart(difference: int) -> int:
    return abs((difference + FULL_TURN // 2 & FULL_TURN - 1) - FULL_TURN // 2)


@kernel
def similarity(left: Shorts, right: Shorts, seed: int) -> Doubles:
    """The homography that one match implies. `left` and `right` are the poses of matched features."""
    scale = SCALE_STEP ** np.float64(right[SCALE, seed] - left[SCALE, seed])
    angle = (right[ANGLE, seed] - left[ANGLE, seed]) * (2 * np.pi / FULL_TURN)
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    shift_x = (right[X, seed] - cos * left[X, seed] + sin * left[Y, seed]) / UNIT_PX
    shift_y = (right[Y, seed] - sin * left[X, seed] - cos * left[Y, seed]) / UNIT_PX
    return np.array([cos, -sin, shift_x, sin, cos, shift_y, 0.0, 0.0])


@kernel
def best_seed(left: Shorts, right: Shorts, weights: Floats) -> tuple[int, Floats]:
    """Of the first matches, the one that the most weight loosely agrees with, and the weights that do."""
    best, most = 0, np.float32(-1)
    agreeing, kept = np.zeros_like(weights), np.zeros_like(weights)
    for seed in range(min(len(weights), _SEEDS)):
        view = similarity(left, right, seed)
        cos, sin = np.float32(view[0]), np.float32(view[3])
        scale = np.hypot(cos, sin)
        near, drift = np.float32(_NEAR_PX * max(scale, 1)), np.float32(_DRIFT * scale)
        level_change, turn = right[SCALE, seed] - left[SCALE, seed], right[ANGLE, seed] - left[ANGLE, seed]
        left_x, left_y, right_x, right_y = left[X, seed], left[Y, seed], right[X, seed], right[Y, seed]
        for match in range(len(weights)):
            x, y = np.float32(left[X, match] - left_x), np.float32(left[Y, match] - left_y)
            miss_x = cos * x - sin * y - np.float32(right[X, match] - right_x)
            miss_y = sin * x + cos * y - np.float32(right[Y, match] - right_y)
            allowed = near + drift * np.sqrt(x * x + y * y)
            agreeing[match] = weights[match] * np.float32(
                (miss_x * miss_x + miss_y * miss_y < allowed * allowed)
                & (abs(right[SCALE, match] - left[SCALE, match] - level_change) <= _SCALE_SLACK)
                & (angle_apart(right[ANGLE, match] - left[ANGLE, match] - turn) <= _ANGLE_SLACK)
            )
        support = agreeing.sum()
        if support > most:
            best, most = seed, support
            agreeing, kept = kept, agreeing
    return best, kept


@inline
def project(view: Doubles, x_px: float, y_px: float) -> tuple[float, float, float]:
    """Where a query's pixel falls in the reference, and its depth: the homography's divisor."""
    x, y = x_px / UNIT_PX, y_px / UNIT_PX
    depth = max(view[6] * x + view[7] * y + 1, 1e-3)
    gain = UNIT_PX / depth
    return (view[0] * x + view[1] * y + view[2]) * gain, (view[3] * x + view[4] * y + view[5]) * gain, depth


@inline
def _solve(system: Doubles) -> Doubles:
    """Gauss-Jordan on a positive definite system, its right side in the last column. numba's own needs SciPy."""
    size = len(system)
    for pivot in range(size):
        for row in range(size):
            factor = system[row, pivot] / system[pivot, pivot] * (row != pivot)
            for column in range(size + 1):
                system[row, column] -= factor * system[pivot, column]
    solution = np.empty(size)
    for row in range(size):
        solution[row] = system[row, size] / system[row, row]
    return solution


@kernel
def fit_view(left: Shorts, right: Shorts, weights: Floats, seed_view: Doubles) -> Doubles:
    """The homography of least weighted squares, pulled towards `seed_view`."""
    system = np.zeros((8, 9))
    for entry in range(8):
        system[entry, entry], system[entry, 8] = _STIFFNESS[entry], _STIFFNESS[entry] * seed_view[entry]
    for match in range(len(weights)):
        if weights[match] <= 0:
            continue
        x, y = left[X, match] / UNIT_PX, left[Y, match] / UNIT_PX
        u, v = right[X, match] / UNIT_PX, right[Y, match] / UNIT_PX
        across, down = (
            (x, y, 1.0, 0.0, 0.0, 0.0, -x * u, -y * u, u),
            (0.0, 0.0, 0.0, x, y, 1.0, -x * v, -y * v, v),
        )
        for row in range(8):
            for column in range(9):
                system[row, column] += weights[match] * (
                    across[row] * across[column] + down[row] * down[column]
                )
    return _solve(system)


@kernel
def refine_view(
    left: Shorts, right: Shorts, weights: Floats, view: Doubles, seed_view: Doubles, px: float
) -> Doubles:
    """Fit again, trusting the matches that `view` puts within about `px` of their partners."""
    trusted = np.empty_like(weights)
    reach = px * px * max(abs(view[0] * view[4] - view[1] * view[3]), 1)
    for match in range(len(weights)):
        x, y, _ = project(view, left[X, match], left[Y, match])
        closeness = max(1 - ((x - right[X, match]) ** 2 + (y - right[Y, match]) ** 2) / reach, 0)
        trusted[match] = weights[match] * closeness * closeness
    return fit_view(left, right, trusted, seed_view)
