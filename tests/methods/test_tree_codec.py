import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from waysight.classic.stock_orb import MAX_FEATURES
from waysight.errors import PayloadError, WaysightError
from waysight.tree.codec import View, read_body, read_description, write_body, write_description

POSE_LIMITS = [128, 128, 8, 128]
sizes = st.sampled_from([40, 1000, 2000, 10_000, 1_000_000])


@st.composite
def views(draw, size):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.integers(0, MAX_FEATURES))
    words = random.choice([0, size - 1, *random.integers(size, size=draw(st.integers(0, 900)))], count)
    return View.of(words, random.integers(POSE_LIMITS, size=(count, 4), dtype=np.uint8))


def assert_is_sound(view, size):
    assert len(view.words) == len(view.poses) <= MAX_FEATURES
    assert view.words.tolist() == sorted(word for word in view.words if 0 <= word < size)
    assert (view.poses < POSE_LIMITS).all()


def test_a_body_coded_by_hand():
    body = write_body(View.of(np.array([0x123]), np.array([[5, 127, 2, 64]], np.uint8)), 10_000)
    low_bits_column_row_level_angle = "0011 0000101 1111111 010 1000000"
    assert body[:2] == b"\0\1"
    assert body[2:6] == int(low_bits_column_row_level_angle.replace(" ", "") + "0000", 2).to_bytes(4)


@given(sizes, st.data())
def test_a_body_keeps_every_word_and_pose(size, data):
    view = data.draw(views(size))
    np.testing.assert_equal(read_body(write_body(view, size), size), view)


@given(sizes, st.data())
def test_a_damaged_body_is_sound_or_refused(size, data):
    body = write_body(data.draw(views(size)), size)
    at, skipped = data.draw(st.integers(0, len(body))), data.draw(st.sampled_from([0, 1, 2, 9999]))
    try:
        view = read_body(body[:at] + data.draw(st.binary(max_size=2)) + body[at + skipped :], size)
    except PayloadError:
        return
    assert_is_sound(view, size)


def test_a_word_beyond_the_vocabulary_is_refused():
    body = write_body(View.of(np.array([2999]), np.zeros((1, 4), np.uint8)), 3000)
    with pytest.raises(PayloadError, match="not in the model"):
        read_body(body, 2999)


@given(sizes, st.data())
def test_a_description_keeps_both_views(size, data):
    own = data.draw(views(size))
    upright_words = size - 1 - own.words
    read = read_description(write_description(own.words, upright_words, own.poses), size)
    np.testing.assert_equal(read, (own, View.of(upright_words, own.poses)))


@given(st.lists(st.sampled_from([0, 0, 0, 0, 0, 1, 7, 200]), max_size=36).map(bytes))
def test_any_description_is_sound_or_refused(content):
    try:
        both = read_description(content, 10_000)
    except WaysightError:
        return
    for view in both:
        assert_is_sound(view, 10_000)
