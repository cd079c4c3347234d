"""Notices another device using this one's id, as when a card has been copied."""

import math
import random
import secrets

import msgspec

from waysight_edge.daemon.memory import Memory
from waysight_edge.delivery.link import Link
from waysight_io.broker import Message
from waysight_io.messages import Info

_BACK_OFF_S = (30, 60)
_FORGIVEN_AFTER_S = 300
_REMEMBERED_RUNS = 20


class Identity:
    """The broker lets one client hold an id, so two would throw each other off every second."""

    def __init__(self, link: Link, memory: Memory) -> None:
        self.instance = secrets.token_hex(6)
        # A broker that has crashed comes back with an older `info`, which is no rival's.
        self._earlier = memory.values.instances[-_REMEMBERED_RUNS:]
        memory.values.instances = [*self._earlier, self.instance]
        memory.save()
        self._link = link
        self._claimed = False
        self._rival_seen_s = -math.inf

    def hear_info(self, message: Message, now_s: float) -> None:
        """Once our own `info` has come back, a stranger's is no longer a leftover of an earlier run."""
        try:
            instance = msgspec.json.decode(message.payload, type=Info).instance
        except (msgspec.DecodeError, ValueError):
            return
        if instance == self.instance:
            self._claimed = True
        elif self._claimed and instance not in self._earlier:
            self._rival_seen_s = now_s
            self._link.set_reconnect_delay(random.randint(*_BACK_OFF_S))

    def problem(self, now_s: float) -> str | None:
        if now_s - self._rival_seen_s < _FORGIVEN_AFTER_S:
            return "another device uses this id; give each its own settings with `waysight-hub device add`"
        if self._rival_seen_s > -math.inf:
            self._rival_seen_s = -math.inf
            self._link.set_reconnect_delay(None)
        return None
