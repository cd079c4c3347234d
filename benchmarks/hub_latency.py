"""Query to result, against the recogniser's own time plus a bare echo on the same transport.

    python -m benchmarks.hub_latency [DATA_FOLDER] [--postgres]

Each query goes in turn to the recogniser in this process, to an echo in another, and to a real hub, which
records its sighting. The echoes are paho replying from its callback, and uvicorn with no framework.
"""

import http.client
import json
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import uvicorn

import waysight
from benchmarks.hub_rig import Asker, argument_parser, enrol
from tests.hub.running import BROKER_LIMITS, Commands, Server, again
from tests.support.mosquitto import Mosquitto
from tests.support.network import free_port, is_listening, wait_until
from tests.support.postgres import Postgres
from waysight.finder import RANKED_PLACES, Finder
from waysight.query import unpack
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.recognition.source import CatalogueSource
from waysight_io.broker import BrokerClient, BrokerSettings

TARGET = 1.3
ROUNDS = 3
_REPLY = bytes(500)

Exchange = Callable[[bytes], bytes]


def run_echoes(broker: BrokerSettings, port: int) -> None:
    async def app(_scope, receive, send):
        while (await receive())["more_body"]:
            pass
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"500")]})
        await send({"type": "http.response.body", "body": _REPLY})

    client = BrokerClient(
        broker,
        "echo",
        subscriptions=["echo/query"],
        on_message=lambda _: client.publish("echo/result", _REPLY),
    )
    with client:
        client.wait_connected()
        uvicorn.run(app, port=port, log_level="error", lifespan="off", ws="none", server_header=False)


def over_http(port: int, token: str) -> Exchange:
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def exchange(payload: bytes) -> bytes:
        connection.request("POST", "/api/query?device=phone", payload, {"authorization": f"Bearer {token}"})
        return connection.getresponse().read()

    return exchange


def compare(label: str, payloads: list[bytes], finder: Finder, echo: Exchange, hub: Exchange) -> None:
    times_ms: list[list[float]] = []
    for payload in map(again, payloads * (ROUNDS + 1)):
        row = []
        for step in (lambda sent: finder.recognize(sent, (), RANKED_PLACES), echo, hub):
            started_s = time.perf_counter()
            reply = step(payload)
            row.append((time.perf_counter() - started_s) * 1000)
        assert json.loads(reply)["query_id"] == unpack(payload).capture.query_id, reply
        times_ms.append(row)
    del times_ms[: len(payloads)]  # The first round loads the regions.
    own, echoed, answered = map(statistics.median, zip(*times_ms, strict=True))
    ratio = statistics.median(whole / (recogniser + bare) for recogniser, bare, whole in times_ms)
    print(f"{label:26} {own:10.2f} {echoed:6.2f} {answered:6.2f} {ratio:6.2f}", flush=True)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--postgres", action="store_true")
    arguments = parser.parse_args()
    with ExitStack() as running:
        hub = Commands(Path(running.enter_context(tempfile.TemporaryDirectory())) / "data")
        if arguments.postgres:
            hub.configure(database=running.enter_context(Postgres(durable=True)).new_database())
        near = enrol(hub, arguments.data)
        broker, echo_port = running.enter_context(Mosquitto(BROKER_LIMITS)), free_port()
        echoes = multiprocessing.get_context("spawn").Process(
            target=run_echoes, args=[broker.settings, echo_port]
        )
        echoes.start()
        running.callback(echoes.kill)
        server = running.enter_context(
            Server(hub.data, "--broker", broker.url, workers=None, quiet=True)
        ).ready()
        wait_until(lambda: is_listening(echo_port), 120)
        asker = running.enter_context(Asker(broker.settings, "waysight/device/van/result"))
        asker.subscribe("echo/result")
        asker.wait_connected()
        model, token = waysight.default_model(), hub("token").strip()
        source = CatalogueSource(running.enter_context(Catalogue.open(hub.data)), model)
        finder = Finder(model, source, hub.data / "index")

        print(f"{'median, ms':26} recogniser   echo    hub  ratio (at most {TARGET})")
        cases = {
            "GPS": near,
            "no GPS": [again(payload, fix=None) for payload in near],
            "GPS, spooled": [again(payload, historical=True) for payload in near],
        }
        for case, payloads in cases.items():
            mqtt = (
                lambda p, t=topic: asker.ask(t, p) for topic in ("echo/query", "waysight/device/van/query")
            )
            compare(f"mosquitto, {case}", payloads, finder, *mqtt)
            ports = (echo_port, int(server.http_url.rpartition(":")[2]))
            compare(f"HTTP, {case}", payloads, finder, *(over_http(port, token) for port in ports))


if __name__ == "__main__":
    main()
