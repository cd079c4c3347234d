import contextlib
import sqlite3

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from waysight.query import Capture, Method, Query, pack, unpack
from waysight.results import Reason, Result, Status
from waysight_edge.clock import BOOT_ID, Clock
from waysight_edge.daemon.identity import Identity
from waysight_edge.daemon.memory import DataBudget, Memory
from waysight_edge.delivery.courier import Courier
from waysight_edge.delivery.enrolments import EnrolmentSender, Outbox
from waysight_edge.delivery.link import Link
from waysight_edge.delivery.spool import FILE_NAME, Entry, Spool
from waysight_edge.delivery.views import ViewUploader
from waysight_edge.pictures import from_jpeg
from waysight_edge.pipeline.chooser import View
from waysight_edge.pipeline.core import Question
from waysight_edge.sensors.base import Frame
from waysight_edge.settings_file import parse_settings
from waysight_io import uploads
from waysight_io.broker import Message
from waysight_io.messages import Info

MEGABYTE = 1_000_000
PICTURE = np.full((960, 1280), 200, np.uint8)


class Wire:
    hub_online = True

    def __init__(self):
        self.sent, self.uploads = [], []

    def publish(self, leaf, payload):
        kind = {uploads.VIEW: uploads.View, uploads.ENROLMENT: uploads.EnrolmentPhoto}[leaf]
        self.uploads.append(msgspec.msgpack.decode(payload, type=kind))

    def send_query(self, payload):
        self.sent.append(unpack(payload).capture)


def question(time_s=0.0, /, **fields):
    capture = Capture(**fields)
    query = Query(
        capture=capture, model_id="0" * 16, method=Method.DEFAULT, frame_fault=None, body=bytes(3000)
    )
    return Question(View(Frame(PICTURE, time_s)), PICTURE, capture, query.model_id, pack(query))


def entry(name, payload=bytes(3000)):
    return Entry(str(name), BOOT_ID, 0.0, payload)


def drain(spool):
    taken = []
    while found := spool.take(busy=()):
        taken.append(found)
        spool.remove(found.query_id)
    return taken


def run(courier, start_s, end_s):
    for tick in range(round(start_s * 200), round(end_s * 200)):
        courier.advance(tick / 200)


@given(st.lists(st.sampled_from(["add", "answer", "flush", "reopen"]), max_size=20), st.binary())
def test_the_spool_gives_back_exactly_what_is_unanswered_in_order(tmp_path_factory, steps, payload):
    folder = tmp_path_factory.mktemp("spool")
    spool, expected = Spool(folder, MEGABYTE), []
    for number, step in enumerate(steps):
        if step == "add":
            expected.append(entry(number, payload))
            spool.add(expected[-1])
        elif step == "answer" and expected:
            assert spool.take(busy=()) == expected[0]
            spool.remove(expected.pop(0).query_id)
        elif step == "flush":
            spool.flush()
        elif step == "reopen":
            spool.close()
            spool = Spool(folder, MEGABYTE)
        assert len(spool) == len(expected)
    assert drain(spool) == expected
    spool.close()


def test_a_full_spool_drops_its_oldest_and_counts_them(tmp_path):
    spool = Spool(tmp_path, MEGABYTE)
    for number in range(2000):
        spool.add(entry(number))
        if number % 20 == 19:
            spool.flush()
    assert len(spool) + spool.dropped == 2000
    spool.close()
    assert (tmp_path / FILE_NAME).stat().st_size < 1.1 * MEGABYTE
    assert [int(found.query_id) for found in drain(Spool(tmp_path, MEGABYTE))] == list(
        range(spool.dropped, 2000)
    )


def test_a_damaged_spool_is_set_aside_and_a_new_one_begun(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"garbage" * 1000)
    spool = Spool(tmp_path, MEGABYTE)
    spool.add(entry(1))
    spool.close()
    assert drain(Spool(tmp_path, MEGABYTE)) == [entry(1)]
    assert (tmp_path / "spool.damaged").read_bytes() == b"garbage" * 1000


def test_a_spool_from_a_newer_version_is_left_alone(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.execute("PRAGMA user_version = 2")
    before = (tmp_path / FILE_NAME).read_bytes()
    spool = Spool(tmp_path, MEGABYTE)
    spool.add(entry(1))
    spool.close()
    assert "newer" in spool.problem
    assert (tmp_path / FILE_NAME).read_bytes() == before


def test_queries_answered_in_time_never_touch_the_card(tmp_path):
    courier = Courier(Wire(), Spool(tmp_path, MEGABYTE), 50)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for second in range(30):
        courier.submit(asked := question(second), second)
        courier.advance(second)
        courier.settle(Result(query_id=asked.query_id, status=Status.UNKNOWN, bytes=0), second)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("busy", [False, True])
def test_a_query_is_retried_as_history_until_it_is_answered(tmp_path, busy):
    wire, asked = Wire(), question()
    courier = Courier(wire, spool := Spool(tmp_path, MEGABYTE), 50)
    courier.submit(asked, 0)
    if busy:
        courier.settle(Result.error(Reason.RATE_LIMITED, "", asked.query_id), 0)
    run(courier, 0, 10.9)
    assert [(sent.query_id, sent.historical) for sent in wire.sent] == [
        (asked.query_id, historical) for historical in (False, True, True)
    ]
    assert courier.hub_is_silent(11)
    courier.settle(Result(query_id=asked.query_id, status=Status.UNKNOWN, bytes=0), 11)
    run(courier, 11, 30)
    assert (len(wire.sent), len(spool), courier.hub_is_silent(30)) == (3, 0, False)


def test_a_backlog_drains_gently_with_its_times_corrected(tmp_path):
    wire = Wire()
    courier = Courier(wire, spool := Spool(tmp_path, MEGABYTE), 50)
    wire.hub_online = False
    for second in range(100):
        courier.submit(question(second, time_s=5.0, clock_trusted=False), second)
    spool.note_true_clock(1e9)
    wire.hub_online = True
    run(courier, 100, 101)
    assert [(sent.time_s, sent.clock_trusted) for sent in wire.sent] == [(1e9 + n, True) for n in range(8)]
    for tick in range(200):
        for sent in wire.sent:
            courier.settle(Result(query_id=sent.query_id, status=Status.UNKNOWN, bytes=0), 101)
        courier.advance(101 + tick / 200)
    assert 35 <= len(wire.sent) - 8 <= 50


def test_the_budget_survives_a_restart_and_a_wild_clock_and_renews_at_midnight(tmp_path):
    noon = Clock(offset_s=20_000.5 * 86_400, trusted=True)
    budget = DataBudget(1000, Memory(tmp_path), 0)
    budget.count(800, noon, 1)
    assert (budget.spent, budget.allows_backlog) == (False, False)
    budget = DataBudget(1000, Memory(tmp_path), 1)
    budget.count(200, Clock(offset_s=5e9, trusted=False), 2)
    assert budget.spent
    budget.count(200, noon, 43_201)
    assert budget.allows_backlog


def test_an_earlier_runs_info_from_a_restored_broker_is_no_rival(tmp_path):
    earlier, identity = (Identity(Link(), Memory(tmp_path)) for _ in range(2))
    for instance, is_rival in [(identity.instance, False), (earlier.instance, False), ("stranger", True)]:
        info = Info(version="", profile="", method="", model="", instance=instance)
        identity.hear_info(Message("info", msgspec.json.encode(info), retained=True), 0)
        assert bool(identity.problem(1)) == is_rival


def upload_views(toml, seconds, status=Status.UNKNOWN, affordable=True):
    wire = Wire()
    uploader = ViewUploader(parse_settings(f'id = "a"\nbroker.url = "mqtt://hub"\n{toml}'), wire)
    for second in range(seconds):
        uploader.hold(asked := question(second))
        uploader.hear(Result(query_id=asked.query_id, status=status, bytes=0), second, affordable)
    return wire.uploads


def test_views_leave_only_when_allowed_wanted_and_affordable():
    allowed = "privacy.snapshots = true\n"
    assert upload_views("", 10) == []
    assert upload_views(allowed + "privacy.views_per_hour = 0", 10) == []
    assert upload_views(allowed, 10, Status.MATCH) == upload_views(allowed, 10, affordable=False) == []
    assert len(upload_views(allowed, 10, Status.AMBIGUOUS)) == 5


def test_views_keep_to_their_rate_and_hide_ignored_regions():
    views = upload_views("privacy.snapshots = true\ncamera.ignore = [[0, 0.5, 1, 1]]", 3610)
    assert len(views) == 5 + 30
    picture = from_jpeg(views[0].jpeg)
    assert picture.shape == (480, 640)
    assert picture[240:].max() < 5 < picture[:240].min()


def enrolment(name, count=2):
    return [
        uploads.EnrolmentPhoto(enrolment_id=name, name=name.title(), number=number, count=count, jpeg=b"jpeg")
        for number in range(count)
    ]


def test_an_enrolments_photos_are_resent_until_their_receipts_come_even_across_a_restart(tmp_path):
    wire, photos = Wire(), enrolment("bakery")
    Outbox(tmp_path).add(photos)
    sender = EnrolmentSender(Outbox(tmp_path), wire)
    sender.advance(0, affordable=False)
    for second in range(1, 40):
        sender.advance(second, affordable=True)
        sender.hear(uploads.Receipt(enrolment_id="bakery", number=1), second)
    assert wire.uploads == [photos[0]] * 3
    sender.hear(uploads.Receipt(enrolment_id="bakery", number=0), 40)

    sender = EnrolmentSender(outbox := Outbox(tmp_path), wire)
    sender.advance(41, affordable=True)
    sender.hear(uploads.Receipt(enrolment_id="bakery", number=1), 41)
    sender.advance(42, affordable=True)
    assert (wire.uploads[3:], outbox.waiting()) == ([photos[1]], [])


def test_a_refused_or_damaged_enrolment_is_kept_and_holds_up_no_other(tmp_path):
    wire, outbox = Wire(), Outbox(tmp_path)
    for name in ("a", "b", "c"):
        outbox.add(enrolment(name))
    (tmp_path / "enrolments" / "b" / "00.photo").write_bytes(b"\xc1")
    sender = EnrolmentSender(outbox, wire)
    sender.advance(0, affordable=True)
    sender.hear(uploads.Receipt(enrolment_id="a", number=0, error="too many"), 0)
    sender.advance(1, affordable=True)
    assert [photo.name for photo in wire.uploads] == ["A", "C"]
    assert outbox.refusals()[0] == "A: too many"
    assert "damaged" in outbox.refusals()[1]
    assert len(list(tmp_path.glob("enrolments/*.refused/*.photo"))) == 4
