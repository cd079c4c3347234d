"""The hub's MQTT face: what it listens to, and what it keeps retained."""

import logging
import secrets
import threading
from typing import Self

import msgspec

from waysight.errors import WaysightError
from waysight_hub.errors import StorageError
from waysight_hub.fleet.status import SNAPSHOT, decode_report, revoked_devices
from waysight_hub.server import home_assistant
from waysight_hub.server.announcing import announce_models
from waysight_hub.server.hub import Hub
from waysight_hub.server.queries import QueryDesk
from waysight_hub.server.reports import RETAINED_LEAVES, ReportBuffer
from waysight_hub.server.requests import RequestDesk
from waysight_hub.server.sharing import SharedSubscriptions
from waysight_hub.server.uploads import UploadDesk
from waysight_hub.workers.messages import Answer
from waysight_io.broker import BrokerClient, BrokerSettings, Message
from waysight_io.messages import Info
from waysight_io.topics import ANY, OFFLINE, ONLINE, Address, check_name
from waysight_io.uploads import ENROLMENT, RECEIPT, VIEW, Receipt

log = logging.getLogger(__name__)

_MAX_UNSENT_RESULTS = 20_000


class MqttFace:
    def __init__(self, hub: Hub, broker: BrokerSettings) -> None:
        self._hub, self._settings = hub, hub.settings
        topics, name = hub.settings.topics, hub.settings.name
        self._topics = topics
        self.instance = secrets.token_hex(4)
        """Tells this process from another that was given the same name."""
        self.reports = ReportBuffer()
        self._queries = QueryDesk(hub, self._reply)
        self._uploads = UploadDesk(hub, self._confirm)
        self._requests = RequestDesk(
            hub, self._respond, is_open=bool(broker.username) or hub.settings.open_requests
        )
        self.sharing = SharedSubscriptions(
            hub.catalogue,
            [
                *(topics.device(ANY, leaf) for leaf in ("query", SNAPSHOT, VIEW, ENROLMENT)),
                topics.hub(name, "request/#"),
            ],
            topics.hub(name, f"probe/{self.instance}"),
        )
        self.listening = self.sharing.confirmed
        self._revision = hub.catalogue.revision()
        self._revoked = revoked_devices(hub.catalogue)
        self._cleared: frozenset[str] = frozenset()
        self._reconnected = threading.Event()
        self._closing = self._has_namesake = False
        self.client = BrokerClient(
            broker,
            # Not guessable, since connecting under the same id would throw the hub off.
            f"waysight-hub-{secrets.token_hex(8)}",
            subscriptions=[
                # Every hub hears these, since a shared subscription gets no retained message.
                *(topics.device(ANY, leaf) for leaf in RETAINED_LEAVES),
                *(topics.hub(name, leaf) for leaf in ("availability", "stats")),
                *self.sharing.subscriptions,
            ],
            availability_topic=topics.hub(name, "availability"),
            on_message=self._receive,
            on_connect=self._handle_connect,
            max_queued=_MAX_UNSENT_RESULTS,
        )

    def __enter__(self) -> Self:
        self.client.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self.client.close()

    def refresh_retained(self) -> bool:
        """Publish what has changed, or everything after a new connection, and say whether there was one."""
        if reconnected := self._reconnected.is_set():
            self._reconnected.clear()
        try:
            announce_models(self._hub, self.retain, again=reconnected)
            if (revision := self._hub.catalogue.revision()) != self._revision:
                self._revoked, self._revision = revoked_devices(self._hub.catalogue), revision
        except StorageError:
            if reconnected:
                self._reconnected.set()
            raise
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

    def _handle_connect(self) -> None:
        self._reconnected.set()
        self.sharing.probe(self.client)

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
        elif address.kind == "hub":
            self._receive_own(address.leaf, message)

    def _receive_own(self, leaf: str, message: Message) -> None:
        if message.retained:  # A retained request would be obeyed again at every start.
            return
        if leaf.startswith("request/"):
            self._requests.submit(leaf.removeprefix("request/"), message.payload)
        elif leaf == "availability":
            if message.payload != ONLINE and not self._closing:
                # The will of an earlier connection, which the broker has only now given up on.
                self.retain(message.topic, ONLINE)
        elif leaf == "stats":
            if self.instance.encode() not in message.payload and not self._has_namesake:
                self._has_namesake = True
                log.warning("another hub is also called %r: give each its own --name", self._settings.name)
        else:
            self.sharing.hear(self.client, message)

    def _receive_from_device(self, address: Address, message: Message) -> None:
        _, device, leaf = address
        if leaf == "query":
            if not message.retained:
                self._queries.submit(device, message.payload)
                self.reports.note_query(device)
        elif leaf in (VIEW, ENROLMENT):
            if not message.retained:
                self._uploads.submit(device, leaf, message.payload)
        elif leaf in (*RETAINED_LEAVES, SNAPSHOT) and not self.reports.note(address, message.payload):
            self._hub.metrics.count_dropped("report")

    def _reply(self, device: str, answer: Answer) -> None:
        if not self.client.publish(self._topics.device(device, "result"), answer.json):
            self._hub.metrics.count_dropped("result")

    def _confirm(self, device: str, receipt: Receipt) -> None:
        self.client.publish(self._topics.device(device, RECEIPT), msgspec.json.encode(receipt))

    def _respond(self, action: str, response: bytes) -> None:
        self.client.publish(self._topics.hub(self._settings.name, f"response/{action[:100]}"), response)


def _is_name(text: str) -> bool:
    try:
        return bool(check_name(text, "a device's id"))
    except WaysightError:
        return False
