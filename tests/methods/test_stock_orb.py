import cv2
import numpy as np
import pytest

from tests.hub.scenes import front
from waysight.classic.stock_orb import extract, shrink
from waysight.tree.codec import ANGLE, poses_of


def differing_bits(first, second):
    return np.bitwise_count(first[:, None] ^ second).sum(axis=2)


@pytest.mark.parametrize(
    ("shape", "shrunk"), [((480, 640), (240, 320)), ((640, 480), (320, 240)), ((1, 640), (1, 320))]
)
def test_a_frame_is_brought_to_320_by_240_and_keeps_its_shape(shape, shrunk):
    assert shrink(np.zeros(shape, np.uint8)).shape == shrunk


def test_the_descriptors_are_opencvs_own():
    picture = shrink(front("bakery"))
    theirs = cv2.ORB.create().detectAndCompute(picture, None)[1]
    assert len(theirs) > 300
    assert sorted(map(bytes, extract(picture).descriptors)) == sorted(map(bytes, theirs))


def test_steering_by_gravity_keeps_the_corners_and_their_own_angles():
    picture = shrink(front("bakery"))
    own, upright = extract(picture), extract(picture, roll_deg=0.0)
    np.testing.assert_equal(own[1:], upright[1:])
    assert (own.descriptors != upright.descriptors).any()


def test_a_known_roll_changes_neither_a_descriptor_nor_its_angle_to_gravity():
    """Gui et al., section 5.2. After a quarter turn anticlockwise, gravity points along +x."""
    picture = shrink(front("bakery"))
    upright, rolled = extract(picture, roll_deg=0.0), extract(np.rot90(picture).copy(), roll_deg=90.0)
    distances = differing_bits(upright.descriptors, rolled.descriptors)
    assert np.median(distances.min(axis=1)) < 5
    angles, rolled_angles = poses_of(upright)[:, ANGLE], poses_of(rolled, 90.0)[:, ANGLE]
    assert np.mean(angles == rolled_angles[distances.argmin(axis=1)]) > 0.8


def test_no_feature_is_taken_under_the_mask():
    features = extract(shrink(front("bakery")), np.array([[0, 1]], np.uint8))
    assert len(features.points) > 100
    assert features.points[:, 0].min() > -0.01
