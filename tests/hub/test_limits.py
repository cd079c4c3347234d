"""Damaged and oversized input, against a real hub whose memory is capped."""

import io
import json
import random
import shutil
import zlib
from collections import Counter

import pytest
from PIL import Image

from tests.hub.running import Commands, Device, Server, verdict
from tests.hub.scenes import query, write
from tests.support.mosquitto import Mosquitto
from tests.support.network import wait_until
from tests.support.observer import Observer
from waysight import Fix
from waysight_hub.work import CORES

MEMORY_CAP = 1_500_000_000 + 100_000_000 * CORES
PAYLOADS, DEVICES, ROUND = 100_000, 500, 400


@pytest.fixture(scope="module")
def capped(tmp_path_factory, three_shops):
    hub = Commands(shutil.copytree(three_shops, tmp_path_factory.mktemp("capped") / "data"))
    write(hub.data / "hub.toml", "open_requests = true")
    wrapper = ["prlimit", f"--data={MEMORY_CAP}"]
    with (
        Mosquitto("max_inflight_messages 500") as broker,
        Server(hub.data, "--broker", broker.url, wrapper=wrapper) as server,
    ):
        yield server.ready()
        with Device(server.broker) as van:
            assert verdict(van.ask(query("cafe"))) == "cafe"
        assert "Traceback" not in server.log


def mutated(payload, chance):
    """One in ten gets a right length and checksum again, so that the damage reaches the decoders."""
    content = bytearray(payload[:-4])
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(min(len(content) + 1, chance.choice([64, 10**6])))
        cut = chance.choice([0, 1, 1, 1, 1, 8, len(content)])
        content[at : at + cut] = chance.randbytes(chance.choice([cut % 9, cut % 9, cut % 9, 3]))
    if chance.random() >= 0.1:
        return bytes(content) + payload[-4:]
    content[2:4] = (len(content) + 4).to_bytes(2)
    return bytes(content) + zlib.crc32(content).to_bytes(4)


def test_every_one_of_100_000_mutated_payloads_is_answered(capped):
    chance, reasons = random.Random(1), Counter()
    originals = [query("cafe"), query("florist", fix=Fix(45, 9, 20), heading_deg=10, roll_deg=3)]
    with Observer(capped.broker, "waysight/device/+/result") as fleet:
        for start in range(0, PAYLOADS, ROUND):
            for number in range(start, start + ROUND):
                payload = mutated(chance.choice(originals), chance)
                fleet.publish(f"waysight/device/d{number % DEVICES}/query", payload, qos=0)
            wait_until(lambda: len(fleet.messages) == ROUND, 120)
            reasons.update(verdict(result) for result in fleet.objects("result"))
            fleet.messages.clear()
    print(reasons)
    assert reasons.total() == PAYLOADS
    assert not reasons.keys() & {"internal_error", "overloaded", "rate_limited", "bakery", "books"}
    assert min(reasons[reason] for reason in ("malformed", "truncated", "cafe", "weak_evidence")) > 100


def png(side, mode="1"):
    Image.new(mode, (side, side)).save(content := io.BytesIO(), "PNG", compress_level=1)
    return content.getvalue()


def test_images_at_the_limit_are_read_and_past_it_refused(capped):
    with capped.http() as http:

        def recognize(content):
            return http.post("/api/recognize", files={"photo": content})

        assert verdict(recognize(png(8000, "RGBA")).json()) == "blank_frame"
        assert "65 megapixels" in recognize(png(20_000)).json()["detail"]
        assert recognize(bytes(51_000_000)).status_code == 413
        report = http.post(
            "/api/imports", files=[("files", ("a.png", png(9000))), ("files", ("b.jpg", bytes(50_000_001)))]
        )
        assert ["over the limit" in line["message"] for line in report.json()] == [True, True]


def test_http_requests_past_the_limits_are_refused(capped):
    with capped.http() as http:

        def add_place(content):
            return http.post("/api/places", content=content, headers={"content-type": "application/json"})

        assert add_place(bytes(200_000)).status_code == 413
        assert add_place(bytes(50_000) for _ in range(4)).status_code == 413
        assert add_place("[" * 90_000).status_code == 400
        assert "nested" in add_place('{"id": "a", "data": ' + '{"a":' * 50 + "1" + "}" * 51).text
        assert "8192 bytes" in add_place(json.dumps({"id": "a", "data": {"a": "x" * 9000}})).text
        assert add_place('{"id": "\\ud800", "lat": NaN, "lon": 1e999}').status_code in (400, 422)
        assert (
            http.post("/api/imports", files=[("files", (f"{n}.jpg", b"")) for n in range(1001)]).status_code
            == 400
        )


def test_mqtt_messages_past_the_limits_are_refused(capped):
    with Observer(capped.broker, "waysight/hub/main/response/#") as operator, capped.http() as http:
        for leaf in ("health", "state", "upload/snapshot"):
            operator.publish(f"waysight/device/van/{leaf}", b"[" * 5_000_000)
        operator.publish(
            "waysight/device/van/state", '{"place": {"id": "", "name": "", "data": {"a":' + "[" * 9000
        )
        requests = [
            b"[" * 5_000_000,
            b"[" * 9000,
            b"\xff",
            b'{"transaction": {}}',
            b'{"photo_id": 1%s}' % (b"0" * 30),
        ]
        for content in requests:
            operator.publish("waysight/hub/main/request/photos/remove", content)
        wait_until(lambda: len(operator.messages) == len(requests))
        assert {response["status"] for response in operator.objects("")} == {"error"}
        assert 'waysight_dropped_total{what="report"} 3.0' in http.get("/metrics").text
        wait_until(lambda: "van" in [device["id"] for device in http.get("/api/status").json()["devices"]])
