"""Several workers in one hub, and several hubs on one catalogue."""

import json
import os
import re
import signal
import threading
from contextlib import ExitStack
from pathlib import Path

import msgspec

from tests.hub.running import Commands, Device, Server, again, on_postgres, verdict
from tests.hub.scenes import jpeg, query, view, write
from tests.support.network import wait_until
from tests.support.observer import Observer
from waysight.query import peek_query_id
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.server.hub import Hub
from waysight_hub.settings import Settings
from waysight_hub.workers import pool
from waysight_io.uploads import EnrolmentPhoto


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_workers_share_the_queries_outlive_one_another_and_end_with_the_hub(hub):
    payloads = [again(payload) for payload in [query("cafe")] * 60]
    with Server(hub.data, "--broker-port", "0", workers=2) as server, Device(server.ready().broker) as van:
        frozen, thawed = server.workers()
        for pid in (frozen, thawed):
            os.kill(pid, signal.SIGSTOP)
        for payload in payloads:
            van.send(payload)
        with server.http() as http:
            wait_until(lambda: f"waysight_queued {len(payloads) - 2}.0" in http.get("/metrics").text)
            os.kill(thawed, signal.SIGCONT)
            wait_until(lambda: len(van.messages) == len(payloads) - 1)
            os.kill(frozen, signal.SIGKILL)
            wait_until(lambda: len(van.messages) == len(payloads))
            assert {verdict(result) for result in van.objects("result")} == {"cafe"}
            wait_until(lambda: "waysight_worker_restarts_total 1.0" in http.get("/metrics").text)
            wait_until(
                lambda: len(server.workers()) == 2 and "waysight_workers 2.0" in http.get("/metrics").text,
                240,
            )
            metrics = http.get("/metrics").text
        assert f'waysight_results_total{{reason="",status="match"}} {len(payloads)}.0' in metrics
        assert f"waysight_answer_seconds_count {len(payloads)}.0" in metrics
        assert len(re.findall(r"waysight_worker_memory_bytes\{", metrics)) == 2
        workers = server.workers()
        server.kill()
        wait_until(lambda: not any(map(is_running, workers)))
    recorded = [sighting["query_id"] for sighting in hub.json("sightings", "list", "--limit", 10**6)]
    assert sorted(recorded) == sorted(map(peek_query_id, payloads))


def test_a_worker_that_hangs_is_replaced_and_its_query_answered(hub, monkeypatch):
    with Catalogue.open(hub.data) as catalogue, Hub(catalogue, Settings(workers=1)) as running:
        running.workers.wait_ready(threading.Event())
        os.kill(running.workers.pids()[0], signal.SIGSTOP)
        answers = []
        running.submit(query("cafe"), "van", answers.append)
        monkeypatch.setattr(pool, "STUCK_S", 0)
        running.workers.end_stuck_workers()
        assert verdict(json.loads(wait_until(lambda: answers, 240)[0].json)) == "cafe"


@on_postgres
def test_two_hubs_share_a_fleet_and_a_catalogue(hub, broker, postgres, tmp_path, views, other_model):
    second = Commands(tmp_path / "second")
    write(second.data / "hub.toml", (hub.data / "hub.toml").read_text()).chmod(0o600)
    with ExitStack() as running:
        servers = [
            running.enter_context(Server(each.data, "--broker", broker.url, "--name", name))
            for each, name in ((hub, "a"), (second, "b"))
        ]
        observer, van = (running.enter_context(client(broker.settings)) for client in (Observer, Device))
        first_http, second_http = (running.enter_context(server.ready().http()) for server in servers)

        def ask_both(payload):
            return [verdict(van.ask(again(payload))) for _ in range(2)]

        assert ask_both(query("cafe")) == ["cafe"] * 2
        for http in (first_http, second_http):
            assert 'status="match"} 1.0' in http.get("/metrics").text
        first_http.post("/api/imports", files={"files": ("florist/1.jpg", views["florist"].read_bytes())})
        second_http.delete("/api/places/cafe")
        assert ask_both(query("florist")) + ask_both(query("cafe")) == ["florist"] * 2 + ["weak_evidence"] * 2

        # A model is given to the devices only when the slower hub can answer for it too.
        observer.wait_for("model/current")
        servers[1].process.send_signal(signal.SIGSTOP)
        second("models", "add", write(tmp_path / "other.model", other_model.to_bytes()))
        second("models", "rollout", other_model.id)
        observer.wait_for("hub/a/stats", lambda stats: other_model.id in stats["models"], 240)
        assert not observer.payloads(other_model.id)
        servers[1].process.send_signal(signal.SIGCONT)
        observer.wait_for(
            "model/current", lambda current: current["models"]["default"] == other_model.id, 240
        )
        assert ask_both(query("books", other_model)) == ["books"] * 2

        servers[0].kill()
        wait_until(lambda: observer.payloads("hub/a/availability")[-1] == b"offline")
        assert ask_both(query("books")) == ["books"] * 2
        assert len(van.messages) == len(second.json("sightings", "list", "--all")) == 10

        postgres.stop()
        try:
            assert verdict(van.ask(spooled := query("books", historical=True))) == "overloaded"
        finally:
            postgres.start()
        assert verdict(van.ask(spooled)) == "books"
        said = [
            *(server.log.encode() for server in servers),
            *observer.payloads(""),
            second_http.get("/api/status").content,
        ]
        assert not [text for text in said if postgres.password.encode() in text or b"Traceback" in text]


def test_an_enrolment_gets_its_receipts_and_a_flood_of_uploads_is_dropped(server):
    photo = EnrolmentPhoto(
        enrolment_id="0123456789abcdef", name="Florist", number=0, count=2, jpeg=jpeg(view("florist"))
    )
    with Observer(server.broker, "waysight/device/+/receipt") as van, server.http() as http:
        for sent in (photo, msgspec.structs.replace(photo, number=1, jpeg=b"not a photo")):
            van.publish("waysight/device/van/upload/enrolment", msgspec.msgpack.encode(sent))
        wait_until(lambda: len(van.messages) == 2)
        assert [(r["number"], bool(r["error"])) for r in van.objects("van/receipt")] == [
            (0, False),
            (1, True),
        ]
        for _ in range(200):
            van.publish("waysight/device/van/upload/view", b"junk", qos=0)
        wait_until(lambda: 'waysight_dropped_total{what="upload"}' in http.get("/metrics").text)
