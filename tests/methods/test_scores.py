"""Histogram intersection, average precision and equation 2 of Gui et al., against their definitions."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from waysight import Capture, Method, default_model
from waysight.classic.bags import Overlap, post_bags
from waysight.classic.ranking import highest_first, rank_places
from waysight.histogram.evidence import agreements_of
from waysight.query import Query
from waysight.search import Candidates
from waysight.tree.codec import View, write_body, write_description
from waysight.tree.consistency import Constraint
from waysight.tree.index import TreeIndex

bags = st.lists(st.integers(0, 20) | st.just(1_111_099), max_size=12).map(lambda bag: np.array(bag, np.int32))


def candidates(places, shards, references=()):
    places = np.array(places, np.int64)
    return Candidates(
        places, None, None, sum(places >= 0), shards, lambda slots: [references[s] for s in slots]
    )


def test_histogram_intersection_worked_by_hand():
    postings = post_bags([np.array([0, 0, 1, 2]), np.array([3]), np.array([0, 1])])
    overlap = Overlap(np.array([0, 1, 1, 1]), candidates([0, 1, 2], [(0, postings)]))
    assert overlap.intersections().tolist() == [1 / 4 + 1 / 4, 0, 1 / 4 + 1 / 2]


@given(bags, st.lists(st.tuples(bags, st.booleans()), min_size=1, max_size=9), st.integers(1, 4))
def test_the_inverted_file_gives_what_comparing_every_bag_would(asked, references, shard_size):
    held, places = [bag for bag, _ in references], [0 if is_near else -1 for _, is_near in references]
    shards = [
        (first, post_bags(held[first : first + shard_size])) for first in range(0, len(held), shard_size)
    ]
    overlap, words = Overlap(asked, candidates(places, shards)), np.unique(asked)
    weights = np.arange(1, len(words) + 1, dtype=np.float32)

    def shares(bag):
        return (bag == words[:, None]).sum(axis=1) / max(len(bag), 1)

    assert overlap.holders().tolist() == [
        sum(near and word in bag for bag, near in references) for word in words
    ]
    expected = [weights @ np.minimum(shares(asked), shares(bag)) for bag in held]
    assert overlap.intersections(weights) == pytest.approx(expected, rel=1e-5)


@given(st.lists(st.floats(0, 1e6, width=32).map(abs) | st.just(0.5), max_size=30))
def test_equal_scores_keep_their_order(scores):
    scores = np.array(scores, np.float32)
    assert highest_first(scores).tolist() == np.argsort(-scores, kind="stable").tolist()


def test_average_precision_worked_by_hand():
    """The ranking is A B B A C."""
    best, precisions = rank_places(np.array([0.5, 0.9, 0.8, 0.1, 0.7], np.float32), np.array([0, 0, 1, 2, 1]))
    assert best.tolist() == [1, 2, 3]
    assert precisions == pytest.approx([(1 / 1 + 2 / 4) / 2, (1 / 2 + 2 / 3) / 2, 1 / 5])


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from([0, 1, 255, 2**40, 2**63 - 1])), min_size=1))
def test_average_precision_is_its_definition(references):
    ranking = [place for _, place in sorted(references, key=lambda reference: -reference[0])]

    def defined(place):
        ranks = [rank for rank, found in enumerate(ranking, 1) if found == place]
        return np.mean([hits / rank for hits, rank in enumerate(ranks, 1)])

    similarities, places = np.array(references).T.copy()
    best, precisions = rank_places(similarities.astype(np.float32), places)
    assert places[best].tolist() == list(dict.fromkeys(ranking))
    assert precisions == pytest.approx([defined(place) for place in places[best]])


@pytest.mark.parametrize(("method", "pair_score"), [(Method.TREE, 0), (Method.FGCC, 1)])
def test_equation_2_worked_by_hand(method, pair_score):
    """In a tree of depth 3, leaf 123 lies under node 12. Every S is 1, as the poses are the same."""
    index, poses = TreeIndex([10, 10, 10], Constraint()), np.array([[9, 9, 0, 0], [9, 9, 1, 0]], np.uint8)
    references = [index.read(write_description(words, words, poses)) for words in ([123, 456], [129, 999])]
    body = write_body(View.of(np.array([123, 450]), poses), 1000)
    query = Query(capture=Capture(), model_id="", method=method, frame_fault=None, body=body)
    first, second = index.search(query, candidates([0, 1], [(0, index.post(references))], references))
    of_one, of_both = math.log(3 / 1), math.log(3 / 2)
    node_12, node_45, leaf_123 = of_both, of_one, of_one + pair_score
    ratio = math.exp((first.merit - second.merit) / 4)
    assert ratio == pytest.approx((node_12 + node_45 + leaf_123) / node_12, rel=1e-4)


@given(st.integers(0, 2**32))
def test_agreement_is_the_cosine_of_what_the_themes_leave(seed):
    themes = default_model(Method.HISTOGRAM).themes
    first, second = np.random.default_rng(seed).integers(512, size=(2, 300))
    roots = np.sqrt([np.bincount(bag, minlength=512) for bag in (first, second)])
    left = roots - roots @ themes.T @ themes
    cosine = left[0] @ left[1] / np.linalg.norm(left, axis=1).prod()
    assert agreements_of(first, [first, second, second[:0]], themes) == pytest.approx(
        [1, cosine, 0], abs=1e-4
    )
