"""Which query is answered next, and which are refused, so that no device can crowd out another."""

import time
from collections import OrderedDict, deque
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

MAX_WAITING_FOR_EACH_DEVICE = 64
_BURST_S = 2
_MAX_DEVICES = 50_000


class Waiting(Protocol):
    @property
    def sender(self) -> str: ...

    @property
    def can_wait(self) -> bool:
        """As a historical query can."""


Job = TypeVar("Job", bound=Waiting)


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


class FairQueue(Generic[Job]):
    """Urgent jobs before those that can wait, and within each kind the senders in turn. The caller locks."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._urgent: OrderedDict[str, deque[Job]] = OrderedDict()
        self._patient: OrderedDict[str, deque[Job]] = OrderedDict()
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def put(self, job: Job) -> Job | None:
        """Returns the job that was shed to make room, which may be this one."""
        lines = self._patient if job.can_wait else self._urgent
        if len(lines.get(job.sender, ())) >= MAX_WAITING_FOR_EACH_DEVICE:
            return job
        lines.setdefault(job.sender, deque()).append(job)
        if self._size == self._capacity:
            return self._shed()
        self._size += 1
        return None

    def take(self) -> Job | None:
        if not (lines := self._urgent or self._patient):
            return None
        sender, line = lines.popitem(last=False)
        job = line.popleft()
        if line:
            lines[sender] = line
        self._size -= 1
        return job

    def _shed(self) -> Job:
        """The newest job of the sender with the most waiting, and one that can wait if there is any."""
        lines = self._patient or self._urgent
        longest = max(reversed(lines.values()), key=len)
        job = longest.pop()
        if not longest:
            del lines[job.sender]
        return job
