"""What the hub's benchmarks share: a catalogue, queries for it, and a client that waits for each reply."""

import argparse
import queue
import secrets
from pathlib import Path

import waysight
from tests.hub.running import Commands
from tests.hub.scenes import front, jpeg, view, write
from waysight_io.broker import BrokerClient, BrokerSettings
from waysight_io.sources import read_queries

_SHOPS = 200
_QUERIES = 100


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "data", nargs="?", type=Path, help="the folder with sets/; generated shops without it"
    )
    return parser


def enrol(hub: Commands, data: Path | None) -> list[bytes]:
    """Fill the catalogue, and return payloads that have a fix."""
    hub.configure(queries_per_second=10**6)
    if data:
        hub("import", data / "sets/streets/references.csv")
        sources = list(read_queries([data / "sets/streets/queries.csv"]))
        return [waysight.encode(*source.load()) for source in sources[:: len(sources) // _QUERIES]]
    lats = {f"shop {number}": 45 + number / 10_000 for number in range(_SHOPS)}
    for name, lat in lats.items():
        write(hub.data.parent / f"shops/{name}.jpg", jpeg(front(name), (lat, 9)))
    hub("import", hub.data.parent / "shops")
    return [
        waysight.encode(view(name), waysight.Capture(fix=waysight.Fix(lat, 9, 50)))
        for name, lat in lats.items()
    ]


class Asker(BrokerClient):
    """It publishes at QoS 0, as a device does."""

    def __init__(self, broker: BrokerSettings, replies: str) -> None:
        self.inbox: queue.SimpleQueue = queue.SimpleQueue()
        super().__init__(broker, secrets.token_hex(8), subscriptions=[replies], on_message=self.inbox.put)

    def ask(self, topic: str, payload: bytes) -> bytes:
        self.publish(topic, payload, qos=0)
        return self.inbox.get(timeout=60).payload
