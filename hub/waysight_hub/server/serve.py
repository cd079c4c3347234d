"""Starting and stopping all the parts of a hub."""

import gc
import logging
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.secrets import http_token
from waysight_hub.errors import StorageError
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
_OBJECTS_BETWEEN_COLLECTIONS = 2000
"""Far fewer than for a short command, so that no query waits long for a collection."""
_MAX_HTTP_CONNECTIONS = 200


def serve(
    catalogue: Catalogue, settings: Settings, broker: BrokerSettings | None, broker_port: int | None
) -> None:
    """Run until SIGTERM or Ctrl-C. With no `broker`, on an embedded one."""
    stop = service.stop_on_signals()
    # Else each query waits 5 ms at a time behind an import or a page of the console.
    sys.setswitchinterval(0.0005)
    with suppress(StorageError):
        http_token(catalogue)
    with ExitStack() as running:
        host, port = parse_address(settings.http) if settings.http else (LOOPBACK, None)
        listener = running.enter_context(listen(host, port, USUAL_HTTP_PORT))
        if not (http_url := url_of("http", listener)).startswith(("http://127.", "http://[::1]")):
            log.warning("HTTP is open to the network and not encrypted: put a TLS proxy in front of it")
        hub = running.enter_context(Hub(catalogue, settings))
        # What follows is slow to import, and does so while the workers start.
        if not broker:
            from waysight_hub.server.embedded_broker import embedded_broker

            broker = running.enter_context(embedded_broker(broker_port))
        running.enter_context(_http_server(hub, listener))
        face = MqttFace(hub, broker)
        upkeep = Upkeep(hub, face, http_url)
        hub.workers.wait_ready(stop)
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        running.enter_context(face)
        # A broker that is away is no reason for systemd to give up on the hub.
        service.notify_ready(f"serving on {broker.url}")
        watchdog, is_announced = service.Watchdog(), False
        while not stop.is_set():
            is_listening = face.listening.is_set()
            upkeep.run_once()
            if is_listening and not is_announced:
                print(f"Answering on {broker.url} and {http_url}")
                print(f"Console: {http_url}/ (log in with the token from `waysight-hub token`)", flush=True)
                is_announced = True
            if hub.workers.pulses():
                watchdog.feed()
            (stop if is_announced else face.listening).wait(_UPKEEP_S)
        service.notify_stopping()
        with suppress(StorageError):
            face.save_reports()
            upkeep.publish_stats(running=False)


@contextmanager
def _http_server(hub: Hub, listener: socket.socket) -> Iterator[None]:
    import uvicorn

    from waysight_hub.api import create_app
    from waysight_hub.api.queries import QueryShortcut

    config = uvicorn.Config(
        QueryShortcut(create_app(hub), hub),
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
