"""Starting and stopping all the parts of a hub."""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import uvicorn

from waysight_hub.api import create_app
from waysight_hub.catalogue import models
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.secrets import http_token
from waysight_hub.errors import StorageError
from waysight_hub.recognition.describing import undescribed_photos
from waysight_hub.server.embedded_broker import embedded_broker
from waysight_hub.server.hub import Hub
from waysight_hub.server.listening import LOOPBACK, listen, parse_address, url_of
from waysight_hub.server.mqtt import MqttFace
from waysight_hub.server.upkeep import Upkeep
from waysight_hub.settings import Settings
from waysight_io import service
from waysight_io.broker import BrokerSettings

log = logging.getLogger(__name__)

USUAL_HTTP_PORT = 8750
_UPKEEP_S = 0.5
_STARTING_POLL_S = 0.05
_FIRST_INDEX_S = 240
_MAX_HTTP_CONNECTIONS = 200


def serve(
    catalogue: Catalogue, settings: Settings, broker: BrokerSettings | None, broker_port: int | None
) -> None:
    """Run until SIGTERM or Ctrl-C. With no `broker`, on an embedded one."""
    stop = service.stop_on_signals()
    hub = Hub(catalogue, settings)
    with suppress(StorageError):
        http_token(catalogue)
    with ExitStack() as running:
        host, port = parse_address(settings.http) if settings.http else (LOOPBACK, None)
        listener = running.enter_context(listen(host, port, USUAL_HTTP_PORT))
        if not (http_url := url_of("http", listener)).startswith(("http://127.", "http://[::1]")):
            log.warning("HTTP is open to the network and not encrypted: put a TLS proxy in front of it")
        broker = broker or running.enter_context(embedded_broker(broker_port))
        running.callback(hub.indexes.close)
        _load_current_index(hub, stop)

        face = MqttFace(hub, broker)
        upkeep = Upkeep(hub, face, http_url)
        running.enter_context(_http_server(hub, listener))
        face.start()
        running.callback(face.close)
        # A broker that is away is no reason for systemd to give up on the hub.
        service.notify_ready(f"serving on {broker.url}")
        watchdog, is_announced = service.Watchdog(), False
        while not stop.is_set():
            is_listening = face.listening.is_set()
            upkeep.run_once()
            if is_listening and not is_announced:
                print(f"Answering on {broker.url} and {http_url}", flush=True)
                is_announced = True
            if face.queries.is_working:
                watchdog.feed()
            (stop if is_announced else face.listening).wait(_UPKEEP_S)
        service.notify_stopping()
        with suppress(StorageError):
            face.save_reports()
            upkeep.publish_stats(running=False)


def _load_current_index(hub: Hub, stop: threading.Event) -> None:
    """Wait for it, unless photos must first be described: devices on the previous model should not wait."""
    hub.indexes.follow_rollouts()
    if undescribed_photos(hub.catalogue, models.current_model(hub.catalogue).id):
        log.info("indexing the catalogue for a new model, in the background")
        return
    deadline_s = time.monotonic() + _FIRST_INDEX_S
    while not hub.indexes.current and time.monotonic() < deadline_s and not stop.wait(_STARTING_POLL_S):
        hub.indexes.follow_rollouts()


@contextmanager
def _http_server(hub: Hub, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(
        create_app(hub),
        log_config=None,
        log_level=logging.WARNING,
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        limit_concurrency=_MAX_HTTP_CONNECTIONS,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(3)
