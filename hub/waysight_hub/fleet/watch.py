"""The fleet's traffic, decoded."""

import queue
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from waysight.errors import PayloadError, WaysightError
from waysight.query import unpack
from waysight.results import Result
from waysight_hub.catalogue.database import Catalogue, exists
from waysight_hub.fleet.roles import Role
from waysight_hub.fleet.setup import find_broker
from waysight_hub.fleet.status import decode_report, hub_statuses
from waysight_hub.times import iso_time
from waysight_io.broker import BrokerClient, BrokerSettings, Message
from waysight_io.messages import CURRENT_MODEL, Event, State
from waysight_io.service import stop_on_signals
from waysight_io.terminal import summarize
from waysight_io.topics import OFFLINE, ONLINE, Topics, check_name

_MAX_UNSHOWN = 10_000
_MAX_SUMMARY = 400


@dataclass(frozen=True)
class Seen:
    time: str
    topic: str
    retained: bool
    bytes: int
    summary: str
    content: Any


def broker_to_watch(data: Path, url: str | None, ca: Path | None) -> BrokerSettings:
    """The one that `serve` would use, or the one that it is using."""
    if broker := find_broker(data, url, ca):
        if broker.tls and (broker.username or "").endswith(f"@{Role.HUB}"):
            raise WaysightError(
                "a second use of this hub's login would throw it off: give --broker a viewer's"
            )
        return broker
    if exists(data):
        with Catalogue.open(data) as catalogue:
            for hub in hub_statuses(catalogue):
                if hub.running:
                    return BrokerSettings.from_url(hub.stats["broker"])
    raise WaysightError(f"no hub is serving {data}: start one, or give --broker")


def traffic(broker: BrokerSettings, topics: Topics, device: str | None = None) -> Iterator[Seen]:
    """Until SIGTERM or Ctrl-C. What a slow terminal cannot keep up with is left out."""
    inbox: queue.Queue[Seen] = queue.Queue(_MAX_UNSHOWN)

    def receive(message: Message) -> None:
        with suppress(queue.Full):
            inbox.put_nowait(decode(message, topics))

    wanted = topics.device(check_name(device, "the device's id"), "#") if device else f"{topics.prefix}/#"
    stop = stop_on_signals()
    with BrokerClient(
        broker, f"watch-{secrets.token_hex(8)}", subscriptions=[wanted], on_message=receive
    ) as client:
        client.wait_connected()
        while not stop.is_set():
            with suppress(queue.Empty):
                yield inbox.get(timeout=0.2)


def decode(message: Message, topics: Topics) -> Seen:
    address, payload = topics.parse(message.topic), message.payload
    leaf = address.leaf if address else ""
    content: Any = None
    if not payload:
        summary = "(cleared)"
    elif leaf == "query":
        summary, content = _query(payload)
    elif payload in (ONLINE, OFFLINE):
        summary = content = payload.decode()
    elif content := decode_report(payload, dict):
        summary = _in_words(leaf, payload) or msgspec.json.encode(content).decode()
    else:
        is_model = address and address.kind == "model" and address.name != CURRENT_MODEL
        summary = f"{'a model of ' if is_model else ''}{len(payload)} bytes"
    return Seen(
        iso_time(time.time()), message.topic, message.retained, len(payload), summary[:_MAX_SUMMARY], content
    )


def _query(payload: bytes) -> tuple[str, Any]:
    try:
        query = unpack(payload)
    except PayloadError as error:
        return f"unreadable ({error.reason}): {error}", None
    capture, fix = query.capture, query.capture.fix
    words = [
        f"{capture.query_id} {len(payload)} bytes",
        f"at {fix.lat:.5f} {fix.lon:.5f}" + (f" ±{fix.accuracy_m:.0f} m" if fix.accuracy_m else "")
        if fix
        else "no fix",
        f"{query.method} {query.model_id}",
        f"historical, from {iso_time(capture.time_s)}" if capture.historical else None,
        query.frame_fault,
    ]
    about = {"model": query.model_id, "method": query.method, "frame_fault": query.frame_fault}
    return ", ".join(filter(None, words)), msgspec.to_builtins(capture) | about


def _in_words(leaf: str, payload: bytes) -> str | None:
    if leaf == "result" and (result := decode_report(payload, Result)):
        return f"{result.query_id} {summarize(result)}"
    if leaf == "event" and (event := decode_report(payload, Event)):
        return f"{event.event_type} {event.place.name}"
    if leaf == "state" and (state := decode_report(payload, State)):
        return (
            f"at {state.place.name}"
            if state.place
            else "at no place" + (f" ({state.reason})" if state.reason else "")
        )
    return None
