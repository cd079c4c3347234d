"""Several workers: how they share the load, what a query then costs, and whether a kill loses any.

    python -m benchmarks.hub_workers [DATA_FOLDER]

Queries are encoded beforehand and go through mosquitto. CPU time is that of every process of the hubs. The
one-worker and two-worker runs alternate, so that a change in the machine's load touches both.
"""

import json
import os
import selectors
import signal
import statistics
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from paho.mqtt import client as paho
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.hub_rig import Asker, argument_parser, enrol
from tests.hub.running import BROKER_LIMITS, Commands, Server, again
from tests.support.mosquitto import Mosquitto
from tests.support.postgres import Postgres
from waysight.query import peek_query_id
from waysight.results import TEMPORARY_REASONS

ROUNDS, QUERIES_A_ROUND, IN_FLIGHT = 5, 600, 16
DEVICES, QUERIES_A_DEVICE = 500, 8
RETRY_S = 5
DEADLINE_S = 180


class Setup:
    """Hubs under a topic prefix of their own."""

    def __init__(self, running: ExitStack, hub: Commands, broker: Mosquitto, prefix: str, workers: list[int]):
        self.prefix = prefix
        options = ["--broker", broker.url, "--prefix", prefix]
        self.servers = [
            running.enter_context(
                Server(hub.data, *options, "--name", f"{prefix}-{n}", workers=count, quiet=True)
            )
            for n, count in enumerate(workers)
        ]
        self.clients = [running.enter_context(server.ready().http()) for server in self.servers]
        self.asker = running.enter_context(Asker(broker.settings, f"{prefix}/device/+/result"))
        self.asker.wait_connected()
        self.cpu_ms: list[float] = []
        self.rates: list[float] = []

    def samples(self, *names: str) -> list[float]:
        families = (
            f for http in self.clients for f in text_string_to_metric_families(http.get("/metrics").text)
        )
        return [sample.value for family in families for sample in family.samples if sample.name in names]

    def run_round(self, payloads: list[bytes]) -> None:
        fresh = [again(payloads[number % len(payloads)]) for number in range(QUERIES_A_ROUND)]
        cpu = ("process_cpu_seconds_total", "waysight_worker_cpu_seconds_total")
        before_s, started_s = sum(self.samples(*cpu)), time.perf_counter()
        for number in range(len(fresh) + IN_FLIGHT):
            if number >= IN_FLIGHT:
                assert json.loads(self.asker.inbox.get(timeout=60).payload)["reason"] not in TEMPORARY_REASONS
            if number < len(fresh):
                self.asker.publish(f"{self.prefix}/device/d{number % 50}/query", fresh[number], qos=0)
        self.rates.append(len(fresh) / (time.perf_counter() - started_s))
        self.cpu_ms.append((sum(self.samples(*cpu)) - before_s) * 1000 / len(fresh))


def compare(title: str, setups: dict[str, Setup], payloads: list[bytes]) -> None:
    for _ in range(ROUNDS + 1):
        for setup in setups.values():
            setup.run_round(payloads)
    print(f"{title:28} queries/s  CPU ms  over one  shares")
    one = next(iter(setups.values()))
    for label, setup in setups.items():
        rate, cpu_ms = (statistics.median(figures[1:]) for figures in (setup.rates, setup.cpu_ms))
        rise = statistics.median(
            two / alone for two, alone in zip(setup.cpu_ms[1:], one.cpu_ms[1:], strict=True)
        )
        answers = setup.samples("waysight_worker_answers_total")
        shares = " ".join(f"{count / sum(answers):.1%}" for count in answers)
        print(f"  {label:26} {rate:9.0f} {cpu_ms:7.2f} {rise - 1:+9.1%}  {shares}", flush=True)


class Device:
    """A connection of its own. It sends one query at a time, and again until it is answered."""

    def __init__(self, name: str, prefix: str, port: int, payloads: list[bytes]) -> None:
        self.name, self.waiting, self.due_s, self.sent = name, payloads, 0.0, 0
        self._topic = f"{prefix}/device/{name}"
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, name)
        self.client.on_message = self._hear
        self.client.connect("127.0.0.1", port, keepalive=600)
        self.client.subscribe(f"{self._topic}/result")

    def send_if_due(self) -> None:
        if self.waiting and time.monotonic() >= self.due_s:
            self.client.publish(f"{self._topic}/query", self.waiting[-1])
            self.due_s, self.sent = time.monotonic() + RETRY_S, self.sent + 1

    def _hear(self, _client, _data, message) -> None:
        result = json.loads(message.payload)
        is_awaited = self.waiting and result["query_id"] == peek_query_id(self.waiting[-1])
        if is_awaited and result["reason"] not in TEMPORARY_REASONS:
            self.waiting.pop()
            self.due_s = 0


def kill_midway(label: str, hub: Commands, setup: Setup, port: int, payloads: list[bytes], pid: int) -> bool:
    def new_queries(number: int) -> list[bytes]:
        return [again(payloads[(number + n) % len(payloads)]) for n in range(QUERIES_A_DEVICE)]

    devices = [Device(f"fleet-{pid}-{n}", setup.prefix, port, new_queries(n)) for n in range(DEVICES)]
    asked = Counter((device.name, peek_query_id(payload)) for device in devices for payload in device.waiting)
    left, is_killed, deadline_s = len(asked), False, time.monotonic() + DEADLINE_S
    with selectors.DefaultSelector() as sockets:
        for device in devices:
            sockets.register(device.client.socket(), selectors.EVENT_READ, device)
        while left and time.monotonic() < deadline_s:
            for device in devices:
                device.send_if_due()
            time.sleep(0.01)
            for key, _ in sockets.select(0.1):
                key.data.client.loop_read()
            left = sum(len(device.waiting) for device in devices)
            if not is_killed and left < len(asked) / 2:
                os.kill(pid, signal.SIGKILL)
                is_killed = True
    for device in devices:
        device.client.disconnect()
    listed = hub.json("sightings", "list", "--all", "--limit", 10**6)
    recorded = Counter(
        (s["device"], s["query_id"]) for s in listed if s["device"].startswith(f"fleet-{pid}-")
    )
    print(
        f"{DEVICES} devices, {label} killed: {len(asked) - left} of {len(asked)} answered, "
        f"{sum(device.sent for device in devices) - len(asked)} sent again, {recorded.total()} recorded, "
        f"{sum(count > 1 for count in recorded.values())} twice",
        flush=True,
    )
    return not left and recorded == asked


def main() -> None:
    data = argument_parser(__doc__).parse_args().data
    with ExitStack() as shared:
        hub = Commands(Path(shared.enter_context(tempfile.TemporaryDirectory())) / "data")
        payloads, broker = enrol(hub, data), shared.enter_context(Mosquitto(BROKER_LIMITS))
        with ExitStack() as running:
            one, two = (Setup(running, hub, broker, f"workers{count}", [count]) for count in (1, 2))
            compare("SQLite", {"one worker": one, "one hub of two workers": two}, payloads)
            is_sound = kill_midway("a worker", hub, two, broker.port, payloads, two.servers[0].workers()[0])
        hub.configure(database=shared.enter_context(Postgres(durable=True)).new_database())(
            "database", "move"
        )
        with ExitStack() as running:
            one, two = (Setup(running, hub, broker, f"hubs{count}", [1] * count) for count in (1, 2))
            compare("PostgreSQL", {"one worker": one, "two hubs of one worker": two}, payloads)
            is_sound &= kill_midway(
                "a whole hub", hub, two, broker.port, payloads, two.servers[0].process.pid
            )
    raise SystemExit(not is_sound)


if __name__ == "__main__":
    main()
