"""The MQTT client as edge and hub both need it."""

import logging
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from waysight.errors import WaysightError
from waysight_io.topics import OFFLINE, ONLINE

log = logging.getLogger(__name__)

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
_RECONNECT_DELAY_S = (1, 8)
_CLOSE_TIMEOUT_S = 2.0


@dataclass(frozen=True)
class BrokerSettings:
    host: str
    port: int = 1883
    tls: bool = False
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca: str | Path | None = field(default=None, repr=False)
    """The authority to trust, as PEM text or a file. The system's own when absent."""

    @classmethod
    def from_url(
        cls,
        url: str,
        *,
        username: str | None = None,
        password: str | None = None,
        ca: str | Path | None = None,
    ) -> Self:
        """Read `mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT]`. Errors never quote it: it may hold a password."""
        malformed = WaysightError("the broker's URL must be mqtt://HOST[:PORT] or mqtts://HOST[:PORT]")
        try:
            parts = urlsplit(url.strip())
            port = parts.port
            (parts.hostname or "").encode("idna")
        except ValueError:
            raise malformed from None
        if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or parts.path.strip("/") or port == 0:
            raise malformed
        if ca and parts.scheme == "mqtt":
            raise WaysightError("a CA is given, but mqtt:// is not encrypted: use mqtts://, or drop the CA")
        settings = cls(
            host=parts.hostname,
            port=port or _DEFAULT_PORTS[parts.scheme],
            tls=parts.scheme == "mqtts",
            username=username or unquote(parts.username or "") or None,
            password=password or unquote(parts.password or "") or None,
            ca=ca or None,
        )
        if settings.password and not settings.username:
            raise WaysightError("the broker's password is given without a username")
        if settings.ca:
            settings.tls_context()
        return settings

    @property
    def url(self) -> str:
        """Without the login, so safe to print."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"

    def tls_context(self) -> ssl.SSLContext:
        inline = isinstance(self.ca, str) and "-----BEGIN" in self.ca
        try:
            if inline:
                lines = (line.strip() for line in str(self.ca).splitlines())
                return ssl.create_default_context(cadata="\n".join(lines))
            return ssl.create_default_context(cafile=self.ca)
        except (OSError, TypeError, ValueError) as error:
            source = "text" if inline else f"file {str(self.ca)[:200]!r}"
            raise WaysightError(f"the CA {source} is not a readable PEM certificate ({error})") from error


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool


class BrokerClient:
    """A connection that renews itself. Callbacks run on the network thread and must be quick.

    With an `availability_topic`, that topic is kept `online`, and `offline` by will or on `close`.
    """

    def __init__(
        self,
        settings: BrokerSettings,
        client_id: str,
        *,
        subscriptions: Iterable[str] = (),
        availability_topic: str | None = None,
        on_message: Callable[[Message], None] = lambda _: None,
        on_connect: Callable[[], None] = lambda: None,
        on_disconnect: Callable[[], None] = lambda: None,
        keepalive_s: int = 30,
        max_queued: int = 1000,
    ) -> None:
        self.settings = settings
        self.problem: str | None = f"not yet connected to {settings.url}"
        """Why there is no connection, in words."""
        self._subscriptions = dict.fromkeys(subscriptions)
        self._availability_topic = availability_topic
        self._on_connect, self._on_disconnect = on_connect, on_disconnect
        self._keepalive_s = keepalive_s
        self._connected = threading.Event()
        self._closing = False

        client = self._client = paho.Client(CallbackAPIVersion.VERSION2, client_id, protocol=paho.MQTTv311)
        if settings.username:
            client.username_pw_set(settings.username, settings.password)
        if settings.tls:
            client.tls_set_context(settings.tls_context())
        if availability_topic:
            client.will_set(availability_topic, OFFLINE, qos=1, retain=True)
        client.max_queued_messages_set(max_queued)
        self.set_reconnect_delay(None)
        client.on_socket_open = _guarded(_send_at_once)
        client.on_connect = _guarded(self._handle_connect)
        client.on_connect_fail = _guarded(self._handle_connect_fail)
        client.on_disconnect = _guarded(self._handle_disconnect)
        client.on_message = _guarded(
            lambda _c, _u, m: on_message(Message(m.topic, m.payload, bool(m.retain)))
        )

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        """Connect in the background, for as long as it takes."""
        self._client.connect_async(self.settings.host, self.settings.port, self._keepalive_s)
        self._client.loop_start()

    @property
    def connected(self) -> bool:
        return self._connected.is_set()

    def wait_connected(self, timeout_s: float = 10.0) -> None:
        """Return once subscriptions are sent, or raise with the reason why not."""
        if not self._connected.wait(timeout_s):
            raise WaysightError(self.problem)

    def publish(self, topic: str, payload: bytes | str, *, qos: int = 1, retain: bool = False) -> bool:
        """Whether the message was taken. QoS 1 waits in a bounded queue while offline; QoS 0 never does.

        A queued message is sent after whatever `on_connect` publishes, so a retained value that is
        published anew on each connection should use QoS 0, or an older one may overwrite it.
        """
        code = self._client.publish(topic, payload, qos, retain).rc
        return code == MQTTErrorCode.MQTT_ERR_SUCCESS or (qos > 0 and code == MQTTErrorCode.MQTT_ERR_NO_CONN)

    def subscribe(self, topic: str) -> None:
        self._subscriptions[topic] = None
        self._client.subscribe(topic, qos=1)

    def unsubscribe(self, topic: str) -> None:
        self._subscriptions.pop(topic, None)
        self._client.unsubscribe(topic)

    def set_reconnect_delay(self, delay_s: int | None) -> None:
        """Wait this long before reconnecting; None restores the short back-off."""
        self._client.reconnect_delay_set(*((delay_s, delay_s) if delay_s else _RECONNECT_DELAY_S))

    def close(self) -> None:
        self._closing = True
        if self.connected:
            self._announce(OFFLINE)
        self._client.disconnect()
        # paho joins without a limit, and its thread may be stuck in a name lookup or a handshake.
        stopper = threading.Thread(target=self._client.loop_stop, daemon=True)
        stopper.start()
        stopper.join(_CLOSE_TIMEOUT_S)

    def _announce(self, availability: bytes) -> None:
        if self._availability_topic:
            self.publish(self._availability_topic, availability, qos=0, retain=True)

    def _handle_connect(self, _client: Any, _data: Any, _flags: Any, reason: ReasonCode, _props: Any) -> None:
        if reason.is_failure:
            self._report(f"the broker at {self.settings.url} refused the login ({reason})")
            return
        if topics := [(topic, 1) for topic in list(self._subscriptions)]:
            self._client.subscribe(topics)
        self._announce(ONLINE)
        self.problem = None
        self._connected.set()
        log.info("connected to %s", self.settings.url)
        self._on_connect()

    def _handle_connect_fail(self, *_: Any) -> None:
        # paho calls this from inside its `except`, and passes the error in no other way.
        self._report(f"cannot reach the broker at {self.settings.url}: {sys.exception()}")

    def _handle_disconnect(self, *_: Any) -> None:
        if self.connected:
            self._connected.clear()
            self._report(f"lost the connection to {self.settings.url}")
            self._on_disconnect()

    def _report(self, problem: str) -> None:
        if problem != self.problem and not self._closing:
            log.warning("%s", problem)
        self.problem = problem


def _send_at_once(_client: Any, _data: Any, connection: socket.socket) -> None:
    """Nagle's algorithm and delayed ACKs would add 40 ms in each direction."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _guarded(callback: Callable[..., None]) -> Callable[..., None]:
    """An exception would end paho's thread while the client went on looking connected."""

    def guarded(*arguments: Any) -> None:
        try:
            callback(*arguments)
        except Exception:
            log.exception("an MQTT callback failed")

    return guarded
