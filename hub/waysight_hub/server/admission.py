"""Which query is answered next, and which are refused, so that no device can crowd out another."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from typing import NamedTuple

MAX_WAITING = 512
MAX_WAITING_FOR_EACH_DEVICE = 64
_BURST_S = 2
_MAX_DEVICES = 50_000


class Job(NamedTuple):
    device: str
    payload: bytes
    historical: bool


class RateLimiter:
    """A token bucket for each device. For use from one thread."""

    def __init__(self, per_second: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_second, self._clock = per_second, clock
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def allows(self, device: str) -> bool:
        now_s, burst = self._clock(), self._per_second * _BURST_S
        tokens, then_s = self._buckets.pop(device, (burst, now_s))
        tokens = min(burst, tokens + (now_s - then_s) * self._per_second)
        self._buckets[device] = (tokens - 1 if tokens >= 1 else tokens, now_s)
        if len(self._buckets) > _MAX_DEVICES:
            self._buckets.popitem(last=False)
        return tokens >= 1


class FairQueue:
    """Live queries before historical ones, and within each kind the devices in turn."""

    def __init__(self, capacity: int = MAX_WAITING) -> None:
        self._capacity = capacity
        self._live: OrderedDict[str, deque[Job]] = OrderedDict()
        self._historical: OrderedDict[str, deque[Job]] = OrderedDict()
        self._size = 0
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return self._size

    def put(self, job: Job) -> Job | None:
        """Returns the job that was shed to make room, which may be this one."""
        with self._changed:
            lines = self._historical if job.historical else self._live
            if len(lines.get(job.device, ())) >= MAX_WAITING_FOR_EACH_DEVICE:
                return job
            lines.setdefault(job.device, deque()).append(job)
            if self._size == self._capacity:
                return self._shed()
            self._size += 1
            self._changed.notify()
            return None

    def take(self, timeout_s: float) -> Job | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._size, timeout_s):
                return None
            lines = self._live or self._historical
            device, line = lines.popitem(last=False)
            job = line.popleft()
            if line:
                lines[device] = line
            self._size -= 1
            return job

    def _shed(self) -> Job:
        """The newest query of the device with the most waiting, and a historical one if there is any."""
        lines = self._historical or self._live
        longest = max(reversed(lines.values()), key=len)
        job = longest.pop()
        if not longest:
            del lines[job.device]
        return job
