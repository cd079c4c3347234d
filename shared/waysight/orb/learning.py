"""Learn the binary tests from unlabelled photos, by finding the same corners in altered copies."""

from typing import cast

import cv2
import numpy as np

from waysight.arrays import Doubles, Floats, Grey, Ints, Longs
from waysight.hamming import BITS
from waysight.orb.binary_tests import FILTER_NORM, FILTERS, RESPONSE_NORM, BinaryTests
from waysight.orb.extract import LEVEL_SCALES, Scene, frame_points
from waysight.orb.fast import LEVEL
from waysight.orb.patches import BOXES, FULL_TURN
from waysight.orb.pyramid import SCALE_STEP

_LEVELS = range(8)
_SAME_CORNER_PX = 3
"""Loose on purpose: the tests must put up with a detector that lands a little off."""
_CANDIDATES = 4096
_SELECTION_PAIRS = 20_000


def _rotation(radians: float) -> Doubles:
    return np.array([[np.cos(radians), -np.sin(radians)], [np.sin(radians), np.cos(radians)]])


def _another_view(frame: Grey, random: np.random.Generator) -> tuple[Grey, Doubles]:
    """The frame slanted, relit, blurred and noisy, and the 2×3 map into it."""
    height, width = frame.shape
    slant, stretch = _rotation(random.normal(0, 0.35)), np.exp(random.normal(0, 0.16))
    linear = np.exp(random.uniform(-0.3, 0.2)) * _rotation(np.radians(random.normal(0, 5)))
    linear = (
        linear @ slant @ np.diag([stretch, 1 / stretch]) @ slant.T @ [[1, 0], [random.normal(0, 0.13), 1]]
    )
    centre = np.array([width, height]) / 2
    view_from_frame = np.column_stack([linear, centre - linear @ centre])
    warped = cv2.warpAffine(frame, view_from_frame, (width, height), borderMode=cv2.BORDER_REFLECT)
    shadows = np.exp(random.normal(-0.15, 0.25, (12, 12))).astype(np.float32)
    tones = (np.linspace(0, 1, 256) ** np.exp(random.normal(0, 0.4)) * 255).astype(np.float32)
    lit = tones[warped.astype(np.uint8)] * cv2.resize(shadows, (width, height), interpolation=cv2.INTER_CUBIC)
    blurred = cv2.GaussianBlur(lit, (0, 0), random.uniform(0.3, 1.5))
    noisy = blurred + random.standard_normal(frame.shape, np.float32) * random.uniform(0, 4)
    return noisy.clip(0, 255).astype(np.uint8), view_from_frame


def _box_rows(scene: Scene, chosen: Longs, angles: Ints) -> Floats:
    blocks = scene.boxes(scene.corners[chosen], angles)
    return blocks.transpose(0, 2, 1).reshape(-1, BOXES)[: len(chosen)].astype(np.float32)


def patch_pairs(frame: Grey, count: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Box sums of up to `count` corners, row for row as seen in the frame and in another view of it."""
    view, view_from_frame = _another_view(frame, random)
    first, second = Scene(frame, count, _LEVELS), Scene(view, 2 * count, _LEVELS)
    expected = frame_points(first.corners) @ view_from_frame[:, :2].T + view_from_frame[:, 2]
    level_change = np.log(np.linalg.det(view_from_frame[:, :2])) / 2 / np.log(SCALE_STEP)
    found, levels = frame_points(second.corners), second.corners[:, LEVEL]
    miss = np.abs(expected.astype(np.float32).view(np.complex64) - found.view(np.complex64).T)
    same = miss < _SAME_CORNER_PX * LEVEL_SCALES[levels]
    same &= np.abs(first.corners[:, LEVEL, None] + level_change - levels) < 1
    left, right = np.nonzero(same)
    shuffled = random.permutation(len(left))
    one_each = shuffled[np.unique(left[shuffled], return_index=True)[1]]
    left, right = left[one_each], right[one_each]

    # Most pairs are upright, as most features are; the rest turn by their own angles where those agree.
    left_angles, right_angles = (
        first.orientations(count).angles[left],
        second.orientations(2 * count).angles[right],
    )
    agree = (left_angles - right_angles + 20) % FULL_TURN < 40
    own = agree & (random.random(len(left)) < 0.25)
    return _box_rows(first, left, left_angles * own), _box_rows(second, right, right_angles * own)


def _steady_filters(first: Floats, second: Floats, random: np.random.Generator) -> Doubles:
    """The directions in which patches differ most from each other and least between views (LDA)."""
    noise, axes = np.linalg.eigh(np.cov((first - second).T))
    whitening = axes / np.sqrt(noise + 0.02 * noise.mean())
    _, directions = np.linalg.eigh(whitening.T @ np.cov(first.T) @ whitening)
    # A random rotation shares the variance evenly, so that each signature bit is worth the same.
    return cast(Doubles, whitening @ directions[:, -FILTERS:] @ _random_rotation(random))


def _random_rotation(random: np.random.Generator) -> Doubles:
    return np.linalg.qr(random.normal(size=(FILTERS, FILTERS)))[0]


def _choose_tests(first: Floats, second: Floats) -> list[int]:
    """ORB's greedy search (Rublee et al.): take the best candidates that are uncorrelated with those taken.

    Besides splitting the patches evenly, a good test here gives the same answer in both views.
    """
    outcomes = first > 0
    order = np.argsort(np.abs(outcomes.mean(axis=0) - 0.5) + (outcomes != (second > 0)).mean(axis=0))
    centred = outcomes - outcomes.mean(axis=0, dtype=np.float32)
    centred /= np.linalg.norm(centred, axis=0) + 1e-6
    correlation = np.abs(centred.T @ centred)
    for limit in np.arange(0.1, 1, 0.01):
        chosen: list[int] = []
        worst = np.zeros(len(order))
        for test in order:
            if worst[test] < limit:
                chosen.append(test)
                worst = np.maximum(worst, correlation[test])
        if len(chosen) >= BITS:
            return chosen[:BITS]
    return list(order[:BITS])


def learn_tests(first: Floats, second: Floats, random: np.random.Generator) -> BinaryTests:
    """`first` and `second` are the stacked results of `patch_pairs`."""
    steady = _steady_filters(first, second, random)
    filters = np.round(steady * (FILTER_NORM / np.linalg.norm(steady, axis=0).max())).astype(np.int16)
    offsets = np.round(first.mean(axis=0, dtype=np.float64) @ filters).astype(np.int32)
    rotations = np.hstack([_random_rotation(random) for _ in range(_CANDIDATES // FILTERS)])
    candidates = np.round(rotations * RESPONSE_NORM).astype(np.float32)
    sample = random.permutation(len(first))[:_SELECTION_PAIRS]
    left, right = (
        (boxes[sample] @ filters - offsets).astype(np.float32) @ candidates for boxes in (first, second)
    )
    return BinaryTests(
        filters, offsets, np.ascontiguousarray(candidates[:, _choose_tests(left, right)], np.int16)
    )
