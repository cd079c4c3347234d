"""What an operator can ask of the real daemon."""

import json
import subprocess
import sys

import cv2
import msgspec
import numpy as np

import waysight
from tests.support.network import free_port, wait_until
from tests.support.network_camera import NetworkCamera
from tests.support.site import STARTING_S, run_command
from waysight.query import unpack
from waysight_edge.pictures import from_jpeg
from waysight_io import uploads
from waysight_io.street import Street

STREET = Street()
SHOP = STREET.shops[0].id
DEVICE = "waysight/device/van"


def request(site, action, body):
    answered = len(site.observer.payloads(f"response/{action}"))
    site.observer.publish(f"{DEVICE}/request/{action}", body if isinstance(body, bytes) else json.dumps(body))
    return wait_until(lambda: site.observer.objects(f"response/{action}")[answered:])[0]


def test_requests_are_answered_and_a_pause_outlives_a_restart(site):
    site.start_hub()
    edge = site.edge()
    site.wait_for_place(SHOP)
    answer = request(site, "recognize", {"transaction": 7})
    assert (answer["transaction"], answer["data"]["place"]["id"]) == (7, SHOP)
    assert "privacy.snapshots" in request(site, "snapshot", {})["error"]
    assert "no such action" in request(site, "explode", b"")["error"]
    for rubbish in (b"[1]", b"\xff{", b'{"transaction": "\xff"}', b" " * 2000):
        assert request(site, "pause", rubbish)["status"] == "error"
    site.observer.publish(f"{DEVICE}/result", b"\xff")
    assert not site.observer.payloads("upload/snapshot")

    assert request(site, "pause", {})["status"] == "ok"
    assert site.wait_for_place(None)["reason"] == "paused"
    assert edge.stop() == 0
    wait_until(lambda: site.observer.payloads(f"{DEVICE}/availability")[-1] == b"offline")
    edge.start()
    site.observer.wait_for("/state", lambda state: state["reason"] == "paused")
    assert "paused" in request(site, "recognize", {})["error"]
    request(site, "resume", {})
    site.wait_for_place(SHOP)


def test_a_retained_restart_is_ignored_and_a_repeated_one_obeyed_once(site):
    site.observer.publish(f"{DEVICE}/request/restart", b"{}", retain=True)
    edge = site.edge()
    site.observer.wait_for("/info", timeout_s=STARTING_S)
    assert request(site, "resume", {})["status"] == "ok"
    assert not site.observer.payloads("response/restart")

    assert request(site, "restart", {"transaction": "t1"})["status"] == "ok"
    assert edge.popen.wait(30) == 0
    edge.start()
    wait_until(lambda: len({info["instance"] for info in site.observer.objects("/info")}) == 2)
    assert request(site, "restart", {"transaction": "t1"})["status"] == "ok"
    assert request(site, "resume", {})["status"] == "ok"


def test_an_allowed_snapshot_is_sent_once_with_ignored_regions_blacked_out(site):
    site.edge(
        privacy={"snapshots": True},
        camera={"source": "simulated", "rotation": 90, "ignore": [[0, 0.5, 1, 1]]},
    )
    site.observer.wait_for("/info", timeout_s=STARTING_S)
    assert request(site, "snapshot", {"transaction": 1}) == request(site, "snapshot", {"transaction": 1})
    (jpeg,) = site.observer.payloads("upload/snapshot")
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert picture.shape == (640, 480)
    assert picture[320:].max() < 5 < picture[:320].mean()


def test_a_new_model_is_checked_adopted_without_a_restart_and_kept(site, other_model):
    model = other_model
    site.observer.publish("waysight/hub/main/availability", b"online", retain=True)
    edge = site.edge()
    first = site.observer.wait_for("/info", timeout_s=STARTING_S)

    site.observer.publish(f"waysight/model/{model.id}", waysight.default_model().to_bytes(), retain=True)
    site.observer.publish("waysight/model/current", json.dumps({"models": {"default": model.id}}))
    assert "its hash is" in site.wait_for_problem("model")["problems"]["model"]
    site.observer.publish(f"waysight/model/{model.id}", model.to_bytes())
    assert (
        site.observer.wait_for("/info", lambda info: info["model"] == model.id)["instance"]
        == first["instance"]
    )
    wait_until(lambda: model.id in {unpack(query).model_id for query in site.observer.payloads("/query")})

    edge.kill()
    edge.start()
    assert (
        site.observer.wait_for("/info", lambda info: info["instance"] != first["instance"])["model"]
        == model.id
    )


def test_queries_stop_when_the_days_data_is_spent(site):
    site.start_hub()
    site.edge(data={"daily_mb": 0.04}, simulation={"speed_mps": 6})
    site.observer.wait_for("/state", lambda state: state["reason"] == "budget_spent", STARTING_S)
    site.wait_for_problem("budget")
    assert 20_000 < sum(map(len, site.observer.payloads("/query"))) < 55_000


def test_the_frame_behind_an_unknown_result_follows_it_to_the_hub(site):
    with NetworkCamera(STREET.reference_photo(STREET.shops[1])) as camera:
        site.start_hub()
        site.edge(camera={"source": camera.url}, privacy={"snapshots": True})
        (payload, *_) = wait_until(lambda: site.observer.payloads(uploads.VIEW), STARTING_S)
    view = msgspec.msgpack.decode(payload, type=uploads.View)
    assert {result["query_id"]: result["status"] for result in site.observer.objects("/result")}[
        view.query_id
    ] == "unknown"
    assert cv2.absdiff(from_jpeg(view.jpeg), camera.picture).mean() < 8


def test_benchmark_times_real_work_beside_opencv(pack):
    outcome = run_command("waysight_edge", "benchmark", "--seconds", 0, "--pack", pack, "--json")
    *frames, answer = map(json.loads, outcome.stdout.splitlines())
    assert [row["job"].split()[0] for row in frames] == ["640×480", "320×240", "1920×1080"]
    assert all(row["waysight_ms"] > 0 < row["opencv_ms"] and 500 < row["bytes"] <= 3000 for row in frames)
    assert answer["waysight_ms"] > 0


def doctor(config):
    outcome = run_command(
        "waysight_edge", "doctor", "--config", config, "--json", "--timeout", 3, check=False
    )
    findings = [json.loads(line) for line in outcome.stdout.splitlines()]
    assert len(findings) == 8
    return outcome.returncode, {found["part"]: found["detail"] for found in findings if not found["ok"]}


def test_doctor_passes_a_sound_device(site):
    site.start_hub()
    assert doctor(site.settings()) == (0, {})
    site.edge()
    site.wait_for_place(SHOP)
    assert site.observer.wait_for("/health")["status"] == "ok"
    assert {health["status"] for health in site.observer.objects("/health")} == {"ok"}
    connections = site.broker.log.count("New client")
    assert doctor(site.settings()) == (0, {})
    assert site.broker.log.count("New client") == connections, "a second login would throw the service off"


def test_doctor_names_a_remedy_for_each_broken_part(site):
    config = site.settings(
        time_source="gps",
        pack={"file": str(site.folder / "absent.pack")},
        camera={"source": "/dev/video250"},
        gps={"port": free_port()},
        accelerometer={"bus": 254},
        storage={"state_dir": "/dev/null/state", "runtime_dir": str(site.folder)},
        broker={"url": f"mqtt://127.0.0.1:{free_port()}"},
    )
    remedies = {
        "camera": "check its plug",
        "gps": "systemctl restart gpsd",
        "accelerometer": "raspi-config",
        "clock": "timedatectl",
        "storage": "storage.state_dir",
        "pack": "waysight-hub pack",
        "broker": "check broker.url",
        "hub": "mend the broker",
    }
    status, failures = doctor(config)
    assert status == 1
    assert [part for part, remedy in remedies.items() if remedy not in failures[part]] == []


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "waysight_edge", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert [name for name in ("numba", "cv2", "numpy") if name in imports] == []


def test_the_plain_daemon_loads_no_web_server_and_no_recogniser():
    command = [
        sys.executable,
        "-c",
        "import sys, waysight_edge.cli, waysight_edge.daemon.loop; print(*sys.modules)",
    ]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert {"starlette", "uvicorn", "segno", "jinja2", "waysight.pack"}.isdisjoint(modules)
