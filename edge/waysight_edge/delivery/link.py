"""The device's side of MQTT. paho's thread only fills an inbox; the caller's thread does the rest."""

import logging
import queue
import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import msgspec

from waysight.errors import WaysightError
from waysight.results import Result
from waysight_edge.delivery.models import ModelStore
from waysight_edge.settings import BrokerSection
from waysight_io.broker import BrokerClient, Message
from waysight_io.messages import CURRENT_MODEL, CurrentModels
from waysight_io.topics import ANY, ONLINE
from waysight_io.uploads import RECEIPT, Receipt

log = logging.getLogger(__name__)

_NAMING_S = 3.0
_MAX_INBOX = 1000
_MAX_MESSAGE_BYTES = 1_000_000
_OVERHEAD_BYTES = 130
"""MQTT, TLS, TCP and IP headers, and an acknowledgement: roughly what a carrier adds to a message."""


@dataclass(frozen=True)
class Connection:
    made: bool


Incoming = Result | Receipt | Message | Connection
"""A `Message`'s topic is given from below the device's own: `request/pause`."""


class Link:
    """What the daemon waits on. This one, for a device with no broker, leads nowhere."""

    def __init__(self) -> None:
        self.traffic_bytes = 0
        self._inbox: queue.SimpleQueue[Message | Connection | None] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    @property
    def hub_online(self) -> bool:
        return False

    @property
    def problem(self) -> str | None:
        """Why the broker is out of reach."""
        return "the settings name no broker"

    def send_query(self, payload: bytes) -> None:
        self.publish("query", payload)

    def publish(self, leaf: str, payload: bytes, *, retain: bool = False, queued: bool = False) -> None:
        """Unless `queued`, a message is not kept for later: by then it would be out of date."""

    def set_reconnect_delay(self, delay_s: int | None) -> None:
        pass

    def wake(self) -> None:
        """Make `receive` return. Any thread may call this."""
        if self._inbox.empty():
            self._inbox.put(None)

    def receive(self, timeout_s: float) -> Incoming | None:
        """Wait for something to happen."""
        try:
            return self._inbox.get(timeout=max(0.0, timeout_s))
        except queue.Empty:
            return None


class HubLink(Link):
    """Only the daemon's link is `resident`: it holds the device's availability and takes its requests."""

    def __init__(
        self, broker: BrokerSection, device_id: str, models: ModelStore | None, *, resident: bool = False
    ) -> None:
        super().__init__()
        topics = self._topics = broker.topics()
        self._device_id, self._models = device_id, models
        self._hubs: set[str] = set()
        self._awaited_model: str | None = None
        self._model_named = False
        leaves = ["result", RECEIPT, "request/+", "info"] if resident else ["result"]
        self.client = BrokerClient(
            broker.connection(),
            # A fixed id lets a restarted daemon replace its dead session, whose will would come later.
            f"waysight-edge-{device_id}" + ("" if resident else f"-{secrets.token_hex(4)}"),
            # The model comes before the hubs, so that it is known by the time that one is seen online.
            subscriptions=[
                *(topics.device(device_id, leaf) for leaf in leaves),
                topics.model(CURRENT_MODEL),
                topics.hub(ANY, "availability"),
            ],
            availability_topic=topics.device(device_id, "availability") if resident else None,
            on_message=self._enqueue,
            on_connect=lambda: self._inbox.put(Connection(made=True)),
            on_disconnect=lambda: self._inbox.put(Connection(made=False)),
        )

    def __enter__(self) -> Self:
        self.client.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()

    @property
    def hub_online(self) -> bool:
        return bool(self._hubs) and self.client.connected

    @property
    def fetching_model(self) -> bool:
        return self._awaited_model is not None

    @property
    def problem(self) -> str | None:
        return self.client.problem

    def publish(self, leaf: str, payload: bytes, *, retain: bool = False, queued: bool = False) -> None:
        topic = self._topics.device(self._device_id, leaf)
        if self.client.publish(topic, payload, qos=int(queued), retain=retain):
            self.traffic_bytes += len(topic) + len(payload) + _OVERHEAD_BYTES

    def set_reconnect_delay(self, delay_s: int | None) -> None:
        self.client.set_reconnect_delay(delay_s)

    def receive(self, timeout_s: float) -> Incoming | None:
        """Hubs' availability and models are dealt with here."""
        item = super().receive(timeout_s)
        if isinstance(item, Connection) and not item.made:
            self._hubs.clear()
        if not isinstance(item, Message):
            return item
        self.traffic_bytes += len(item.topic) + len(item.payload) + _OVERHEAD_BYTES
        try:
            return self._read(item)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            log.warning("ignoring a malformed message on %r: %s", item.topic, error)
            return None

    def wait_for_hub(self, timeout_s: float) -> None:
        """Return once a query can be encoded and answered, or raise with the reason why not."""
        deadline_s = time.monotonic() + timeout_s
        self.client.wait_connected(timeout_s)
        self._receive_until(lambda: self.hub_online, deadline_s)
        if not self.hub_online:
            raise WaysightError(
                f"no hub is online at {self.client.settings.url} under the prefix {self._topics.prefix!r}; "
                "start `waysight-hub serve` on this broker"
            )
        # A hub that has only just come online names its model a moment later.
        self._receive_until(lambda: self._model_named or not self._models, time.monotonic() + _NAMING_S)
        self._receive_until(lambda: not self.fetching_model, time.monotonic() + timeout_s)
        if self._models and self.fetching_model:
            raise WaysightError(
                self._models.problem or f"the hub's model {self._awaited_model} did not arrive"
            )

    def _receive_until(self, condition: Callable[[], bool], deadline_s: float) -> None:
        while not condition() and (remaining_s := deadline_s - time.monotonic()) > 0:
            self.receive(remaining_s)

    def _enqueue(self, message: Message) -> None:
        address = self._topics.parse(message.topic)
        is_for_device = address is not None and address.kind == "device"
        if is_for_device and (len(message.payload) > _MAX_MESSAGE_BYTES or self._inbox.qsize() > _MAX_INBOX):
            return
        self._inbox.put(message)

    def _read(self, message: Message) -> Incoming | None:
        match self._topics.parse(message.topic):
            case ("device", _, "result"):
                return msgspec.json.decode(message.payload, type=Result)
            case ("device", _, leaf) if leaf == RECEIPT:
                return msgspec.json.decode(message.payload, type=Receipt)
            case ("device", _, leaf):
                return message._replace(topic=leaf)
            case ("hub", name, _):
                (self._hubs.add if message.payload == ONLINE else self._hubs.discard)(name)
            case ("model", name, _) if self._models and message.payload:
                self._read_model(self._models, name, message.payload)
        return None

    def _read_model(self, models: ModelStore, name: str, payload: bytes) -> None:
        if name == CURRENT_MODEL:
            self._model_named = True
            wanted = msgspec.json.decode(payload, type=CurrentModels).models.get(models.method, "")
            if re.fullmatch("[0-9a-f]{16}", wanted):
                self._await_model(None if models.select(wanted) else wanted)
        elif name == self._awaited_model and models.install(name, payload):
            self._await_model(None)

    def _await_model(self, model_id: str | None) -> None:
        """A model is retained, so subscribing to it downloads it."""
        if model_id != self._awaited_model:
            if self._awaited_model:
                self.client.unsubscribe(self._topics.model(self._awaited_model))
            if model_id:
                self.client.subscribe(self._topics.model(model_id))
            self._awaited_model = model_id
