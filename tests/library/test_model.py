from contextlib import suppress
from functools import partial
from importlib import resources

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import waysight
from tests.library.pictures import ask, enrol, seen, sign, verdict
from waysight import Model, Place, Reason, Recognizer, TrainingOptions, WaysightError

PHOTOS = [partial(sign, seed) for seed in range(100, 104)]


@pytest.fixture(scope="module")
def trained():
    return waysight.train(PHOTOS, TrainingOptions(words=256, seed=1))


def test_the_shipped_model_is_small_and_named_by_its_content():
    content = (resources.files("waysight") / "models" / "signature.model").read_bytes()
    assert len(content) <= 2_000_000
    assert Model.from_bytes(content).to_bytes() == content
    assert Model.from_bytes(content[:-1] + bytes([content[-1] ^ 1])).id != waysight.default_model().id


def test_training_is_repeatable_and_its_model_recognises(trained):
    assert waysight.train(PHOTOS, TrainingOptions(words=256, seed=1)).id == trained.id
    recognizer = Recognizer(Model.from_bytes(trained.to_bytes()))
    enrol(recognizer, 1, "shop", sign(1))
    assert [verdict(ask(recognizer, seen(sign(seed)))) for seed in (1, 2)] == ["shop", Reason.WEAK_EVIDENCE]


def test_a_marked_mistake_carries_over_to_a_new_model(trained):
    recognizer = Recognizer(trained)
    enrol(recognizer, 1, "shop", sign(1))
    poster = sign(2)
    poster[:, :300] = sign(1)[:, :300]
    assert verdict(ask(recognizer, seen(poster))) == "shop"
    recognizer.add_mistake(1, "shop", waysight.encode(seen(poster, seed=1)), waysight.default_model())
    assert verdict(ask(recognizer, seen(poster))) == Reason.MARKED_WRONG


@pytest.mark.parametrize(
    ("photos", "options", "message"),
    [
        ([], TrainingOptions(), "no photos"),
        ([lambda: np.zeros((99, 99), np.uint8)], TrainingOptions(), "too little detail"),
        (PHOTOS, TrainingOptions(words=1000), "power of two"),
        (PHOTOS, TrainingOptions(seed=-1), "negative"),
    ],
)
def test_training_says_what_is_wrong(photos, options, message):
    with pytest.raises(WaysightError, match=message):
        waysight.train(photos, options)


@given(st.integers(0, 130) | st.integers(0, 10**6), st.binary(max_size=4), st.integers(0, 4))
def test_a_damaged_model_is_refused_or_still_safe_to_run(trained, at, patch, cut):
    content = trained.to_bytes()
    at %= len(content)
    with suppress(WaysightError):
        model = Model.from_bytes(content[:at] + patch + content[at + cut :])
        assert len(waysight.encode(np.eye(64, dtype=np.uint8) * 255, model=model)) <= 3000


def test_a_newer_format_asks_for_a_newer_release(trained):
    with pytest.raises(WaysightError, match="newer"):
        Model.from_bytes(trained.to_bytes().replace(b"WSMODEL\x01", b"WSMODEL\x02"))


@given(st.integers(1, 90_000))
def test_a_truncated_description_is_refused_or_holds_no_stray_word(cut):
    recognizer, description = Recognizer(), waysight.describe(np.tile(sign(1)[:60, :80], (8, 8)))
    recognizer.set_place(Place("shop"))
    with suppress(WaysightError):
        recognizer.add_reference(1, "shop", description[:-cut])
    assert ask(recognizer, np.eye(99, dtype=np.uint8) * 255).place is None


def test_a_description_of_another_model_is_refused(trained):
    recognizer = Recognizer()
    recognizer.set_place(Place("shop"))
    with pytest.raises(WaysightError, match=trained.id):
        recognizer.add_reference(1, "shop", waysight.describe(sign(1), trained))
