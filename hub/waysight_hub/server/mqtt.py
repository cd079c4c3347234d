"""The hub's MQTT face: what it listens to, and what it keeps retained."""

import secrets
import threading

import msgspec

from waysight.errors import WaysightError
from waysight.results import Result
from waysight_hub.fleet.status import SNAPSHOT, decode_report, revoked_devices
from waysight_hub.server import home_assistant
from waysight_hub.server.hub import Hub
from waysight_hub.server.queries import QueryDesk
from waysight_hub.server.reports import RETAINED_LEAVES, ReportBuffer
from waysight_hub.server.requests import RequestDesk
from waysight_io.broker import BrokerClient, BrokerSettings, Message
from waysight_io.messages import CURRENT_MODEL, CurrentModels, Info
from waysight_io.topics import ANY, OFFLINE, ONLINE, Address, check_name

_MAX_UNSENT_RESULTS = 20_000


class MqttFace:
    def __init__(self, hub: Hub, broker: BrokerSettings) -> None:
        self._hub, self._settings = hub, hub.settings
        topics, name = hub.settings.topics, hub.settings.name
        self._topics = topics
        self._request_topics = topics.hub(name, "request/")
        self.listening = threading.Event()
        """Set once the broker has confirmed the subscriptions, by sending the hub its own availability."""
        self.reports = ReportBuffer()
        self.queries = QueryDesk(hub, self._reply)
        self._requests = RequestDesk(
            hub, self._respond, is_open=bool(broker.username) or hub.settings.open_requests
        )
        self._revoked = revoked_devices(hub.catalogue)
        self._announced_models: dict[str, str] = {}
        self._cleared: frozenset[str] = frozenset()
        self._reconnected = threading.Event()
        self._closing = False
        self.client = BrokerClient(
            broker,
            # Not guessable, since connecting under the same id would throw the hub off.
            f"waysight-hub-{secrets.token_hex(8)}",
            subscriptions=[
                *(topics.device(ANY, leaf) for leaf in ("query", *RETAINED_LEAVES, SNAPSHOT)),
                topics.hub(name, "request/#"),
                topics.hub(name, "availability"),
            ],
            availability_topic=topics.hub(name, "availability"),
            on_message=self._receive,
            on_connect=self._reconnected.set,
            max_queued=_MAX_UNSENT_RESULTS,
        )

    def start(self) -> None:
        self.queries.start()
        self.client.start()

    def close(self) -> None:
        self._closing = True
        self.queries.close()
        self.client.close()

    def refresh_retained(self) -> bool:
        """Publish what has changed, or everything after a new connection, and say whether there was one."""
        if reconnected := self._reconnected.is_set():
            self._reconnected.clear()
        self._announce_models(again=reconnected)
        self._revoked = revoked_devices(self._hub.catalogue)
        for device in self._revoked if reconnected else self._revoked - self._cleared:
            self._clear_device(device)
        self._cleared = self._revoked
        return reconnected

    def save_reports(self) -> None:
        for address, content in self.reports.flush(self._hub.catalogue).items():
            if address.leaf == "info" and self._settings.home_assistant:
                info = decode_report(content, Info) if address.name not in self._revoked else None
                message = (
                    home_assistant.discovery_message(self._settings, address.name, info) if info else b""
                )
                self.retain(home_assistant.discovery_topic(self._settings, address.name), message)

    def retain(self, topic: str, payload: bytes) -> None:
        self.client.publish(topic, payload, qos=0, retain=True)

    def _announce_models(self, *, again: bool) -> None:
        current = self._hub.indexes.current
        ids = {str(method): model.id for method, model in current.items()}
        if not ids or (ids == self._announced_models and not again):
            return
        for model in {model.id: model for model in current.values()}.values():
            self.retain(self._topics.model(model.id), model.to_bytes())
        self.retain(self._topics.model(CURRENT_MODEL), msgspec.json.encode(CurrentModels(ids)))
        for model_id in set(self._announced_models.values()) - set(ids.values()):
            self.retain(self._topics.model(model_id), b"")
        self._announced_models = ids

    def _clear_device(self, device: str) -> None:
        """A revoked device can no longer send even its will, so it would look online for ever."""
        for leaf in RETAINED_LEAVES:
            content = OFFLINE if leaf == "availability" else b""
            self.retain(self._topics.device(device, leaf), content)
            self.reports.note(Address("device", device, leaf), content)

    def _receive(self, message: Message) -> None:
        if not (address := self._topics.parse(message.topic)):
            return
        if address.kind == "device" and _is_name(address.name) and address.name not in self._revoked:
            self._receive_from_device(address, message)
        elif address == ("hub", self._settings.name, "availability"):
            if message.payload == ONLINE:
                self.listening.set()
            elif not message.retained and not self._closing:
                # The will of an earlier connection, which the broker has only now given up on.
                self.retain(message.topic, ONLINE)
        # A retained request would be obeyed again at every start.
        elif message.topic.startswith(self._request_topics) and not message.retained:
            self._requests.submit(address.leaf.removeprefix("request/"), message.payload)

    def _receive_from_device(self, address: Address, message: Message) -> None:
        if address.leaf == "query":
            if not message.retained:
                self.queries.submit(address.name, message.payload)
                self.reports.note_query(address.name)
        elif address.leaf in (*RETAINED_LEAVES, SNAPSHOT) and not self.reports.note(address, message.payload):
            self._hub.metrics.count_dropped("report")

    def _reply(self, device: str, result: Result) -> None:
        if not self.client.publish(self._topics.device(device, "result"), result.to_json()):
            self._hub.metrics.count_dropped("result")

    def _respond(self, action: str, response: bytes) -> None:
        self.client.publish(self._topics.hub(self._settings.name, f"response/{action[:100]}"), response)


def _is_name(text: str) -> bool:
    try:
        return bool(check_name(text, "a device's id"))
    except WaysightError:
        return False
