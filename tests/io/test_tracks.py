import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.hub.scenes import gpx
from waysight.errors import WaysightError
from waysight_io.tracks import Track, TrackPoint, parse_track, read_tracks


@pytest.mark.parametrize("receiver", ["haicom-305N", "neo-m8n", "quectel-l76k-nmea", "telit-he910"])
def test_a_receivers_log_agrees_with_gpsd(shared_data, receiver):
    log = shared_data / f"files/receivers/{receiver}.log"
    lines = log.with_suffix(".log.chk").read_text(errors="replace").splitlines()
    reports = [json.loads(line) for line in lines if line.startswith('{"class":"TPV"')]
    weeks_1024_s = 1024 * 7 * 86_400  # gpsd moves old dates forward by whole GPS eras
    fixes = {
        round(datetime.fromisoformat(r["time"]).timestamp() % weeks_1024_s, 1): (r["lat"], r["lon"])
        for r in reports
        if "lat" in r and "time" in r
    }
    points = read_tracks([log]).points
    shared = [(p, fixes[key]) for p in points if (key := round(p.time_s % weeks_1024_s, 1)) in fixes]
    assert len(shared) > len(points) / 2
    assert all((point.lat, point.lon) == pytest.approx(fix, abs=1e-6) for point, fix in shared)


def test_real_gpx_files_are_read_or_say_that_they_have_no_times(shared_data):
    tracks = shared_data / "files/tracks"
    assert len(read_tracks([tracks / "around-visnjan-with-car.gpx"]).points) > 50
    assert read_tracks([tracks / "track-with-empty-segment.gpx"]).points
    # Despite its name, five of its 296 points have times.
    partly_timed = read_tracks([tracks / "cerknicko-without-times.gpx"])
    assert len(partly_timed.points) == 5
    assert partly_timed.span == "2010-08-05 16:22:52 to 2010-08-05 16:23:49 UTC"
    with pytest.raises(WaysightError, match="no track point has a time"):
        read_tracks([tracks / "unicode_with_bom.gpx"])


def test_a_position_between_points_crosses_the_antimeridian():
    viewpoint = Track([TrackPoint(0, 10, 179.9999), TrackPoint(4, 10, -179.9997)]).at(2)
    assert (viewpoint.position.lon, viewpoint.heading_deg) == pytest.approx((-179.9999, 90))


GPX = gpx(("2026-07-14T08:00:00Z", 45, 9), ("2026-07-14T10:00:10+02:00", 45.1, 9)).encode()
NMEA = b"$GPRMC,080000.00,A,4500.000,N,00900.000,E,0.1,,140726,,,A\n"


@given(
    st.sampled_from([(GPX, "a.gpx"), (NMEA, "a.nmea")]),
    st.integers(0, 200),
    st.text("09-.,:<>eZ*é", max_size=5),
)
def test_a_damaged_track_is_read_or_refused(sample, at, noise):
    content, name = sample
    with suppress(WaysightError):
        track = Track(parse_track(content[:at] + noise.encode() + content[at + 1 :], Path(name)))
        assert track.at(track.end_s).position
        assert "UTC" in track.span
