"""Queries from MQTT: admitted on the network thread, and answered by a worker on each core."""

import threading
import time
from collections.abc import Callable

from waysight.errors import PayloadError
from waysight.query import unpack
from waysight.results import Reason, Result
from waysight_hub.server.admission import FairQueue, Job, RateLimiter
from waysight_hub.server.hub import Hub
from waysight_hub.work import CORES

_REFUSALS_PER_SECOND = 100
"""For each device. Past this, a flood is dropped unanswered, or the refusals would be a flood too."""
_IDLE_WAKE_S = 0.5
_STUCK_S = 60


class QueryDesk:
    def __init__(self, hub: Hub, reply: Callable[[str, Result], None]) -> None:
        self.queue = FairQueue()
        self._hub, self._reply = hub, reply
        self._query_rate = RateLimiter(hub.settings.queries_per_second)
        self._refusal_rate = RateLimiter(_REFUSALS_PER_SECOND)
        self._stop = threading.Event()
        self._progress_s = [time.monotonic()] * CORES
        self._workers = [threading.Thread(target=self._work, args=[n], daemon=True) for n in range(CORES)]

    def start(self) -> None:
        for worker in self._workers:
            worker.start()

    def close(self) -> None:
        """Queries still waiting get no answer, so their devices send them again."""
        self._stop.set()
        for worker in self._workers:
            worker.join(2 * _IDLE_WAKE_S)

    @property
    def is_working(self) -> bool:
        """Whether every worker has lately finished a query, or found none waiting."""
        return time.monotonic() - min(self._progress_s) < _STUCK_S

    def submit(self, device: str, payload: bytes) -> None:
        if not self._query_rate.allows(device):
            limit = self._hub.settings.queries_per_second
            self._refuse(
                device, payload, Reason.RATE_LIMITED, f"over the limit of {limit:g} queries a second"
            )
            return
        try:
            job = Job(device, payload, unpack(payload).capture.historical)
        except PayloadError as error:
            self._refuse(device, payload, error.reason, str(error))
            return
        if shed := self.queue.put(job):
            why = "historical queries are shed first" if shed.historical else "too many queries are waiting"
            self._refuse(shed.device, shed.payload, Reason.OVERLOADED, f"the hub is overloaded: {why}")

    def _refuse(self, device: str, payload: bytes, reason: Reason, message: str) -> None:
        if self._refusal_rate.allows(device):
            self._reply(device, self._hub.refuse(payload, reason, message))
        else:
            self._hub.metrics.count_dropped("query")

    def _work(self, number: int) -> None:
        while not self._stop.is_set():
            if job := self.queue.take(_IDLE_WAKE_S):
                self._reply(job.device, self._hub.answer(job.payload, job.device))
            self._progress_s[number] = time.monotonic()
