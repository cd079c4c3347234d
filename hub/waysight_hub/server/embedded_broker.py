"""A broker that needs no set-up, for trying things out. It has no logins, so it stays on loopback."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker
from amqtt.session import Session

from waysight_hub.server.listening import LOOPBACK, listen, url_of
from waysight_io.broker import BrokerSettings

_USUAL_PORT = 1883
_CONFIG = {
    "listeners": {"default": {"type": "external"}},
    "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
}


class _Broker(Broker):  # type: ignore[misc]
    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        """amqtt 0.12 calls this for a new client with every other client's subscriptions."""
        if any(subscriber is session for subscriber, _ in self.subscriptions.get(subscription[0], ())):
            await super()._publish_retained_messages_for_subscription(subscription, session)


@contextmanager
def embedded_broker(port: int | None) -> Iterator[BrokerSettings]:
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    listener = listen(LOOPBACK, port, _USUAL_PORT)

    async def start() -> tuple[Broker, asyncio.Server]:
        broker = _Broker(_CONFIG)
        await broker.start()
        # amqtt cannot say which port it took, so it is handed the connections to a socket of ours.
        server = await asyncio.start_server(
            lambda r, w: broker.stream_connected(r, w, "default"), sock=listener
        )
        return broker, server

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    _, server = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield BrokerSettings.from_url(url_of("mqtt", listener))
    finally:
        # It keeps nothing, and its orderly shutdown waits on every client, so it ends with the process.
        loop.call_soon_threadsafe(server.close)
