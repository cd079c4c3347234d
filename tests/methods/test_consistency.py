"""Gui et al., equations 3 to 7, on features few enough to work out by hand."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from waysight.tree.consistency import Constraint, consistency, neighbourhoods


def poses(*rows):
    """Column, row, level and angle in 128ths of a turn."""
    return np.array(rows, np.uint8).reshape(-1, 4)


def score(ours, theirs, angle_rad=math.pi):
    """Each feature is a word, an angle, Δs and Δθ."""

    def unpacked(features):
        words, angles, *statistics = np.array(features).T
        return (
            words.astype(np.int32),
            poses(*((0, 0, 0, angle) for angle in angles)),
            np.column_stack(statistics).astype(np.float32),
        )

    return consistency(*unpacked(ours), *unpacked(theirs), angle_rad)


def test_the_constants_are_the_papers():
    assert Constraint() == (12, math.pi / 6)


def test_equation_4_averages_the_differences_within_the_disc():
    """R is 7.4 cells at level 0, 10.7 at level 2 and 8.9 at level 1."""
    features = poses((50, 50, 0, 2), (57, 50, 2, 124), (50, 58, 1, 32), (100, 100, 7, 64))
    expected = [
        [(0 + 2) / 2, (0 + 6) / 2],  # the third is 8 cells off, and angles differ the short way round
        [(2 + 0 + 1) / 3, (6 + 0 + 36) / 3],
        [(1 + 0) / 2, (30 + 0) / 2],
        [0, 0],
    ]
    np.testing.assert_allclose(neighbourhoods(features, 12.0), expected)


@given(st.integers(0, 2**32), st.integers(0, 60), st.integers(0, 127))
def test_equation_4_ignores_shift_and_rotation(seed, shift, turn):
    features = np.random.default_rng(seed).integers([64, 64, 8, 128], size=(40, 4), dtype=np.uint8)
    columns, rows, levels, angles = features.T
    moved = np.column_stack([63 - rows + shift, columns, levels, (angles + turn) % 128])
    np.testing.assert_array_equal(neighbourhoods(moved, 12.0), neighbourhoods(features, 12.0))


def test_equation_3_takes_the_better_of_the_ratios_5_and_6():
    assert score([(7, 0, 1.0, 30)], [(7, 0, 4.0, 20)]) == pytest.approx(2 / 3)
    assert score([(7, 0, 3.0, 10)], [(7, 0, 4.0, 20)]) == pytest.approx(3 / 4)


def test_only_a_leaf_with_one_feature_of_each_picture_counts():
    def features(*words):
        return [(word, 0, 1.0, 1.0) for word in words]

    assert score(features(1, 2, 2, 3, 4, 9), features(0, 1, 2, 3, 3, 5, 9)) == 2


def test_two_lone_features_are_no_sign_of_consistency():
    assert score([(7, 0, 0.0, 0.0)], [(7, 0, 0.0, 0.0)]) == 0


@pytest.mark.parametrize(("angle", "expected"), [(10, 2 / 3), (118, 2 / 3), (11, 1 / 4), (117, 1 / 4)])
def test_equation_7_drops_the_angles_term_beyond_30_degrees(angle, expected):
    assert score([(7, 0, 1.0, 30)], [(7, angle, 4.0, 20)], math.pi / 6) == pytest.approx(expected)


def test_with_no_threshold_opposite_angles_still_count():
    assert score([(7, 0, 1.0, 30)], [(7, 64, 4.0, 20)]) == pytest.approx(2 / 3)
