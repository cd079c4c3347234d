import itertools
import multiprocessing
import tracemalloc

import cv2
import numpy as np
import pytest
from msgspec import structs

import waysight
from tests.library.pictures import HERE, ask, board, enrol, fix_at, seen, sign, verdict
from waysight import Capture, Place, Reason, Recognizer, Status, Viewpoint
from waysight.query import new_query_id, pack, unpack
from waysight_io.photos import read_photo


@pytest.fixture
def street():
    recognizer = Recognizer()
    for number in range(6):
        place = Place(f"shop-{number}", f"Shop {number}", HERE.moved(0, 80 * number), data={"floor": number})
        enrol(recognizer, number, place, sign(number))
    return recognizer


def test_a_place_is_named_with_its_data_and_a_full_ranking(street):
    result = ask(street, seen(sign(2)), HERE.moved(30, 160))
    assert (result.status, result.reason, result.searched) == (Status.MATCH, None, "nearby")
    assert (result.place.name, result.place.data) == ("Shop 2", {"floor": 2})
    first = result.ranking[0]
    assert (first.id, first.name, first.reference, first.distance_m) == ("shop-2", "Shop 2", 2, 30)
    assert len({ranked.id for ranked in result.ranking}) == 5
    assert [ranked.score for ranked in result.ranking] == sorted(
        (r.score for r in result.ranking), reverse=True
    )


def test_it_needs_no_fix_and_no_position(street):
    assert ask(street, seen(sign(5))).searched == "everywhere"
    assert verdict(ask(street, seen(sign(5)))) == "shop-5"
    enrol(street, 9, "poster", sign(9))
    assert verdict(ask(street, seen(sign(9)), HERE.moved(90_000, 0))) == "poster"


def test_position_alone_never_makes_a_match(street):
    result = ask(street, seen(sign(40)), fix_at(HERE, 1))
    assert (result.status, result.place, len(result.ranking)) == (Status.UNKNOWN, None, 4)


def test_an_empty_or_distant_catalogue_says_so(street):
    assert verdict(ask(Recognizer(), sign(1), HERE)) == Reason.EMPTY_CATALOGUE
    far = ask(street, seen(sign(1)), HERE.moved(0, 5000))
    assert (far.reason, far.ranking[0].id, far.ranking[0].distance_m) == (
        Reason.NOTHING_NEARBY,
        "shop-5",
        4600,
    )


@pytest.mark.parametrize("others_far_off", [0, 3])
def test_a_lone_candidate_is_matched_and_nothing_else_is(others_far_off):
    recognizer = Recognizer()
    for number in range(others_far_off + 1):
        enrol(
            recognizer, number, Place(f"shop-{number}", position=HERE.moved(5000 * number, 0)), sign(number)
        )
    assert verdict(ask(recognizer, seen(sign(0)), HERE)) == "shop-0"
    assert {verdict(ask(recognizer, seen(sign(seed)), HERE)) for seed in range(1, 40)} == {
        Reason.WEAK_EVIDENCE
    }


def test_one_real_photo_is_not_seen_in_strangers(shared_data):
    photos = [
        read_photo(path).grey for path in sorted((shared_data / "sets" / "buildings").rglob("*.jpg"))[::14]
    ]
    strangers = [
        waysight.encode(read_photo(path).grey) for path in sorted((shared_data / "training").iterdir())[::15]
    ]
    assert photos and strangers
    for photo in photos:
        recognizer = Recognizer()
        enrol(recognizer, 1, "only", photo)
        assert verdict(ask(recognizer, seen(photo))) == "only"
        assert not any(recognizer.recognize(payload).place for payload in strangers)


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (np.zeros((480, 640), np.uint8), Reason.DARK_FRAME),
        (np.random.default_rng(0).integers(2, 9, (480, 640), np.uint8), Reason.DARK_FRAME),
        (np.random.default_rng(0).integers(90, 96, (480, 640), np.uint8), Reason.BLANK_FRAME),
        (np.full((480, 640), 255, np.uint8), Reason.BLANK_FRAME),
        (cv2.GaussianBlur(sign(40), (0, 0), 7), Reason.BLURRED_FRAME),
        (cv2.blur(sign(40), (35, 1)), Reason.BLURRED_FRAME),
    ],
)
def test_a_bad_frame_is_reported_as_that(street, frame, reason):
    result = ask(street, frame, HERE)
    assert (result.status, result.reason) == (Status.ERROR, reason)
    assert result.message and result.ranking


@pytest.mark.parametrize("angle_deg", [-45, 20, 90, 180])
def test_a_rolled_camera_with_gravity_and_a_card_held_askew_are_both_recognised(street, angle_deg):
    turned = seen(sign(3), angle_deg)
    with_gravity, without = ask(street, turned, roll_deg=angle_deg), ask(street, turned)
    assert verdict(with_gravity) == verdict(without) == "shop-3"
    assert with_gravity.ranking[0].score > without.ranking[0].score


@pytest.mark.parametrize("second_photo", [sign(1), seen(sign(1), 4, 0.7, seed=5)], ids=["same", "different"])
@pytest.mark.parametrize("apart_m", [250, 3000])
def test_branches_with_one_sign_are_told_apart_by_position_or_ambiguous(second_photo, apart_m):
    recognizer, east = Recognizer(), HERE.moved(0, apart_m)
    enrol(recognizer, 1, Place("west", position=HERE), sign(1))
    enrol(recognizer, 2, Place("east", position=east), second_photo)
    frame = seen(sign(1))
    assert [verdict(ask(recognizer, frame, spot)) for spot in (HERE, east)] == ["west", "east"]
    for fix in (None, fix_at(HERE.moved(0, apart_m / 2), apart_m)):
        result = ask(recognizer, frame, fix)
        assert (result.status, result.reason, result.place) == (Status.AMBIGUOUS, Reason.LOOK_ALIKE, None)


def test_a_chain_of_many_branches_is_ambiguous_without_a_fix():
    recognizer = Recognizer()
    for number in range(15):
        enrol(recognizer, number, Place(f"branch-{number}", position=HERE.moved(900 * number, 0)), sign(1))
    assert ask(recognizer, seen(sign(1))).status == Status.AMBIGUOUS
    assert verdict(ask(recognizer, seen(sign(1)), HERE.moved(900 * 7, 0))) == "branch-7"


def test_heading_tells_the_two_sides_of_a_street_apart():
    recognizer = Recognizer()
    for number, (name, heading) in enumerate([("north", 0), ("south", 180)]):
        enrol(recognizer, number, Place(name, position=HERE), sign(1), Viewpoint(HERE, heading))
    assert verdict(ask(recognizer, seen(sign(1)), HERE, heading_deg=170)) == "south"
    assert verdict(ask(recognizer, seen(sign(1)), HERE)) == Reason.LOOK_ALIKE


def test_a_background_that_all_photos_share_names_no_place():
    def on_the_desk(seed):
        picture = sign(77)
        picture[90:390, 160:480] = sign(seed, (320, 300))
        return picture

    recognizer = Recognizer()
    for number in range(5):
        enrol(recognizer, number, f"card-{number}", on_the_desk(number))
    assert verdict(ask(recognizer, seen(on_the_desk(3)))) == "card-3"
    assert not any(ask(recognizer, seen(on_the_desk(seed))).place for seed in range(30, 40))


def test_other_words_in_the_same_typeface_and_frame_are_another_sign():
    words = ["BAKERY", "BOOKS", "CINEMA", "FLOWERS", "GARAGE", "HOTEL", "KIOSK", "MARKET", "PIZZA", "TAILOR"]
    recognizer = Recognizer()
    enrol(recognizer, 1, "museum", board("CENTRAL", "MUSEUM"))
    assert verdict(ask(recognizer, seen(board("CENTRAL", "MUSEUM"), 3))) == "museum"
    assert not any(ask(recognizer, seen(board(*pair), 3)).place for pair in itertools.pairwise(words))


def test_marking_the_runner_up_as_wrong_settles_an_ambiguous_view():
    recognizer, payload = Recognizer(), waysight.encode(seen(sign(1)))
    enrol(recognizer, 1, "shop", sign(1))
    enrol(recognizer, 2, "advert", seen(sign(1), 4, 0.7, seed=5))
    runner_up = recognizer.recognize(payload).ranking[1].id
    recognizer.add_mistake(1, runner_up, payload)
    assert {verdict(recognizer.recognize(payload)), runner_up} == {"shop", "advert"}


def test_a_marked_mistake_does_not_recur_and_the_place_itself_is_still_matched(street):
    poster = sign(50)
    poster[:, :300] = sign(1)[:, :300]
    mistaken = waysight.encode(seen(poster))
    assert verdict(street.recognize(mistaken)) == "shop-1"
    street.add_mistake(1, "shop-1", mistaken)
    assert verdict(ask(street, seen(poster, 3, 0.9, seed=2))) == Reason.MARKED_WRONG
    assert verdict(ask(street, seen(sign(1)))) == "shop-1"
    street.remove_mistake(1)
    assert verdict(street.recognize(mistaken)) == "shop-1"


def test_changes_take_effect_at_once(street):
    assert verdict(ask(street, seen(sign(1)), HERE)) == "shop-1"
    street.set_place(Place("shop-1", "Moved", HERE.moved(9000, 0)))
    assert ask(street, seen(sign(1)), HERE).place is None
    assert ask(street, seen(sign(1)), HERE.moved(9000, 0)).place.name == "Moved"
    street.add_reference(1, "shop-2", waysight.describe(sign(20)))
    assert [verdict(ask(street, seen(sign(seed)))) for seed in (1, 20)] == [Reason.WEAK_EVIDENCE, "shop-2"]
    street.remove_place("shop-2")
    assert [ask(street, seen(sign(seed))).place for seed in (2, 20)] == [None, None]


def test_examine_shows_the_pairs_and_what_position_ruled_out(street):
    near, far = (waysight.encode(sign(1), Capture(fix=fix_at(HERE.moved(m, 0)))) for m in (0, 9000))
    examined = street.examine(near, 1)
    assert examined.is_candidate and examined.finding.evidence > 1
    assert len(examined.pairs) > 100
    assert np.median(np.abs(examined.pairs[:, :2] - examined.pairs[:, 2:])) < 0.01
    assert street.examine(far, 1)[:2] == (False, None)
    assert street.recognize(near, without_references=[1]).place is None


def test_a_hundred_branches_with_one_photo_do_not_crowd_out_another_place():
    recognizer, chain = Recognizer(), waysight.describe(sign(1))
    for number in range(100):
        recognizer.set_place(Place(f"branch-{number}"))
        recognizer.add_reference(number, f"branch-{number}", chain)
    enrol(recognizer, 100, "cathedral", sign(2))
    assert verdict(ask(recognizer, seen(sign(2)))) == "cathedral"


def test_replacing_a_reference_over_and_over_holds_no_more_memory():
    recognizer, payload, description = Recognizer(), waysight.encode(sign(1)), waysight.describe(sign(1))
    recognizer.set_place(Place("shop"))

    def replace(times):
        for _ in range(times):
            recognizer.add_reference(np.int32(1), "shop", bytearray(description))
            assert verdict(recognizer.recognize(payload)) == "shop"
        return tracemalloc.get_traced_memory()[0]

    replace(1)
    tracemalloc.start()
    try:
        assert -replace(2) + replace(30) < len(description)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "fields", [{"range_m": "50"}, {"range_m": np.nan}, {"range_m": -5}, {"position": (45, 9)}]
)
def test_a_senseless_place_is_refused(fields):
    with pytest.raises(waysight.WaysightError):
        Place("shop", **fields)


def test_a_mistake_that_could_not_be_used_is_refused(street):
    payload = waysight.encode(seen(sign(1)))
    cut = pack(structs.replace(unpack(payload), body=unpack(payload).body[:99]))
    foreign = waysight.encode(sign(1), model=waysight.default_model("tree"))
    for place_id, mistake in (("shop-1", cut), ("shop-1", foreign), ("shpo-1", payload)):
        with pytest.raises(waysight.WaysightError):
            street.add_mistake(1, place_id, mistake)
    assert verdict(street.recognize(payload)) == "shop-1"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_makes_ids_of_its_own():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(new_query_id).split("-")[0] != new_query_id().split("-")[0]
