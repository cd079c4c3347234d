"""Each of the papers' methods through the library's one pipeline."""

import contextlib
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

import waysight
from tests.hub.scenes import front, view
from waysight import Capture, Fix, Method, Model, Place, Position, Reason, Recognizer, Status, WaysightError
from waysight.query import MIN_BUDGET_BYTES, pack, unpack

pytestmark = pytest.mark.parametrize("method", [Method.HISTOGRAM, Method.TREE, Method.FGCC, Method.GAGCC])

SHOPS = ["bakery", "books", "cafe", "cycles", "hardware"]
STRANGERS = [f"stranger {number}" for number in range(12)]
HERE = Position(45.0, 9.0)


@cache
def description(name, model):
    return waysight.describe(front(name), model)


@cache
def payload(name, method, fix=None):
    return waysight.encode(view(name), Capture(fix=fix), method=method)


def enrol(method, *places):
    """Each is a shop's name, or a `Place` whose name is the shop that it looks like."""
    recognizer = Recognizer(waysight.default_model(method))
    for number, place in enumerate(places):
        place = Place(place, place) if isinstance(place, str) else place
        recognizer.set_place(place)
        recognizer.add_reference(number, place.id, description(place.name, recognizer.model))
    return recognizer


def named(recognizer, query):
    result = recognizer.recognize(query)
    return result.place.id if result.place else result.status


def test_it_names_what_is_enrolled_and_nothing_else(method):
    recognizer = enrol(method, *SHOPS)
    assert [named(recognizer, payload(name, method)) for name in SHOPS] == SHOPS
    assert {named(recognizer, payload(name, method)) for name in STRANGERS} == {Status.UNKNOWN}


def test_a_catalogue_of_one_photo(method):
    """IDF over one photo is zero, and its average precision is always 1."""
    recognizer = enrol(method, "bakery")
    assert named(recognizer, payload("bakery", method)) == "bakery"
    assert {named(recognizer, payload(name, method)) for name in STRANGERS} == {Status.UNKNOWN}


def test_gps_leaves_one_candidate(method):
    recognizer = enrol(method, Place("near", "bakery", HERE), Place("far", "books", HERE.moved(5000, 0)))
    fix = Fix(HERE.lat, HERE.lon, 20)
    assert named(recognizer, payload("bakery", method, fix)) == "near"
    assert named(recognizer, payload("books", method, fix)) == Status.UNKNOWN


def test_two_branches_are_told_apart_by_position_or_not_at_all(method):
    there = HERE.moved(5000, 0)
    recognizer = enrol(method, Place("here", "bakery", HERE), Place("there", "bakery", there), "books")
    assert named(recognizer, payload("bakery", method, Fix(there.lat, there.lon, 20))) == "there"
    assert named(recognizer, payload("bakery", method)) == Status.AMBIGUOUS


def test_a_branch_with_a_worse_photo_still_makes_it_no_match(method):
    recognizer = enrol(method, "bakery", "books", "cafe")
    partly_hidden = front("bakery").copy()
    partly_hidden[:, 480:] = front("cycles")[:, 480:]
    recognizer.set_place(Place("other branch"))
    recognizer.add_reference(9, "other branch", waysight.describe(partly_hidden, recognizer.model))
    assert recognizer.recognize(payload("bakery", method)).place is None


def test_a_removed_photo_is_forgotten_and_the_rest_stay(method):
    recognizer = enrol(method, *SHOPS)
    assert named(recognizer, payload("bakery", method)) == "bakery"
    recognizer.remove_reference(0)
    assert [named(recognizer, payload(name, method)) for name in SHOPS] == [Status.UNKNOWN, *SHOPS[1:]]


def test_a_match_marked_wrong_does_not_recur(method):
    recognizer = enrol(method, *SHOPS)
    recognizer.add_mistake(1, "bakery", payload("bakery", method))
    again = waysight.encode(view("bakery", 2.0, 0.88), method=method)
    assert recognizer.recognize(again).reason == Reason.MARKED_WRONG


def test_a_camera_on_its_side_is_no_loss_when_it_says_so(method):
    rolled = waysight.encode(np.rot90(view("cafe")), Capture(roll_deg=90), method=method)
    assert named(enrol(method, *SHOPS), rolled) == "cafe"


@pytest.mark.parametrize(
    ("shape", "level", "reason"),
    [
        ((480, 640), 0, Reason.DARK_FRAME),
        ((480, 640), 128, Reason.BLANK_FRAME),
        ((1, 900), 0, Reason.DARK_FRAME),
    ],
)
def test_a_frame_with_no_features_is_reported_as_that(method, shape, level, reason):
    frame = np.full(shape, level, np.uint8)
    recognizer = enrol(method, "bakery")
    recognizer.set_place(Place("void"))
    recognizer.add_reference(9, "void", waysight.describe(frame, recognizer.model))
    assert recognizer.recognize(waysight.encode(frame, method=method)).reason == reason
    assert named(recognizer, payload("bakery", method)) == "bakery"


@pytest.mark.parametrize("budget", [MIN_BUDGET_BYTES, 150, 700])
def test_a_payload_keeps_to_its_budget(method, budget):
    capture = Capture(fix=Fix(45, 9, 10), heading_deg=10, roll_deg=1)
    query = waysight.encode(view("cafe"), capture, method=method, budget_bytes=budget)
    assert 0.75 * min(budget, len(payload("cafe", method))) < len(query) <= budget
    assert enrol(method, "cafe").recognize(query).status != Status.ERROR


def damaged(content, data, first=0):
    at, skipped = data.draw(st.integers(first, len(content))), data.draw(st.sampled_from([0, 1, 2, 10**7]))
    return content[:at] + data.draw(st.binary(max_size=2)) + content[at + skipped :]


@settings(max_examples=40)
@given(st.data())
def test_a_damaged_body_is_refused_or_names_no_other_place(method, data):
    query = unpack(payload("cafe", method))
    result = enrol(method, "cafe", "books").recognize(
        pack(structs.replace(query, body=damaged(query.body, data)))
    )
    assert result.reason in (Reason.MALFORMED, Reason.WEAK_EVIDENCE) or result.place.id == "cafe"


@settings(max_examples=30)
@given(st.data())
def test_a_damaged_description_is_refused_or_harms_no_other_place(method, data):
    recognizer = enrol(method, "cafe", "books")
    with contextlib.suppress(WaysightError):
        recognizer.add_reference(1, "books", damaged(description("books", recognizer.model), data))
    assert named(recognizer, payload("cafe", method)) == "cafe"


@settings(max_examples=20)
@given(st.data())
def test_a_damaged_model_is_refused_or_still_encodes(method, data):
    content = waysight.default_model(method).to_bytes()
    try:
        model = Model.from_bytes(damaged(content, data, data.draw(st.sampled_from([0, len(content) - 400]))))
    except WaysightError:
        return
    assert unpack(waysight.encode(view("cafe"), model=model, method=method)).model_id == model.id
