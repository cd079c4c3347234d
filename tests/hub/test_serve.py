import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading

import pytest
from msgspec import msgpack, structs

import waysight
from tests.hub.running import BROKER_LIMITS, Commands, Device, Server, again, request, verdict
from tests.hub.scenes import query, write
from tests.support.mosquitto import Mosquitto
from tests.support.network import wait_until
from tests.support.observer import Observer
from tests.support.site import run_command
from waysight.query import pack, unpack
from waysight_hub.catalogue import models
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.scratch import scratch_folder
from waysight_hub.workers.admission import FairQueue, RateLimiter
from waysight_hub.workers.pool import Job
from waysight_io.uploads import EnrolmentPhoto

INFO = {"version": "1", "profile": "vehicle", "method": "default", "model": "m", "instance": "a"}
HEALTH = {"status": "degraded", "problems": {"gps": "no fix"}, "time": "2026-07-14T08:00:00Z", "spooled": 3}


@pytest.fixture(scope="module")
def steady(tmp_path_factory, three_shops):
    """One hub for the tests that leave its catalogue as it is. Each uses devices of its own."""
    data = shutil.copytree(three_shops, tmp_path_factory.mktemp("steady") / "data")
    with Mosquitto(BROKER_LIMITS) as broker, Server(data, "--broker", broker.url) as server:
        yield server.ready()
        assert "Traceback" not in server.log


def test_real_photos_replayed_through_mosquitto_get_what_recognize_gives(empty, broker, shared_data):
    photos = shared_data / "sets/buildings"
    empty("import", photos / "references.csv")
    with Server(empty.data, "--broker", broker.url) as server:
        server.ready()
        options = ["--broker", broker.url, "--device", "van", "--json"]
        replayed = run_command(
            "waysight_edge", "replay", photos / "queries.csv", *options
        ).stdout.splitlines()
    direct = empty.json("recognize", photos / "queries.csv")
    assert [json.loads(line) | {"query_id": 0} for line in replayed] == [r | {"query_id": 0} for r in direct]
    assert sum(result["status"] == "match" for result in direct) > 20


def test_with_no_broker_it_starts_its_own_on_loopback_and_learns_new_photos_live(empty, views):
    with Server(empty.data, "--broker-port", "0") as server, Device(server.ready().broker) as van:
        assert server.broker.host == "127.0.0.1"
        assert verdict(van.ask(query("cafe"))) == "empty_catalogue"
        empty("import", views["cafe"])
        assert verdict(van.ask(query("cafe"))) == "cafe"
        with Observer(server.broker) as anyone:
            anyone.wait_for("model/current")
            assert "requests are off" in request(anyone, "places/delete", place_id="cafe")["error"]
        server.process.terminate()
        assert server.process.wait(30) == 0
        assert "Traceback" not in server.log


def test_what_a_killed_backup_left_is_cleared_away(hub, broker):
    with scratch_folder(hub.data) as in_use:
        abandoned = write(hub.data / f"{in_use.name}-old/catalogue.sqlite", b"").parent
        os.utime(abandoned, (0, 0))
        with Server(hub.data, "--broker", broker.url) as server:
            server.ready()
        assert (abandoned.exists(), in_use.exists()) == (False, True)


def test_bad_payloads_get_a_reason_and_the_hub_carries_on(steady):
    good = query("cafe")
    alien = pack(structs.replace(unpack(good), model_id="00" * 8))
    with Device(steady.broker, "garbled") as van:
        payloads = [b"hello", good[:500], good + bytes(20_000), alien, good]
        assert [verdict(van.ask(p)) for p in payloads] == [
            "malformed",
            "truncated",
            "oversized",
            "unknown_model",
            "cafe",
        ]


def test_what_was_confirmed_survives_a_kill_and_is_recorded_once(hub, server, views):
    payload = query("cafe", time_s=1_700_000_000, historical=True)
    with Device(server.broker) as van, server.http() as http:
        assert van.ask(payload) == van.ask(payload)
        assert verdict(van.ask(query("books", rehearsal=True))) == "books"
        assert verdict(van.ask(query("bakery"))) == "bakery"
        upload = http.post("/api/imports", files={"files": ("florist/1.jpg", views["florist"].read_bytes())})
        server.kill()
    live, sighting = hub.json("sightings", "list")
    assert live["place"] == "bakery"
    assert (sighting["place"], sighting["time"]) == ("cafe", "2023-11-14T22:13:20.000Z")
    assert upload.json()[0]["outcome"] == "added"
    assert hub.recognized(views["florist"]) == ["florist"]


def test_an_enrolment_that_got_its_receipt_survives_a_kill(hub, server, views):
    photo = EnrolmentPhoto(
        enrolment_id="e1", name="Florist", number=0, count=1, jpeg=views["florist"].read_bytes()
    )
    with Observer(server.broker, "waysight/device/van/receipt") as van:
        van.publish("waysight/device/van/upload/enrolment", msgpack.encode(photo))
        assert van.wait_for("receipt")["error"] is None
        server.kill()
    hub("enrolments", "approve", "e1")
    assert hub.recognized(views["florist"]) == ["florist"]


def test_a_broker_that_starts_late_or_restarts_gets_everything_again(hub):
    with Mosquitto() as broker:
        broker.kill()
        with Server(hub.data, "--broker", broker.url) as server:
            wait_until(lambda: "cannot reach the broker" in server.log, 240)
            for _ in range(2):
                broker.restart()
                with Observer(broker.settings) as observer, Device(broker.settings) as van:
                    model_id = observer.wait_for("model/current")["models"]["default"]
                    assert observer.wait_for("hub/main/stats")["places"] == 3
                    assert waysight.Model.from_bytes(observer.payloads(model_id)[0]).id == model_id
                    assert observer.payloads("hub/main/availability")[-1] == b"online"
                    assert verdict(van.ask(query("cafe"))) == "cafe"
            with Observer(broker.settings) as observer:
                server.kill()
                wait_until(lambda: observer.payloads("hub/main/availability")[-1:] == [b"offline"])


def test_a_retained_request_is_ignored_and_a_repeated_one_acted_on_once(hub, broker):
    write(hub.data / "hub.toml", "open_requests = true")
    with Observer(broker.settings) as operator:
        operator.publish("waysight/hub/main/request/places/delete", '{"place_id": "cafe"}', retain=True)
        with Server(hub.data, "--broker", broker.url) as server:
            server.ready()
            add = {"transaction": "t1", "place_id": "toys", "edit": {"lat": 45, "lon": 9}}
            first, second = (request(operator, "places/add", **add) for _ in range(2))
            assert first == second
            assert (first["status"], first["transaction"], first["data"]["lat"]) == ("ok", "t1", 45)
            assert "already" in request(operator, "places/add", **add | {"transaction": "t2"})["error"]
            assert "lat" in request(operator, "places/edit", place_id="toys", edit={"lat": "north"})["error"]
            assert "nmae" in request(operator, "places/edit", place_id="toys", edit={"nmae": "x"})["error"]
            assert "no action" in request(operator, "explode")["error"]
            listed = request(operator, "places/list")["data"]
            assert [place["id"] for place in listed] == ["bakery", "books", "cafe", "toys"]


def test_a_rollout_under_a_stream_of_queries_leaves_none_unanswered(hub, server, other_model, tmp_path):
    old, new = query("cafe"), query("cafe", other_model)
    with Device(server.broker) as van, Observer(server.broker, "waysight/model/#") as observer:
        verdicts, done = [], threading.Event()

        def stream():
            while not done.wait(0.02):
                is_rolled_out = other_model.id.encode() in b"".join(observer.payloads("current"))
                verdicts.append((is_rolled_out, verdict(van.ask(again(new if is_rolled_out else old)))))

        (streamer := threading.Thread(target=stream)).start()
        try:
            wait_until(lambda: len(verdicts) > 5)
            hub("models", "add", write(tmp_path / "other.model", other_model.to_bytes()))
            hub("models", "rollout", other_model.id)
            wait_until(lambda: verdicts.count((True, "cafe")) > 5, 240)
        finally:
            done.set()
            streamer.join()
        assert set(verdicts) == {(False, "cafe"), (True, "cafe")}
        assert len(hub.json("sightings", "list", "--limit", 10**6)) == len(verdicts)
        assert observer.payloads(other_model.id) == [other_model.to_bytes()]
        assert verdict(van.ask(again(old, historical=True))) == "cafe"


def test_after_an_upgrade_both_the_old_shipped_model_and_the_new_are_answered(
    empty, broker, views, other_model, monkeypatch
):
    with monkeypatch.context() as previous_release:
        previous_release.setattr(waysight, "default_model", lambda *_: other_model)
        empty("import", views["cafe"])
    with Server(empty.data, "--broker", broker.url) as server, Device(server.ready().broker) as van:
        for payload in (query("cafe", other_model), query("cafe")):
            wait_until(lambda payload=payload: verdict(van.ask(payload)) != "indexing", 240)
            assert verdict(van.ask(payload)) == "cafe"
        assert [sighting["status"] for sighting in empty.json("sightings", "list", "--all")] == ["match"] * 2
        with Catalogue.open(empty.data) as catalogue:
            models.retire_model(catalogue, other_model.id)
        wait_until(lambda: verdict(van.ask(query("cafe", other_model))) == "unknown_model")


def test_a_backup_made_while_serving_restores_to_identical_results(hub, server, tmp_path, views):
    hub("mistakes", "add", "books", views["books"])
    write(hub.data / "hub.toml", "retention_days = 400")
    with Device(server.broker) as van, server.http() as http:
        van.ask(query("cafe"))
        hub("backup", tmp_path / "by-command.zip")
        write(tmp_path / "by-http.zip", http.get("/api/backup").content)

    def everything(commands):
        results = [result | {"query_id": 0} for result in commands.json("recognize", *views.values())]
        settings = (commands.data / "hub.toml").read_text()
        return results, commands.places(), commands.json("sightings", "list"), commands("token"), settings

    for name in ("by-command", "by-http"):
        (restored := Commands(tmp_path / name))("restore", tmp_path / f"{name}.zip")
        assert everything(restored) == everything(hub)


def test_a_flooding_device_is_limited_while_another_is_answered(steady):
    payload = query("cafe")
    with Device(steady.broker, "flood") as flood, Device(steady.broker, "calm") as van:
        for _ in range(10):
            for _ in range(300):
                flood.send(payload, qos=0)
            assert verdict(van.ask(again(payload))) == "cafe"
        assert "rate_limited" in {verdict(result) for result in flood.objects("result")}
    with steady.http() as http:
        assert 'waysight_results_total{reason="rate_limited",status="error"}' in http.get("/metrics").text


def test_an_overloaded_hub_says_that_it_sheds_historical_queries(steady):
    payload = query("cafe", historical=True)
    with Device(steady.broker, "spooler") as van:
        steady.process.send_signal(signal.SIGSTOP)  # so that they all arrive at once
        for _ in range(190):
            van.send(payload)
        van.send(live := again(payload, historical=False))
        steady.process.send_signal(signal.SIGCONT)
        results = wait_until(lambda: len(van.messages) == 191 and van.objects("result"))
    assert "historical queries are shed first" in next(
        r["message"] for r in results if r["reason"] == "overloaded"
    )
    assert [verdict(r) for r in results if r["query_id"] == unpack(live).capture.query_id] == ["cafe"]


def test_live_queries_go_first_and_devices_take_turns():
    queue = FairQueue(capacity=4)
    old, a1, a2, a3, b1, c1 = (
        Job(name[0], name, None, name == "old") for name in ("old", "a1", "a2", "a3", "b1", "c1")
    )
    assert [queue.put(job) for job in (old, a1, a2, a3, b1, c1)] == [None, None, None, None, old, a3]
    assert [queue.take() for _ in range(5)] == [a1, b1, c1, a2, None]


def test_a_device_that_drains_its_spool_is_never_limited():
    limiter = RateLimiter(100, clock=(step / 60 for step in range(10_000)).__next__)
    assert all(limiter.allows("van") for _ in range(5000))


def test_on_a_full_disk_it_starts_keeps_recognising_and_recovers(hub, broker):
    waysight.compile_kernels()
    no_file_grows = ["prlimit", "--fsize=0:unlimited"]
    with (
        Server(hub.data, "--broker", broker.url, wrapper=no_file_grows) as server,
        Device(broker.settings) as van,
    ):
        server.ready()
        assert verdict(van.ask(query("cafe"))) == "cafe"
        assert verdict(van.ask(spooled := query("books", historical=True))) == "overloaded"
        for pid in (server.process.pid, *server.workers()):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert verdict(van.ask(spooled)) == "books"
        with server.http() as http:
            assert 'waysight_dropped_total{what="sighting"} 1.0' in http.get("/metrics").text
    assert [sighting["place"] for sighting in hub.json("sightings", "list")] == ["books"]


def test_status_watch_and_home_assistant_show_a_device(hub, broker, views):
    command = [sys.executable, "-m", "waysight_hub", "watch", "--data", hub.data]
    with (
        Server(hub.data, "--broker", broker.url, "--home-assistant") as server,
        Device(server.ready().broker, "van.1") as van,
        Observer(broker.settings, "homeassistant/#") as home,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch,
    ):
        try:
            assert watch.stdout.readline()
            for leaf, content in (("health", HEALTH), ("info", INFO), ("state", {"place": 5})):
                van.publish(f"waysight/device/van.1/{leaf}", json.dumps(content), retain=True)
            van.publish("waysight/device/van.1/availability", "online", retain=True)
            van.publish("waysight/device/van.1/upload/snapshot", views["cafe"].read_bytes())
            van.ask(query("cafe", fix=waysight.Fix(45.001, 9, 8)))
            lines = (line for line in watch.stdout if "/query" in line or "/result" in line)
            assert "at 45.00100 9.00000 ±8 m" in next(lines)
            assert "match The cafe" in next(lines)
        finally:
            watch.terminate()

        wait_until(lambda: [device["status"] for device in hub.json("status")] == ["degraded"])
        assert "gps: no fix" in hub("status")
        with server.http() as http:
            wait_until(lambda: http.get("/api/devices/van.1/snapshot").content == views["cafe"].read_bytes())
        parts = home.wait_for("homeassistant/device/waysight_2fvan_2e1/config")["components"]
        assert parts["place"]["state_topic"] == "waysight/device/van.1/state"
        assert (parts["visit"]["platform"], parts["spooled"]["entity_category"]) == ("event", "diagnostic")
        server.process.terminate()
        server.process.wait()
        assert [device["status"] for device in hub.json("status")] == ["unknown"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("retention_day = 3", "unknown field `retention_day`"),
        ("retention_days = 0", "retention_days"),
        ('prefix = "a/#"', "topic prefix"),
        ('http = "everywhere"', "not HOST:PORT"),
    ],
)
def test_a_bad_setting_is_named(hub, text, cause):
    write(hub.data / "hub.toml", text)
    outcome = run_command("waysight_hub", "serve", "--data", hub.data, check=False)
    assert outcome.returncode == 1
    assert cause in outcome.stderr
