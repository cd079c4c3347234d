"""Queries from MQTT, admitted on the network thread."""

from collections.abc import Callable
from functools import partial

from waysight.results import Reason
from waysight_hub.server.hub import Hub
from waysight_hub.workers.admission import RateLimiter
from waysight_hub.workers.messages import Answer

_REFUSALS_PER_SECOND = 100
"""For each device. Past this, a flood is dropped unanswered, or the refusals would be a flood too."""


class QueryDesk:
    def __init__(self, hub: Hub, reply: Callable[[str, Answer], None]) -> None:
        self._hub, self._reply = hub, reply
        self._query_rate = RateLimiter(hub.settings.queries_per_second)
        self._refusal_rate = RateLimiter(_REFUSALS_PER_SECOND)

    def submit(self, device: str, payload: bytes) -> None:
        hub = self._hub
        if self._query_rate.allows(device):
            hub.submit(payload, device, partial(self._reply, device))
        elif self._refusal_rate.allows(device):
            message = f"over the limit of {hub.settings.queries_per_second:g} queries a second"
            self._reply(device, hub.refuse(payload, Reason.RATE_LIMITED, message))
        else:
            hub.metrics.count_dropped("query")
