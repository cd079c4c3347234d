"""Find the view that relates a query to one reference, and weigh what speaks for and against it."""

from typing import NamedTuple

import numpy as np

from waysight.arrays import Descriptors, Doubles, Floats, Ints, Shorts, UnsignedShorts
from waysight.orb.pyramid import SCALE_STEP
from waysight.signature.features import ANGLE, SCALE, X, Y
from waysight.signature.geometry import (
    angle_apart,
    best_seed,
    columns,
    fit_view,
    refine_view,
    similarity,
    strongest,
)
from waysight.signature.matching import (
    ANGLE_SLACK,
    LEVEL_SLACK,
    FreeMatches,
    expect,
    match_freely,
    match_guided,
)
from waysight.simd import inline, kernel

_MOST_FREE_MATCHES = 160
_CROWD_PX = 20.0
_OFF_CENTRE_FALL, _USUAL_OFF_CENTRE = 0.4, 0.4
"""What lies at the edge of either picture is more often background."""
_GROUND_DISCOUNT = 0.3
"""At the bottom of the frame, where road markings and dashboards look the same everywhere."""
_FAIR_CLOSENESS, _FAIR_WEIGHT = 0.3, 1.8
_CRISP_CLOSENESS, _CRISP_WEIGHT, _CRISP_ALLOWANCE = 0.4, 10.0, 0.7
_PARALLAX_PX = 20.0
"""A true partner may lie this far from where the view puts it."""
_DECOY_SHIFT_PX = 60
_DECOY_ALLOWANCE, _DECOY_WEIGHT = 0.15, 3.2
_WORTH_A_DECOY = 3.0
"""Less evidence than this names no place, so it need not be doubted."""
_LEAST_TRUST = 0.02
_YIELD_POWER = 0.2
"""Pairs prove more when a larger share of the features that had a chance found one."""


class Verified(NamedTuple):
    """For each query feature, its partner under the best view and what that pair proves."""

    partners: Ints
    evidence: Floats
    trust: float
    """From 0 to 1: low where the pictures are made of the same parts, differently arranged."""


@kernel
def _misplacement(
    poses: Shorts, theirs: Shorts, view: Doubles, free: FreeMatches, partners: Ints, closeness: Floats
) -> float:
    """How much speaks against the view: features whose own spot fits badly, while another spot fits well.

    Two different signs in one typeface have many such. Bad light gives none, since then no spot fits well.
    """
    fair = crisp = 0.0
    for row in range(len(partners)):
        if partners[row] < 0 or free.closeness[row] <= max(closeness[row], _FAIR_CLOSENESS):
            continue
        x, y, magnification, angle = expect(view, poses, row)
        other = free.partners[row]
        away_px = np.hypot(theirs[X, other] - x, theirs[Y, other] - y) / magnification
        levels = theirs[SCALE, other] - poses[SCALE, row] - np.log(magnification) / np.log(SCALE_STEP)
        is_unlike = abs(levels) > LEVEL_SLACK or angle_apart(theirs[ANGLE, other] - angle) > ANGLE_SLACK
        share = 1.0 if is_unlike else min(max(away_px / _PARALLAX_PX - 1, 0), 1)
        fair += share * (free.closeness[row] - max(closeness[row], _FAIR_CLOSENESS))
        crisp += share * max(free.closeness[row] - max(closeness[row], _CRISP_CLOSENESS), 0)
    return _FAIR_WEIGHT * fair + _CRISP_WEIGHT * max(crisp - _CRISP_ALLOWANCE, 0)


@inline
def _overlap(poses: Shorts, first: int, second: int) -> np.float32:
    x, y = np.float32(poses[X, first] - poses[X, second]), np.float32(poses[Y, first] - poses[Y, second])
    return np.float32(max(np.float32(1) - (x * x + y * y) * np.float32(1 / _CROWD_PX**2), np.float32(0)))


@kernel
def _thin_crowds(ours: Shorts, theirs: Shorts, closeness: Floats) -> Floats:
    """Overlapping patches tell the same story, so each pair is discounted by the better ones beside it."""
    evidence = np.zeros_like(closeness)
    order = strongest(closeness, len(closeness))
    for rank, row in enumerate(order):
        our_crowd = their_crowd = np.float32(0)
        for better in order[:rank]:
            our_crowd += _overlap(ours, row, better)
            their_crowd += _overlap(theirs, row, better)
        evidence[row] = closeness[row] / (1 + max(our_crowd, their_crowd))
    return evidence


@kernel
def _decoy_evidence(
    descriptors: Descriptors,
    poses: Shorts,
    typical: Floats,
    blocks: UnsignedShorts,
    theirs: Shorts,
    view: Doubles,
) -> float:
    """What a view that is wrong on purpose finds. Any line of lettering fits another about as well when slid along."""
    found = 0.0
    for shift_px in (-_DECOY_SHIFT_PX, _DECOY_SHIFT_PX):
        slid = poses.copy()
        for row in range(slid.shape[1]):
            slid[X, row] += shift_px
        partners, closeness = match_guided(descriptors, slid, typical, blocks, theirs, view)
        found += _thin_crowds(poses, columns(theirs, partners), closeness).sum()
    return found / 2


@inline
def _centrality(poses: Shorts, column: int | np.integer, size: Shorts) -> float:
    x, y = 2 * poses[X, column] / size[0], 2 * poses[Y, column] / size[1]
    return float(np.exp(-_OFF_CENTRE_FALL * (x * x + y * y - _USUAL_OFF_CENTRE)))


@kernel
def verify(
    descriptors: Descriptors,
    poses: Shorts,
    size: Shorts,
    blocks: UnsignedShorts,
    theirs: Shorts,
    their_size: Shorts,
) -> Verified:
    free = match_freely(descriptors, blocks)
    best = strongest(free.weights, _MOST_FREE_MATCHES)
    if len(best) < 2:
        return Verified(free.partners, np.zeros_like(free.weights), 1.0)
    left, right, weights = columns(poses, best), columns(theirs, free.partners[best]), free.weights[best]
    seed, agreeing = best_seed(left, right, weights)
    seed_view = similarity(left, right, seed)
    view = fit_view(left, right, agreeing, seed_view)
    view = refine_view(left, right, agreeing, view, seed_view, 40.0)
    view = refine_view(left, right, weights, view, seed_view, 25.0)

    partners, closeness = match_guided(descriptors, poses, free.typical, blocks, theirs, view)
    evidence = _thin_crowds(poses, columns(theirs, partners), closeness)
    paired, plain_total = np.flatnonzero(evidence), evidence.sum()
    pair_yield = (3 * (len(paired) + 3) / (np.count_nonzero(partners >= 0) + 30)) ** _YIELD_POWER
    for row in paired:
        height = 1 - _GROUND_DISCOUNT * min(max(2 * poses[Y, row] / size[1], 0), 1)
        centrality = _centrality(poses, row, size) * _centrality(theirs, partners[row], their_size)
        evidence[row] *= height * centrality
    doubt = _misplacement(poses, theirs, view, free, partners, closeness) / (evidence.sum() + 1e-6)
    if (1 - doubt**2) * evidence.sum() * pair_yield > _WORTH_A_DECOY:
        decoy_share = _decoy_evidence(descriptors, poses, free.typical, blocks, theirs, view) / plain_total
        doubt += _DECOY_WEIGHT * max(decoy_share - _DECOY_ALLOWANCE, 0)
    return Verified(partners, evidence * np.float32(pair_yield), max(1 - doubt**2, _LEAST_TRUST))
