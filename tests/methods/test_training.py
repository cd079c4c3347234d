import cv2
import numpy as np
import pytest

import waysight
from tests.hub.scenes import front, view
from waysight import Method, Model, Place, Recognizer, TrainingOptions, WaysightError
from waysight.clustering import k_majority


def clutter(seed):
    blocks = np.random.default_rng(seed).integers(256, size=(40, 53), dtype=np.uint8)
    return cv2.resize(blocks, (640, 480), interpolation=cv2.INTER_CUBIC)


def train(method, words, photos, seed=0):
    readers = [lambda number=number: clutter(number) for number in range(photos)]
    return waysight.train(readers, TrainingOptions(method=method, words=words, seed=seed))


def first_ranked(model, method):
    """Through the model's file."""
    model = Model.from_bytes(model.to_bytes())
    recognizer = Recognizer(model)
    for number, name in enumerate(["bakery", "books", "cafe"]):
        recognizer.set_place(Place(name))
        recognizer.add_reference(number, name, waysight.describe(front(name), model))
    return recognizer.recognize(waysight.encode(view("books"), model=model, method=method)).ranking[0].id


def test_k_majority_takes_each_bit_by_vote_and_a_tie_as_zero():
    """Fornaciari et al., Algorithm 1."""
    descriptors = np.array([[0b1110], [0b1100], [0b1011], [0b1101]], np.uint16).repeat(16, axis=1)
    assert k_majority(descriptors, 1, 5, np.random.default_rng(0)).tolist() == [[0b1100] * 16]


def test_k_majority_stops_where_neither_step_of_algorithm_1_changes_anything():
    random = np.random.default_rng(0)
    bits = random.integers(2, size=(6, 256), dtype=np.uint8).repeat(41, axis=0) ^ (
        random.random((246, 256)) < 0.1
    )
    centres = k_majority(np.packbits(bits, axis=1).view(np.uint16), 6, 100, random)
    centre_bits = np.unpackbits(centres.view(np.uint8), axis=1)
    nearest = (bits[:, None] != centre_bits).sum(axis=2).argmin(axis=1)
    np.testing.assert_array_equal(
        [bits[nearest == word].mean(axis=0) > 0.5 for word in range(6)], centre_bits
    )


@pytest.mark.parametrize("words", [32, 33, 100, 512, 4097, 32_768])
def test_a_histogram_of_any_size(words):
    model = train(Method.HISTOGRAM, words, 20 + words // 250)
    assert model.vocabulary.size == words
    assert first_ranked(model, Method.HISTOGRAM) == "books"


@pytest.mark.parametrize(
    ("words", "photos", "branching"), [(32, 2, (4, 10)), (2500, 10, (3, 10, 10, 10)), (10**6, 540, (10,) * 6)]
)
def test_a_tree_of_any_depth_up_to_the_papers_six(words, photos, branching):
    model = train(Method.TREE, words, photos)
    assert model.vocabulary.branching == branching
    assert first_ranked(model, Method.GAGCC) == "books"


@pytest.mark.parametrize("method", [Method.HISTOGRAM, Method.TREE])
def test_the_seed_decides_the_model(method):
    assert train(method, 100, 1).id == train(method, 100, 1).id != train(method, 100, 1, seed=1).id


@pytest.mark.parametrize(
    ("method", "words", "message"),
    [
        (Method.HISTOGRAM, 31, "32 to 32768 words"),
        (Method.HISTOGRAM, 32_769, "32 to 32768 words"),
        (Method.HISTOGRAM, 32_768, "add photos or ask for fewer words"),
        (Method.TREE, 0, "32 to 1000000 words"),
        (Method.TREE, 10**6 + 1, "32 to 1000000 words"),
        (Method.TREE, 10**6, "add photos or ask for fewer words"),
    ],
)
def test_an_impossible_size_is_refused_with_the_reason(method, words, message):
    with pytest.raises(WaysightError, match=message):
        train(method, words, 2)
