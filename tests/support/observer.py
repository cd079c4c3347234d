"""An MQTT client that remembers all it hears."""

import json
import secrets

from tests.support.network import wait_until
from waysight_io.broker import BrokerClient


class Observer(BrokerClient):
    def __init__(self, settings, *topics, check=lambda: None):
        """`check` may raise, to cut a wait short."""
        self.messages, self._check = [], check
        name = f"observer-{secrets.token_hex(4)}"
        super().__init__(settings, name, subscriptions=topics or ["#"], on_message=self.messages.append)

    def __enter__(self):
        self.start()
        self.wait_connected()
        return self

    def payloads(self, topic_end):
        return [message.payload for message in list(self.messages) if message.topic.endswith(topic_end)]

    def objects(self, topic_end):
        return [json.loads(payload) for payload in self.payloads(topic_end) if payload]

    def wait_for(self, topic_end, condition=lambda _: True, timeout_s=30.0):
        """Wait until the newest JSON message on a topic meets the condition, and return it."""

        def newest():
            self._check()
            last = [payload for payload in self.payloads(topic_end) if payload][-1:]
            return [value for value in map(json.loads, last) if condition(value)]

        try:
            return wait_until(newest, timeout_s, topic_end)[0]
        except AssertionError as error:
            raise AssertionError(f"{error}; the last were {self.objects(topic_end)[-3:]}") from None
