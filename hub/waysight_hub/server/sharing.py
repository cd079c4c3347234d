"""Sharing the queries among the hubs of one catalogue, on a broker that can."""

import secrets
import threading
from collections.abc import Sequence

from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.secrets import secret
from waysight_hub.errors import StorageError
from waysight_io.broker import BrokerClient, Message


class SharedSubscriptions:
    """A broker without them grants them all the same, and delivers nothing. So each connection tests it.

    The hub sends itself one message through a shared subscription, then one through a plain one.
    """

    def __init__(self, catalogue: Catalogue, topics: Sequence[str], probe_topic: str) -> None:
        """`probe_topic` is this process's alone."""
        self.confirmed = threading.Event()
        """Set once messages on the topics are known to arrive."""
        self.is_shared = True
        self._topics, self._probe_topic = topics, probe_topic
        self._has_heard_shared = False
        group = _group_name(catalogue)
        self.subscriptions = [f"$share/{group}/{topic}" for topic in (*topics, f"{probe_topic}/shared")]
        self.subscriptions.append(f"{probe_topic}/plain")

    def probe(self, client: BrokerClient) -> None:
        self._has_heard_shared = False
        for way in ("shared", "plain"):
            client.publish(f"{self._probe_topic}/{way}", way, qos=0)

    def hear(self, client: BrokerClient, message: Message) -> None:
        if message.topic == f"{self._probe_topic}/shared":
            self._has_heard_shared = True
        elif message.topic != f"{self._probe_topic}/plain":
            return
        elif self._has_heard_shared or not self.is_shared:
            self.confirmed.set()
        else:
            self.is_shared = False
            for topic in self.subscriptions[:-1]:
                client.unsubscribe(topic)
            for topic in self._topics:
                client.subscribe(topic)
            self.probe(client)


def _group_name(catalogue: Catalogue) -> str:
    """A secret: mosquitto lets any client join a group, and drops the share that it may not read."""
    try:
        return secret(catalogue, "share_group", secrets.token_hex)[:32]
    except StorageError:
        return secrets.token_hex(16)
