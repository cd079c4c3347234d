import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import waysight
from waysight import Method
from waysight.classic.stock_orb import MAX_FEATURES
from waysight.classic.word_code import WordCode, within_budget
from waysight.errors import PayloadError
from waysight.histogram import paper_codec
from waysight.query import unpack
from waysight_io.photos import read_photo

SHIPPED = waysight.default_model(Method.HISTOGRAM).code
codes = st.just(SHIPPED) | st.sampled_from([1, 32, 1000, 32_768]).map(WordCode.plain)


@st.composite
def bags(draw, size):
    """From spread over every word to heaped on one."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    used = random.integers(size, size=draw(st.integers(1, 2000)))
    return random.choice(used, draw(st.integers(0, MAX_FEATURES))).astype(np.int32)


@given(codes, st.data())
def test_it_keeps_every_word_and_count(code, data):
    words = data.draw(bags(len(code.bases)))
    assert code.read(code.write(words)).tolist() == sorted(words)


@given(codes, st.binary(max_size=200))
def test_any_bytes_are_the_one_code_of_a_bag_or_are_refused(code, content):
    try:
        words = code.read(content)
    except PayloadError:
        return
    assert code.write(words) == content
    assert all(0 <= word < len(code.bases) for word in words)


def test_more_features_than_a_device_sends_are_refused():
    with pytest.raises(PayloadError):
        SHIPPED.read(SHIPPED.write(np.arange(MAX_FEATURES + 1, dtype=np.int32)))


def test_the_layout_does_not_drift():
    """Devices and hubs of different releases must read each other."""
    assert WordCode.plain(32).write(np.array([0, 3, 3, 3, 17, 31], np.int32)).hex() == "785f4a4f"


def test_untrained_it_comes_near_the_information_in_500_features_of_512_words():
    random = np.random.default_rng(0)
    information_bytes = math.log2(math.comb(500 + 511, 511)) / 8
    every_histogram_alike = (random.multinomial(500, random.dirichlet(np.ones(512))) for _ in range(20))
    lengths = [len(WordCode.plain(512).write(np.repeat(np.arange(512), h))) for h in every_histogram_alike]
    assert round(information_bytes) == 126
    assert np.mean(lengths) < information_bytes + 5


@given(st.integers(0, MAX_FEATURES), st.integers(4, 600))
def test_features_are_dropped_until_the_body_fits(count, budget):
    body = within_budget(lambda kept: bytes(4 + kept), count, budget)
    assert min(4 + count, budget - 4) <= len(body) <= budget


def test_on_real_photos_it_takes_at_most_seven_tenths_of_the_papers_codec(shared_data):
    ours = theirs = 0
    for path in sorted((shared_data / "sets" / "buildings" / "photos").iterdir())[:30]:
        body = unpack(waysight.encode(read_photo(path).grey, method=Method.HISTOGRAM)).body
        counts = np.bincount(SHIPPED.read(body), minlength=512)
        ours, theirs = ours + len(body), theirs + len(paper_codec.compress(counts / counts.sum()))
    assert ours <= 0.7 * theirs
