"""Whether two views show the same thing. The paper always names its best score; a match needs geometry."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from waysight.arrays import Floats, Longs
from waysight.classic.stock_orb import SCALE_STEP
from waysight.tree.codec import ANGLE, ANGLE_STEPS, COLUMN, GRID, LEVEL, ROW, View

_MAX_PAIRS = 200
"""The least repeated words are kept."""
_MAX_REPEATS = 6
_POSE_SLACK = 0.45
"""How far two pairs' turns may differ, as the logarithm of scale and the angle in radians, in quadrature."""
_NEAR, _DRIFT = 0.02, 0.25
"""How far a pair may stray from a seed's similarity: in longer sides, and for each one between them."""
_CROWD = 0.03
"""ORB finds one corner on several levels. Inliers this close together count once."""
_NEEDED_SPOTS = 7.0


class Agreement(NamedTuple):
    pairs: Floats
    """As `Index.correspondences` gives them."""
    evidence: float


def _shared_words(ours: View, theirs: View) -> tuple[Longs, Longs]:
    first, end = (np.searchsorted(theirs.words, ours.words, side) for side in ("left", "right"))
    own_repeats = np.searchsorted(ours.words, ours.words, "right") - np.searchsorted(ours.words, ours.words)
    repeats = own_repeats * (end - first)
    partners = np.where(repeats <= _MAX_REPEATS, end - first, 0)
    left = np.repeat(np.arange(len(ours.words)), partners)
    right = first[left] + np.arange(len(left)) - np.searchsorted(left, left)
    kept = np.argsort(repeats[left], kind="stable")[:_MAX_PAIRS]
    return left[kept], right[kept]


def _points(view: View, chosen: Longs) -> NDArray[np.complex128]:
    cells = view.poses[chosen][:, [COLUMN, ROW]] + 0.5 - GRID / 2
    points: NDArray[np.complex128] = cells @ np.array([1, 1j]) / GRID
    return points


def _spots(points: NDArray[np.complex128]) -> float:
    return float((1 / (np.abs(points[:, None] - points) < _CROWD).sum(axis=1)).sum())


def agreement(ours: View, theirs: View, roll_deg: float) -> Agreement:
    """Each pair of one word proposes a similarity. The best supported is refitted as an affine map."""
    left, right = _shared_words(ours, theirs)
    if not len(left):
        return Agreement(np.empty((0, 4), np.float32), 0.0)
    here, there = _points(ours, left), _points(theirs, right)
    change = theirs.poses[right].astype(np.int32) - ours.poses[left]
    turns = change[:, ANGLE] * (2 * np.pi / ANGLE_STEPS) + np.radians(roll_deg)
    gains = SCALE_STEP ** change[:, LEVEL] * np.exp(1j * turns)

    reach = gains[:, None] * (here - here[:, None])
    alike = np.abs(gains - gains[:, None]) < _POSE_SLACK * np.abs(gains[:, None])
    agrees = alike & (np.abs(there - there[:, None] - reach) < _NEAR + _DRIFT * np.abs(reach))
    seed = agrees.sum(axis=1).argmax()
    inliers = agrees[seed]
    terms = np.column_stack([here.real, here.imag, np.ones(len(here))])
    for tolerance in (2 * _NEAR, _NEAR, _NEAR):
        fitted = terms @ np.linalg.lstsq(terms[inliers], there[inliers], rcond=None)[0]
        inliers = alike[seed] & (np.abs(fitted - there) < tolerance)
    here, there = here[inliers], there[inliers]
    pairs = np.column_stack([here.real, here.imag, there.real, there.imag]).astype(np.float32)
    return Agreement(pairs, min(_spots(here), _spots(there)) / _NEEDED_SPOTS)
