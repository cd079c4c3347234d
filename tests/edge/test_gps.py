import json
import signal
import time

import pytest

from tests.support.gpsd import Gpsd
from tests.support.network import wait_until
from waysight.geo import Position
from waysight_edge.sensors.gps import GpsdLocator
from waysight_edge.settings import GpsSection

HERE = (44.64, -10.92)


@pytest.fixture
def gpsd():
    with Gpsd() as gpsd:
        yield gpsd


@pytest.fixture
def locator(gpsd):
    with GpsdLocator(GpsSection(port=gpsd.port, expire_after_s=1.5)) as locator:
        yield locator


def now(locator):
    return locator.motion_at(time.monotonic())


@pytest.mark.parametrize(
    "receiver", ["haicom-305N", "neo-m8n", "quectel-l76k-nmea", "telit-he910", "ublox-8"]
)
def test_real_receivers_give_the_positions_that_gpsd_decodes(shared_data, gpsd, locator, receiver):
    log = shared_data / "files" / "receivers" / f"{receiver}.log"
    lines = log.with_suffix(".log.chk").read_text(errors="replace").splitlines()
    reports = [json.loads(line) for line in lines if line.startswith('{"class":"TPV"')]
    track = [Position(report["lat"], report["lon"]) for report in reports if "lat" in report]
    data, fixes = log.read_bytes(), set()
    step = min(len(data) // 150, 600)
    for start in range(0, len(data), step):
        gpsd.write(data[start : start + step])
        time.sleep(0.02)
        if motion := locator.motion_at(time.monotonic() - 0.25):
            fixes.add(motion.fix)
    assert len(fixes) >= 2
    assert max(min(fix.distance_m(point) for point in track) for fix in fixes) < 10


def test_speed_and_course_carry_the_fix_forward_to_the_frame(gpsd, locator):
    gpsd.speed_knots, gpsd.course_deg, gpsd.position = 19.44, 90, HERE
    motion = wait_until(lambda: now(locator))
    assert (motion.speed_mps, motion.course_deg) == pytest.approx((10, 90), abs=0.01)
    ahead = locator.motion_at(time.monotonic() + 0.5).fix
    assert ahead.lon > HERE[1]
    assert 4 < ahead.distance_m(Position(*HERE)) < 16


def test_a_fix_that_gpsd_only_remembers_is_never_used(gpsd):
    gpsd.position = HERE
    with GpsdLocator(GpsSection(port=gpsd.port)) as locator:
        wait_until(lambda: now(locator))
    gpsd.position = None
    time.sleep(0.5)
    with GpsdLocator(GpsSection(port=gpsd.port)) as locator:
        wait_until(lambda: "silent" in locator.problem)
        assert now(locator) is None


def test_it_outlives_a_gpsd_that_freezes_and_then_dies(gpsd, locator):
    gpsd.position = HERE
    assert wait_until(lambda: now(locator)).course_deg is None
    gpsd.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: "timed out" in str(locator.problem))
    assert now(locator) is None
    gpsd.kill()
    gpsd.start()
    assert wait_until(lambda: now(locator)).fix.distance_m(Position(*HERE)) < 1
