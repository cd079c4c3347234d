import time
from itertools import pairwise

import pytest

from tests.hub.running import Commands
from tests.hub.scenes import front, gpx, jpeg, write
from waysight.errors import WaysightError
from waysight.geo import Position
from waysight_io.tracks import read_tracks


@pytest.fixture
def track(tmp_path):
    points = [("08:00:00", 45.0), ("08:01:00", 45.001), ("09:00:00", 45.1)]
    return write(tmp_path / "day.gpx", gpx(*((f"2026-07-14T{at}Z", lat, 9) for at, lat in points)))


def photo(tmp_path, taken, offset=None):
    return write(tmp_path / "bakery.jpg", jpeg(front("bakery"), taken=taken, offset=offset))


@pytest.fixture(params=["Asia/Tokyo", "America/Lima"])
def any_machine_zone(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("taken", "offset", "options"),
    [
        ("10:00:30", None, ["--tz", "Europe/Rome"]),
        ("04:30:30", None, ["--tz=-03:30"]),
        ("10:00:30", "+02:00", ["--tz", "Asia/Dubai"]),
        ("10:02:30", "+02:00", ["--clock-ahead", "120"]),
    ],
)
def test_a_july_photo_is_placed_alike_in_every_zone(
    empty, tmp_path, track, any_machine_zone, taken, offset, options
):
    empty("import", photo(tmp_path, f"2026:07:14 {taken}", offset), "--track", track, *options)
    assert empty.places()["bakery"]["lat"] == pytest.approx(45.0005)


def test_with_no_offset_it_asks_for_one_and_a_second_import_places_it(
    empty, tmp_path, track, any_machine_zone
):
    arguments = ["import", photo(tmp_path, "2026:07:14 08:00:30"), "--track", track]
    assert "give --tz" in empty.json(*arguments)[0]["message"]
    assert empty.places()["bakery"]["lat"] is None
    assert empty.json(*arguments, "--tz", "UTC")[0]["outcome"] == "updated"
    assert (empty.places()["bakery"]["lat"], empty.places()["bakery"]["photos"]) == (
        pytest.approx(45.0005),
        1,
    )


@pytest.mark.parametrize(("taken", "cause"), [("07:59:00", "outside the track"), ("08:30:00", "in the gap")])
def test_a_photo_off_the_track_is_left_unplaced_with_both_times(empty, tmp_path, track, taken, cause):
    [line] = empty.json("import", photo(tmp_path, f"2026:07:14 {taken}", "+00:00"), "--track", track)
    for words in (cause, f"2026-07-14 {taken} UTC", "2026-07-14 08:00:00 to 2026-07-14 09:00:00 UTC"):
        assert words in line["message"]
    assert empty.places()["bakery"]["lat"] is None


def test_an_hour_that_came_twice_is_not_guessed(empty, tmp_path, track):
    [line] = empty.json(
        "import", photo(tmp_path, "2026:10:25 02:30:00"), "--track", track, "--tz", "Europe/Rome"
    )
    assert "the clocks changed" in line["message"]


def test_a_video_and_its_track_become_a_route(empty, tmp_path, shared_data):
    track = write(
        tmp_path / "walk.gpx", gpx(("2026-07-14T08:00:00Z", 45, 9), ("2026-07-14T08:00:10Z", 45.001, 9))
    )
    arguments = ["import", shared_data / "files/drive/walk.mp4", track, "--spacing", 20]
    assert [line["outcome"] for line in empty.json(*arguments)] == ["added"] * 6
    stops = [Position(place["lat"], place["lon"]) for place in empty.places().values()]
    assert all(20 <= one.distance_m(other) < 21 for one, other in pairwise(stops))
    assert {(p["heading_deg"], p["features"] > 100) for p in empty.json("photos", "list")} == {(0, True)}
    assert {line["outcome"] for line in empty.json(*arguments)} == {"unchanged"}


def test_a_video_on_a_longer_track_needs_its_start(tmp_path, shared_data):
    hub, track = Commands(tmp_path / "data"), shared_data / "files/tracks/around-visnjan-with-car.gpx"
    arguments = ["import", shared_data / "files/drive/walk.mp4", "--track", track]
    with pytest.raises(WaysightError, match="nothing could be imported"):
        hub(*arguments)
    point = read_tracks([track]).points[30]
    hub(*arguments, "--video-start", time.strftime("%FT%TZ", time.gmtime(point.time_s)))
    assert hub.places()["walk-000000"]["lat"] == pytest.approx(point.lat)


def test_a_playlist_named_as_a_video_is_not_opened(hub, tmp_path, track, views):
    playlist = write(tmp_path / "drive.mp4", f"ffconcat version 1.0\nfile {views['cafe']}\n")
    assert "not an MP4" in hub.json("import", playlist, views["cafe"], "--track", track)[0]["message"]
