"""Faults of a device that nobody attends, against the real daemon, hub and broker."""

import json
import math
import signal
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest

import waysight
from tests.support.gpsd import Gpsd
from tests.support.i2c import SHEETS, EmulatedChip
from tests.support.network import wait_until
from tests.support.network_camera import NetworkCamera
from tests.support.observer import Observer
from tests.support.site import STARTING_S
from waysight.query import Capture, unpack, with_capture
from waysight_edge.delivery.spool import Entry, Spool
from waysight_edge.sensors.calibration import ALIGNED
from waysight_io.street import Street

STREET = Street()
SHOP = STREET.shops[0]
OFTEN = {"refresh_s": 0.3, "standing_interval_s": 0.3}


def captures(site):
    return [unpack(payload).capture for payload in site.observer.payloads("/query")]


def next_capture(site, condition):
    seen = len(captures(site))
    return wait_until(lambda: [found for found in captures(site)[seen:] if condition(found)], 60)[0]


def test_a_silent_receivers_fix_expires_and_the_next_one_is_used(site):
    elsewhere = SHOP.position.moved(2000, 0)
    with Gpsd() as gpsd:
        gpsd.position = (SHOP.position.lat, SHOP.position.lon)
        site.start_hub()
        site.edge(gps={"source": "gpsd", "port": gpsd.port, "expire_after_s": 1.5}, frames=OFTEN)
        site.observer.wait_for("/result", lambda result: result["searched"] == "nearby", STARTING_S)
        gpsd.position = None
        site.observer.wait_for(
            "/result", lambda result: result["searched"] == "everywhere" and result["place"]
        )
        assert site.wait_for_problem("gps")["fix"] is None
        gpsd.position = (elsewhere.lat, elsewhere.lon)
        assert next_capture(site, lambda capture: capture.fix).fix.distance_m(elsewhere) < 1


def test_steps_of_the_wall_clock_disturb_nothing_and_times_are_flagged_until_trusted(site, tmp_path):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    assert library, "libfaketime is missing: apt-get install libfaketime"
    (offset := tmp_path / "offset").write_text("+0")
    # libfaketime 0.9.10 breaks the clock_nanosleep behind time.sleep when it spares the monotonic clock.
    (tmp_path / "sitecustomize.py").write_text(
        "import select, time\ntime.sleep = lambda seconds: select.select([], [], [], seconds)"
    )
    faked = {
        "PYTHONPATH": str(tmp_path),
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "NO_FAKE_STAT": "1",
    }
    with Gpsd() as gpsd:
        site.start_hub()
        gps = {"source": "gpsd", "port": gpsd.port}
        site.edge(environment=faked, time_source="gps", gps=gps, frames={"refresh_s": 0.5})
        site.wait_for_place(SHOP.id)
        started_s, before = time.monotonic(), len(captures(site))
        for hours in (6, 5):
            offset.write_text(f"+{hours}h")
            next_capture(
                site, lambda capture, hours=hours: abs(capture.time_s - time.time() - hours * 3600) < 60
            )
        assert not any(capture.clock_trusted or capture.historical for capture in captures(site))
        assert len(captures(site)) - before <= 2 * (time.monotonic() - started_s) + 3
        gpsd.position = (SHOP.position.lat, SHOP.position.lon)
        assert next_capture(site, lambda capture: capture.clock_trusted).time_s == pytest.approx(
            time.time(), abs=10
        )
        assert site.events() == [("enter", SHOP.id)]


def test_a_broker_that_starts_late_and_then_forgets_everything(site):
    site.broker.kill()
    site.hub.start()
    site.edge()
    state_file = site.folder / "van" / "run" / "state.json"
    wait_until(state_file.exists, STARTING_S)
    assert json.loads(state_file.read_text())["reason"] == "hub_offline"
    for _ in range(2):
        site.broker.restart()
        with Observer(site.broker.settings) as watcher:
            first = watcher.wait_for("/state", lambda state: state["place"], STARTING_S)
        with Observer(site.broker.settings, "waysight/device/#") as latecomer:
            expected = {"availability", "health", "info", "state"}
            wait_until(
                lambda want=expected: (
                    {m.topic.split("/")[-1] for m in latecomer.messages if m.retained} == want
                )
            )
    assert json.loads(state_file.read_text()) == first


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSTOP])
def test_the_state_is_cleared_while_the_hub_is_dead_or_frozen(site, death):
    site.start_hub()
    site.edge(frames=OFTEN)
    site.wait_for_place(SHOP.id)
    site.hub.popen.send_signal(death)
    assert site.wait_for_place(None)["reason"] == "hub_offline"
    site.hub.kill()
    site.hub.start()
    site.wait_for_place(SHOP.id)
    assert [kind for kind, _ in site.events()] == ["enter", "leave", "enter"]


def test_two_devices_from_one_card_back_off_and_say_so(site):
    site.edge("original")
    site.observer.wait_for("/info", timeout_s=STARTING_S)
    site.edge("copy")
    site.wait_for_problem("identity")
    for name in ("original", "copy"):
        site.wait_for_file("health", lambda health: "identity" in health["problems"], name)
    connections = site.broker.log.count("as waysight-edge-van")
    time.sleep(3)
    assert site.broker.log.count("as waysight-edge-van") <= connections + 1


def test_5000_queued_queries_outlive_a_kill_and_never_move_the_state(site):
    other = STREET.shops[2]
    payload = waysight.encode(STREET.reference_photo(other), budget_bytes=600)
    spool, times_s = Spool(site.folder / "van", 10**8), {}
    for number in range(5000):
        capture = Capture(time_s=round(time.time()) - 10_000 + number)
        times_s[capture.query_id] = capture.time_s
        spool.add(Entry(capture.query_id, "an earlier boot", number, with_capture(payload, capture)))
    spool.close()
    (site.data / "hub.toml").write_text("queries_per_second = 2000")
    edge = site.edge()
    assert site.observer.wait_for("/health", timeout_s=STARTING_S)["spooled"] >= 5000
    edge.kill()
    edge.start()
    site.start_hub()
    site.wait_for_place(SHOP.id)
    assert len(site.observer.payloads("/result")) < 1000
    wait_until(lambda: len(site.observer.payloads("/result")) > 150)
    edge.kill()
    site.edge(data={"backlog_per_s": 1000})
    site.observer.wait_for("/health", lambda health: health["spooled"] == 0, 120)

    recorded = [row for row in site.sightings() if row["query_id"] in times_s]
    assert len(recorded) == 5000
    assert {row["query_id"]: datetime.fromisoformat(row["time"]).timestamp() for row in recorded} == times_s
    assert {row["place"] for row in recorded} == {other.id}
    assert {state["place"]["id"] for state in site.observer.objects("/state") if state["place"]} == {SHOP.id}


def test_on_a_full_disk_it_starts_recognises_and_counts_what_it_drops(site):
    (state := site.folder / "van").mkdir()
    fill = f'mount -t tmpfs -o size=4k none {state}; head -c 4096 /dev/zero >{state}/full; exec "$@"'
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"]).returncode:
        pytest.skip("making a small disk needs user namespaces")
    site.edge(
        wrapper=[*private, "sh", "-ec", fill, "sh"],
        frames={"min_interval_s": 0.01, "min_distance_m": 0},
        camera={"source": "simulated", "fps": 100},
        simulation={"speed_mps": 30},
    )
    health = site.observer.wait_for("/health", lambda health: health["dropped"], STARTING_S)
    assert "full" in health["problems"]["storage"]
    site.start_hub()
    wait_until(site.events)


@pytest.mark.parametrize("fault", ["blocked", "frozen"])
def test_a_camera_that_blocks_or_repeats_clears_the_state_and_is_restarted(site, fault):
    with NetworkCamera(STREET.reference_photo(SHOP)) as camera:
        site.start_hub()
        site.edge(camera={"source": camera.url, "timeout_s": 2, "frozen_after_s": 1})
        health = site.wait_for_problem("accelerometer")
        assert "gps" in health["problems"]
        site.wait_for_place(SHOP.id)
        connections, camera.fault = camera.connections, fault
        assert site.wait_for_place(None)["reason"] == "camera_fault"
        assert site.wait_for_problem("camera")["status"] == "fault"
        wait_until(lambda: camera.connections > connections)
        camera.fault = None
        site.wait_for_place(SHOP.id)
        assert [kind for kind, _ in site.events()] == ["enter", "leave", "enter"]


def test_after_an_i2c_error_it_uses_the_mounting_angle_until_the_chip_returns(site, tmp_path):
    rolled_10 = [-math.sin(math.radians(10)), -math.cos(math.radians(10)), 0]
    chip = EmulatedChip(tmp_path, SHEETS["MPU-6050"], rolled_10)
    ALIGNED.save(site.folder / "van")
    site.start_hub()
    camera = {"source": "simulated", "roll_deg": 2}
    site.edge(wrapper=chip.wrapper, accelerometer={"source": "i2c"}, camera=camera, frames=OFTEN)
    site.wait_for_place(SHOP.id)
    for acceleration, roll_deg in [(rolled_10, 10), (None, 2), (rolled_10, 10)]:
        chip.feel(acceleration)
        next_capture(site, lambda capture, roll_deg=roll_deg: abs(capture.roll_deg - roll_deg) < 0.1)
        site.wait_for_problem("accelerometer", present=acceleration is None)
    assert site.events() == [("enter", SHOP.id)]
