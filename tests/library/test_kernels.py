"""The kernels against OpenCV and numpy."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import waysight
from tests.library.pictures import seen, sign
from waysight.clustering import k_majority
from waysight.frames import frame_fault
from waysight.hamming import nearest, to_blocks
from waysight.orb.binary_tests import RESPONSE_NORM, filter_responses, run_tests
from waysight.orb.extract import Scene, frame_points
from waysight.orb.fast import LEVEL, SCORE, X, Y, find_corners
from waysight.orb.patches import BOXES, FULL_TURN
from waysight.orb.pyramid import build_pyramid
from waysight.vocabulary import Vocabulary


def bits_of(descriptors):
    return np.unpackbits(descriptors.view(np.uint8), axis=1, bitorder="little")


def distances(first, second):
    return (bits_of(first)[:, None] != bits_of(second)[None]).sum(axis=2)


def random_descriptors(random, count):
    return random.integers(2**16, size=(count, 16), dtype=np.uint16)


def level_of(pyramid, level):
    return pyramid.pixels[pyramid.starts[level] : pyramid.starts[level + 1]].reshape(
        pyramid.heights[level], -1
    )


@pytest.mark.parametrize("size", [(640, 480), (333, 211), (41, 67)])
def test_fast_finds_opencvs_corners_with_opencvs_scores(size):
    picture, threshold, margin = seen(sign(1, size)), 10, 4
    ours = {
        (x, y): score for x, y, _, score in find_corners(build_pyramid(picture, 1), 0, 1, threshold, margin)
    }
    inside = cv2.FastFeatureDetector.create(threshold).detect(picture)
    theirs = {
        (int(x), int(y)): point.response
        for point in inside
        for x, y in [point.pt]
        if margin <= x < size[0] - margin and margin <= y < size[1] - margin
    }
    assert theirs
    # OpenCV's score is the highest threshold that still passes, one below the arc's contrast.
    assert {spot: ours[spot] - 1 for spot in theirs} == theirs
    # OpenCV drops both of two equal neighbours, and we keep one.
    unsuppressed = cv2.FastFeatureDetector.create(threshold, nonmaxSuppression=False).detect(picture)
    assert set(ours) <= {(int(point.pt[0]), int(point.pt[1])) for point in unsuppressed}


def test_each_pyramid_level_is_opencvs_area_resize_of_the_last():
    pyramid = build_pyramid(sign(2, (625, 500)), 4)
    for level in range(1, 4):
        ours = level_of(pyramid, level)
        theirs = cv2.resize(level_of(pyramid, level - 1), ours.shape[::-1], interpolation=cv2.INTER_AREA)
        difference = np.abs(ours.astype(int) - theirs)
        assert difference.mean() < 0.3
        assert difference.max() <= 8  # the weights are rounded to sixteenths


def test_corners_are_spread_over_the_picture_and_keep_out_of_the_mask():
    picture = sign(3)
    picture[:, 320:] = picture[:, 320:] // 3 + 80
    points = frame_points(Scene(picture, 400, range(1, 9)).corners)
    assert (points[:, 0] > 330).mean() > 0.1
    masked = frame_points(Scene(picture, 400, range(1, 9), np.array([[0, 1]], np.uint8)).corners)
    assert len(masked) > 100
    assert masked[:, 0].min() > 310


def test_a_features_own_angle_points_at_the_brighter_side():
    picture = np.full((200, 200), 40, np.uint8)
    picture[100:, 100:] = 220
    for quarter in range(4):
        scene = Scene(cv2.GaussianBlur(np.rot90(picture, -quarter).copy(), (0, 0), 1), 1, range(1))
        expected = FULL_TURN // 8 + quarter * FULL_TURN // 4
        assert abs(scene.orientations(1).angles[0] - expected) <= 3


def test_a_patch_turned_with_the_picture_is_described_alike():
    picture, tests = sign(4, (625, 625)), waysight.default_model().quantiser.tests
    scene, turned = Scene(picture, 200, range(1)), Scene(np.rot90(picture, -1).copy(), 200, range(1))
    moved = scene.corners.copy()
    moved[:, X], moved[:, Y] = 624 - scene.corners[:, Y], scene.corners[:, X]
    upright, quarter = np.zeros(200, np.int32), np.full(200, FULL_TURN // 4, np.int32)
    original = run_tests(scene.responses(scene.corners, upright, tests), tests.weights)
    steered = run_tests(turned.responses(moved, quarter, tests), tests.weights)
    unsteered = run_tests(turned.responses(moved, upright, tests), tests.weights)
    assert (scene.corners[:, LEVEL] == 0).all() and (scene.corners[:, SCORE] > 0).all()
    assert np.diag(distances(original, steered)).mean() < 8
    assert np.diag(distances(original, unsteered)).mean() > 90


def test_filters_and_binary_tests_are_matrix_products():
    tests = waysight.default_model().quantiser.tests
    scene = Scene(sign(5), 300, range(1, 9))
    boxes = scene.boxes(scene.corners, np.zeros(300, np.int32))
    responses = filter_responses(boxes, 300, tests.filters, tests.offsets)
    exact = boxes.transpose(0, 2, 1).reshape(-1, BOXES)[:300].astype(float) @ tests.filters - tests.offsets
    assert (
        np.abs(responses - RESPONSE_NORM * exact / np.linalg.norm(exact, axis=1, keepdims=True)).max() < 1.5
    )
    assert np.array_equal(
        bits_of(run_tests(responses, tests.weights)), responses.astype(int) @ tests.weights > 0
    )


@given(st.integers(0, 2**32), st.integers(1, 200), st.integers(0, 20))
def test_nearest_is_numpys_argmin(seed, stored_count, asked_count):
    random = np.random.default_rng(seed)
    stored = random_descriptors(random, stored_count)
    stored[-1] = stored[0]
    asked = np.vstack([random_descriptors(random, asked_count), stored[:1], ~stored[:1]])
    assert np.array_equal(nearest(asked, to_blocks(stored)), distances(asked, stored).argmin(axis=1))


def test_k_majority_ends_with_each_centre_its_members_majority():
    random = np.random.default_rng(0)
    noise = np.bitwise_and.reduce([random_descriptors(random, 1000) for _ in range(3)])
    descriptors = np.repeat(random_descriptors(random, 10), 100, axis=0) ^ noise
    centres = k_majority(descriptors, 10, 100, np.random.default_rng(1))
    members = distances(descriptors, centres).argmin(axis=1)
    majorities = [bits_of(descriptors[members == cluster]).mean(axis=0) > 0.5 for cluster in range(10)]
    assert np.array_equal(bits_of(centres), majorities)
    assert np.array_equal(centres, k_majority(descriptors, 10, 100, np.random.default_rng(1)))
    assert not np.array_equal(centres, k_majority(descriptors, 10, 100, np.random.default_rng(2)))


def test_a_tree_takes_the_nearest_child_at_each_level():
    random = np.random.default_rng(0)
    descriptors = random_descriptors(random, 600)
    tree = Vocabulary.train(descriptors, [5, 40], 4, random)
    parents = distances(descriptors, tree.centres[:5]).argmin(axis=1)
    children = distances(descriptors, tree.centres[5:]).reshape(600, 5, 40)[np.arange(600), parents]
    assert np.array_equal(tree.words(descriptors), parents * 40 + children.argmin(axis=1))


@pytest.mark.parametrize("side", [8, 16, 20])
def test_crisp_blocks_are_not_taken_for_blur_wherever_their_edges_fall(side):
    blocks = np.random.default_rng(0).integers(256, size=(480 // side, 640 // side), dtype=np.uint8)
    assert frame_fault(blocks.repeat(side, axis=0).repeat(side, axis=1)) is None


@pytest.mark.parametrize(("level", "reason"), [(6, "dark_frame"), (18, "dark_frame"), (120, "blank_frame")])
@pytest.mark.parametrize("noise", [0, 2, 5])
def test_a_covered_lens_is_known_through_the_sensors_noise(level, reason, noise):
    frame = np.random.default_rng(0).normal(level, noise, (480, 640)).clip(0, 255).astype(np.uint8)
    assert frame_fault(frame) == reason
