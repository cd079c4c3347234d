"""The recording's format, the judging of visits, and the report."""

import contextlib
import json
import math
import zlib

import cv2
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import waysight
from tests.support.browser import open_page
from tests.support.network import free_port
from tests.support.site import run_command
from waysight.errors import WaysightError
from waysight.geo import Fix
from waysight.query import unpack
from waysight.results import Result, Status
from waysight_edge.clock import iso_time
from waysight_edge.pictures import to_jpeg
from waysight_edge.sensors.base import Motion
from waysight_edge.settings_file import parse_settings
from waysight_edge.trials.recording import (
    MAGIC,
    Answer,
    Crossing,
    Header,
    Named,
    Recording,
    Shot,
    Tap,
    entry_bytes,
    opening_bytes,
)
from waysight_edge.trials.report import write_report
from waysight_edge.trials.rerun import rerun
from waysight_edge.trials.scoring import Visit, judge
from waysight_io.street import Drive, Street

DRIVE = Drive(Street())
HEADER = Header(device="van", started_unix_s=1.8e9, clock_trusted=True, settings={"camera": {}})
BAR, DELI = Named("bar", "Bar"), Named("deli", "Deli")
JPEG = to_jpeg(DRIVE.frame(1), 80)

times = st.floats(0, 1e6)
places = st.builds(Named, st.text(), st.text())
motions = st.builds(Motion, st.builds(Fix, st.floats(-90, 90), st.floats(-180, 180)), st.floats(0, 50))
entries = st.lists(
    st.builds(
        Shot, times, st.binary(), st.none() | motions, st.lists(st.tuples(*[st.floats(0, 1)] * 4), max_size=3)
    )
    | st.builds(Tap, times, st.sampled_from(["right", "wrong", "nothing"]), st.none() | places)
    | st.builds(Answer, times, st.none() | st.floats(0, 10), st.integers(0, 16_384), st.text())
    | st.builds(Crossing, times, st.sampled_from(["enter", "leave"]), places, times),
    max_size=8,
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("trials") / "walk.wsr"


def read(path, content):
    path.write_bytes(content)
    warnings = []
    return list(Recording(path, warnings.append).entries()), warnings


@given(entries, st.data())
def test_a_recording_reads_back_whole_or_up_to_its_damage(scratch, written, data):
    opening, body = opening_bytes(HEADER), b"".join(map(entry_bytes, written))
    assert read(scratch, opening + body) == (written, [])
    if body:
        damaged, at = bytearray(body), data.draw(st.integers(0, len(body) - 1))
        damaged[at] ^= data.draw(st.integers(1, 255))
        found, warnings = read(scratch, opening + damaged)
        assert (found, len(warnings)) == (written[: len(found)], 1)
        assert (
            len(b"".join(map(entry_bytes, found)))
            <= at
            < len(b"".join(map(entry_bytes, written[: len(found) + 1])))
        )
        assert read(scratch, opening + body[:at])[0] == found
    assert read(scratch, opening + body + bytes(100))[0] == written


@given(st.binary(), st.booleans())
def test_any_bytes_are_read_or_refused_in_words(scratch, body, as_header):
    framed = len(body).to_bytes(4) + zlib.crc32(body).to_bytes(4) + body
    with contextlib.suppress(WaysightError):
        found, warnings = read(scratch, (MAGIC + b"\1" if as_header else opening_bytes(HEADER)) + framed)
        assert len(found) + len(warnings) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "not a recording"), (JPEG[:99], "not a recording"), (MAGIC + b"\2", "newer Waysight")],
)
def test_another_kind_of_file_is_named(scratch, content, cause):
    with pytest.raises(WaysightError, match=cause):
        read(scratch, content)


def test_a_recording_cannot_choose_where_its_replay_goes(scratch):
    settings = {
        "profile": "kiosk",
        "broker": {"url": "mqtt://elsewhere"},
        "camera": {"fps": 5, "source": "/dev/x"},
    }
    scratch.write_bytes(opening_bytes(msgspec.structs.replace(HEADER, settings=settings)))
    assert Recording(scratch, print).header.settings == {"profile": "kiosk", "camera": {"fps": 5}}


@pytest.mark.parametrize(
    ("taps", "judgement", "missed"),
    [
        ([], "unchecked", []),
        ([(12, "right", BAR)], "found", []),
        ([(25, "right", BAR)], "found", []),
        ([(12, "wrong", BAR)], "wrong", []),
        ([(12, "nothing", None)], "false", []),
        ([(22, "nothing", BAR)], "false", []),
        ([(22, "nothing", None)], "unchecked", []),
        ([(12, "right", BAR), (22, "nothing", BAR)], "found", []),
        ([(12, "right", BAR), (13, "wrong", BAR)], "wrong", []),
        ([(12, "right", DELI)], "wrong", [12]),
        ([(8, "wrong", None)], "unchecked", []),
        ([(24, "wrong", None)], "unchecked", [24]),
        ([(40, "right", BAR), (45, "right", BAR), (90, "right", BAR)], "unchecked", [40, 90]),
        ([(40, "wrong", BAR), (41, "nothing", None)], "unchecked", []),
    ],
)
def test_taps_judge_a_visit(taps, judgement, missed):
    visit = Visit(BAR, since_s=10, until_s=20, shown_until_s=23)
    misses = judge([visit], [Tap(*tap) for tap in taps])
    assert (visit.judgement, [tap.time_s for tap in misses]) == (judgement, missed)


def test_a_rerun_filters_the_recorded_accelerometer_and_keeps_to_the_frame_rate():
    tilted = (math.sin(math.radians(10)), math.cos(math.radians(10)), 0)
    shots = [
        Shot(tick / 30, to_jpeg(DRIVE.frame(tick / 30), 80), Motion(DRIVE.fix(0)), [(tick / 30, *tilted)])
        for tick in range(60)
    ]
    captures = []

    def ask(payload):
        captures.append(unpack(payload).capture)
        return Result(query_id=captures[-1].query_id, status=Status.UNKNOWN, bytes=len(payload))

    settings = parse_settings('id = "a"\nbroker.url = "mqtt://hub"\nprofile = "handheld"')
    replayed = list(rerun(HEADER, shots, settings, waysight.default_model(), ask, lambda *_: None))
    assert 20 <= sum(isinstance(entry, Shot) for entry in replayed) <= 22
    assert len(captures) > 4
    assert all(capture.rehearsal and capture.fix and abs(capture.roll_deg - 10) < 0.1 for capture in captures)
    assert captures[0].time_s == HEADER.started_unix_s


@given(entries)
def test_any_entries_make_a_report(scratch, written):
    written = [
        msgspec.structs.replace(entry, jpeg=JPEG) if isinstance(entry, Shot) else entry for entry in written
    ]
    write_report(page := scratch.with_suffix(".html"), "walk", "as recorded", HEADER, written)
    assert page.read_text().endswith("</html>")


def test_the_report_adds_up_and_keeps_markup_as_text(browser, tmp_path):
    markup = Named("x", '</title></svg><script>throw 1</script><img src="x">')
    shots = [Shot(second, JPEG, Motion(Fix(60, 179.99).moved(0, second), 1)) for second in range(1801)]
    others = [
        Crossing(10, "enter", markup, 9),
        Tap(11, "nothing", markup),
        Crossing(20, "leave", markup, 17),
        *(Answer(30, milliseconds / 1000, 2000, "match") for milliseconds in (10, 20, 90)),
        Answer(31, None, 1000, markup.name),
    ]
    header = msgspec.structs.replace(HEADER, device=markup.name)
    write_report(
        tmp_path / "r.html", markup.name, "", header, sorted(shots + others, key=lambda entry: entry.time_s)
    )
    with open_page(browser) as page:
        page.goto((tmp_path / "r.html").as_uri())
        figures = [
            page.locator(f"#{name}").inner_text() for name in ("false-rate", "queries", "latency", "bytes")
        ]
        assert figures == ["2.0", "4", "20 ms", "7.0\xa0kB"]
        assert "30:00 · 1.8\xa0km" in page.locator("body").inner_text()
        assert "500\xa0m" in page.locator("svg").text_content(), "the antimeridian must not stretch the map"
        assert page.locator(".visits b").inner_text() == page.locator("h1").inner_text() == markup.name
        assert page.locator('script, img[src="x"]').count() == 0


def test_a_video_is_placed_by_its_track(pack, tmp_path):
    video, track = tmp_path / "drive.avi", tmp_path / "drive.gpx"
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 480), False)
    for tick in range(30):
        writer.write(DRIVE.frame(tick / 10))
    writer.release()
    points = "".join(
        f'<trkpt lat="{at.lat}" lon="{at.lon}"><time>{iso_time(1.8e9 + second)}</time></trkpt>'
        for second in range(-60, 10)
        if (at := DRIVE.street.position_at(DRIVE.along_m(second)))
    )
    track.write_text(f'<gpx version="1.1"><trk><trkseg>{points}</trkseg></trk></gpx>')

    def replay(*options, check=True):
        return run_command(
            "waysight_edge",
            "replay",
            video,
            "--pack",
            pack,
            "--track",
            track,
            "--json",
            *options,
            check=check,
        )

    outcome = replay("--start", "2027-01-15T10:00:00+02:00", "--report", tmp_path / "drive.html")
    matches = [result for result in map(json.loads, outcome.stdout.splitlines()) if result["place"]]
    assert {(result["place"]["id"], result["searched"]) for result in matches} == {
        (DRIVE.street.shops[0].id, "nearby")
    }
    assert all(result["ranking"][0]["distance_m"] < 15 for result in matches)
    assert "<svg" in (tmp_path / "drive.html").read_text()
    astray = replay("--start", "2027-01-15T10:00:00Z").stderr
    assert "30 of 30 frames have no position: the video is from 2027-01-15 10:00:00" in astray
    assert "UTC offset" in replay("--start", "2027-01-15 10:00", check=False).stderr
    assert "must end in .html" in replay("--report", video, check=False).stderr


def test_record_saves_every_sensor_on_one_clock_and_no_secret(site, tmp_path):
    broker = {"url": f"mqtt://127.0.0.1:{free_port()}", "username": "van", "password": "hunter2"}
    config = site.settings(broker=broker, simulation={"speed_mps": 6})
    command = [
        "record",
        path := tmp_path / "a.wsr",
        "--seconds",
        3,
        "--config",
        config,
        "--listen",
        "127.0.0.1:0",
    ]
    run_command("waysight_edge", *command)
    content, recording = path.read_bytes(), Recording(path, pytest.fail)
    assert b"hunter2" not in content
    shots = [entry for entry in recording.entries() if isinstance(entry, Shot)]
    assert shots[0].time_s == 0 < 3 <= shots[-1].time_s
    for shot in shots:
        unix_s = recording.header.started_unix_s + shot.time_s
        assert shot.picture().shape == (480, 640)
        assert min(shot.motion.fix.distance_m(DRIVE.fix(unix_s + error_s)) for error_s in (-0.02, 0.02)) < 0.3
    sampled_s = [sample[0] for shot in shots for sample in shot.gravity]
    assert sampled_s == sorted(set(sampled_s))
    assert len(sampled_s) > len(shots)
    assert abs(sampled_s[-1] - shots[-1].time_s) < 2
    assert "File exists" in run_command("waysight_edge", *command, check=False).stderr
    assert path.read_bytes() == content
