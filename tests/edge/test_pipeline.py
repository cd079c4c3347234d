import random

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.bench import FPS, Bench, recognizer_for
from waysight.geo import Fix
from waysight.query import unpack
from waysight.results import MatchedPlace, Reason
from waysight_edge.pipeline.chooser import View
from waysight_edge.pipeline.visits import Visits
from waysight_edge.sensors.base import Frame, Motion
from waysight_io.street import Drive, Street
from waysight_io.street.drive import with_sensor_noise

STREET = Street()
KNOWN, STRANGER, POSTER = (STREET.reference_photo(shop) for shop in STREET.shops[:3])
KNOWN_ID = STREET.shops[0].id
KIOSK = 'profile = "kiosk"\n'
CHANCE = random.Random(0)


@pytest.fixture(scope="module")
def recognizer():
    return recognizer_for(STREET)


def show(bench, picture, duration_s, motion=None):
    for _ in range(round(duration_s * FPS)):
        bench.step(with_sensor_noise(picture, CHANCE), motion)


def held_up(picture, background=POSTER):
    scene = background.copy()
    scene[150:450, 200:600] = cv2.resize(picture, (400, 300), interpolation=cv2.INTER_AREA)
    return scene


def settle(verdicts):
    """One letter for each quarter of a second: a place, '.' for unknown, or ' ' for no query."""
    visits, transitions = Visits(enter_matches=2, leave_after_s=1), []
    for tick, letter in enumerate(verdicts):
        if letter != " ":
            visits.observe(tick / 4, None if letter == "." else MatchedPlace(letter, letter), str(tick))
        transitions += visits.advance(tick / 4)
    return transitions


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ("..a.......a..", ""),
        ("aa..a..a.....", "+a -a"),
        ("aa" + " " * 50, "+a"),
        ("aabababa", "+a"),
        ("aabbaabbbb", "+a -a +b"),
        ("aabbaa      ", "+a -a +b -b +a"),
        ("aa.....aa", "+a -a +a"),
    ],
)
def test_verdicts_settle_into_visits(verdicts, expected):
    signs = {"enter": "+", "leave": "-"}
    assert " ".join(signs[step.kind] + step.visit.place.id for step in settle(verdicts)) == expected


@given(st.text("abc. ", max_size=60))
def test_every_enter_has_one_leave_and_time_runs_forward(verdicts):
    steps = settle(verdicts + "." * 6)
    assert [step.kind for step in steps] == ["enter", "leave"] * (len(steps) // 2)
    assert [step.visit.id for step in steps[::2]] == [step.visit.id for step in steps[1::2]]
    assert [step.time_s for step in steps] == sorted(step.time_s for step in steps)


def test_a_drive_visits_each_enrolled_shop_once_and_no_other(recognizer):
    bench, drive = Bench(recognizer, "camera.facing_deg = -90"), Drive(STREET)
    bench.drive(drive, STREET.length_m / drive.speed_mps - 0.5)
    show(bench, STRANGER, 4)
    enrolled = [shop.id for shop in STREET.shops if shop.enrolled]
    assert bench.events == [(kind, shop) for shop in enrolled for kind in ("enter", "leave")]
    assert unpack(bench.questions[0].payload).capture.heading_deg == 0


@pytest.mark.parametrize(("picture", "events"), [(KNOWN, [("enter", KNOWN_ID)]), (STRANGER, [])])
def test_an_unchanging_scene_stops_costing_queries_even_as_the_light_changes(recognizer, picture, events):
    bench = Bench(recognizer)
    for light in (1.0, 0.9, 0.7):
        show(bench, cv2.convertScaleAbs(picture, alpha=light), 10)
    assert bench.events == events
    assert 1 <= len(bench.questions) <= 2
    assert bench.pipeline.chooser.is_resting(bench.time_s)


def test_a_parked_vehicle_asks_less_than_a_moving_one(recognizer):
    def queries(speed_mps):
        bench = Bench(recognizer)
        for shift in range(100):
            bench.step(np.roll(STRANGER, 20 * shift, axis=1), Motion(Fix(1, 1), speed_mps))
        return len(bench.questions)

    assert queries(0) <= 4 < 9 <= queries(1) <= 11 < 30 <= queries(10) <= 40


def test_the_sharpest_of_neighbouring_frames_is_sent(recognizer):
    bench = Bench(recognizer)
    for tick in range(30):
        frame = np.roll(STRANGER, 20 * tick, axis=1)
        bench.step(frame if tick % 3 == 2 else cv2.blur(frame, (5, 5)))
    assert {round(question.time_s * FPS) % 3 for question in bench.questions[1:]} == {2}


def test_covering_the_lens_ends_the_visit_and_sends_nothing(recognizer):
    bench = Bench(recognizer)
    show(bench, KNOWN, 2)
    asked = len(bench.questions)
    show(bench, np.zeros_like(KNOWN), 5)
    assert (len(bench.questions), bench.pipeline.chooser.fault) == (asked, Reason.DARK_FRAME)
    show(bench, KNOWN, 2)
    assert [kind for kind, _ in bench.events] == ["enter", "leave", "enter"]


def test_an_ignored_region_is_neither_recognised_nor_watched(recognizer):
    bench = Bench(recognizer, "camera.ignore = [[0.3, 0.3, 0.95, 0.95]]")
    show(bench, held_up(KNOWN, STRANGER), 2)
    show(bench, held_up(POSTER, STRANGER), 2)
    assert (bench.events, len(bench.questions)) == ([], 1)


def test_a_kiosk_ignores_an_enrolled_poster_behind_what_is_shown(recognizer):
    bench = Bench(recognizer, KIOSK)
    show(bench, POSTER, 5)
    assert bench.questions == []
    for scene in (held_up(STRANGER), POSTER, held_up(KNOWN), POSTER):
        show(bench, scene, 4)
    assert bench.events == [("enter", KNOWN_ID), ("leave", KNOWN_ID)]


def test_a_kiosk_gets_used_to_what_is_left_there_and_to_its_removal(recognizer):
    bench = Bench(recognizer, KIOSK + "frames.absorb_after_s = 1")
    show(bench, POSTER, 1)
    show(bench, held_up(KNOWN), 15)
    assert [kind for kind, _ in bench.events] == ["enter", "leave"]
    asked = len(bench.questions)
    show(bench, POSTER, 3)
    assert len(bench.questions) == asked


def test_the_frame_that_ends_a_fault_counts(recognizer):
    bench = Bench(recognizer)
    bench.pipeline.obstruct("camera_fault", 0)
    bench.pipeline.obstruct(None, 0.05)
    show(bench, KNOWN, 1)
    assert bench.events == [("enter", KNOWN_ID)]


def test_a_late_answer_never_moves_the_state_and_the_scene_is_asked_again(recognizer):
    pipeline = Bench(recognizer, "visits.enter_matches = 1").pipeline
    question = pipeline.see(View(Frame(KNOWN, 0)))
    pipeline.advance(6)
    pipeline.hear(recognizer.recognize(question.payload))
    assert pipeline.advance(6) == []
    assert pipeline.see(View(Frame(KNOWN, 6)))
