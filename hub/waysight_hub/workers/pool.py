"""Keeping the workers running, and handing each query to an idle one.

The queue is here and a worker holds one query at a time, so fairness and limits hold for the hub as a whole.
"""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

import msgspec

from waysight.errors import PayloadError, WaysightError
from waysight.query import Method, refusal, unpack
from waysight.results import Reason
from waysight_hub.workers.admission import FairQueue
from waysight_hub.workers.messages import Answer, Pulse, Question, Setup

log = logging.getLogger(__name__)

MAX_WAITING = 1024
STUCK_S = 120
"""Longer than any wait for the database."""
_RESTART_PAUSE_S = 1
_STOPPING = "the hub is stopping"
_DECODER = msgspec.msgpack.Decoder(Answer | Pulse)


@dataclass(slots=True)
class Job:
    sender: str
    """Whose turn it takes."""
    question: Question
    deliver: Callable[[Answer], None]
    """Called once, from any thread."""
    can_wait: bool = False
    has_ended_a_worker: bool = False


class _Worker:
    def __init__(self, setup: Setup) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-I" if sys.flags.isolated else "-P",
                    "-m",
                    __package__,
                    str(theirs.fileno()),
                ],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                process_group=0,  # Ctrl-C is for the hub, which then ends its workers.
            )
            self.connection = Connection(ours.detach())
        self.pulse: Pulse | None = None
        self.pulsed_s = time.monotonic()
        self.job: Job | None = None
        self.asked_s = 0.0
        self.send(setup)

    def send(self, message: Setup | Question) -> None:
        with suppress(OSError):  # It has died, as its reader is about to find.
            self.connection.send_bytes(msgspec.msgpack.encode(message))


class WorkerPool:
    def __init__(self, setup: Setup, size: int) -> None:
        self.size = size
        self.answered = [0] * size
        self.restarts = 0
        self._setup = setup
        self._queue: FairQueue[Job] = FairQueue(MAX_WAITING)
        self._workers: dict[int, _Worker] = {}
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def start(self) -> None:
        for number in range(self.size):
            self._workers[number] = _Worker(self._setup)
            threading.Thread(
                target=self._keep_running, args=[number], name=f"worker-{number}", daemon=True
            ).start()

    def close(self) -> None:
        """Whoever still waits is told to ask again."""
        with self._lock:
            self._closed.set()
            unanswered = list(iter(self._queue.take, None))
        for worker in self._workers.values():
            worker.process.kill()
            worker.process.wait()
        for job in unanswered:
            _refuse(job, Reason.OVERLOADED, _STOPPING)

    def wait_ready(self, stop: threading.Event) -> None:
        while len(self.pulses()) < self.size and not stop.wait(0.02):
            if self.restarts > self.size:
                raise WaysightError("the workers end as soon as they start; the log says why")

    def submit(self, job: Job) -> None:
        with self._lock:
            if self._idle:
                self._assign(self._idle.pop(), job)  # The last to finish has the warmest caches.
                return
        try:
            job.can_wait = unpack(job.question.payload).capture.historical
        except PayloadError as error:
            _refuse(job, error.reason, str(error))
            return
        with self._lock:
            if self._idle:
                self._assign(self._idle.pop(), job)
                return
            shed = self._queue.put(job)
        if shed:
            why = "historical queries are shed first" if shed.can_wait else "too many queries are waiting"
            _refuse(shed, Reason.OVERLOADED, f"the hub is overloaded: {why}")

    @property
    def waiting(self) -> int:
        return len(self._queue)

    def pids(self) -> list[int]:
        return [worker.process.pid for worker in self._workers.values()]

    def pulses(self) -> list[Pulse]:
        """Of the workers that take questions."""
        return [pulse for worker in self._workers.values() if (pulse := worker.pulse)]

    def agreed_models(self) -> dict[Method, str]:
        """For each method, the current model, once every worker has its index."""
        first, *others = [pulse.current for pulse in self.pulses()] or [{}]
        return {method: key for method, key in first.items() if all(o.get(method) == key for o in others)}

    def end_stuck_workers(self) -> None:
        for worker in self._workers.values():
            silent_since_s = min(worker.pulsed_s, worker.asked_s) if worker.job else worker.pulsed_s
            if worker.pulse and time.monotonic() - silent_since_s > STUCK_S:
                worker.process.kill()

    def _keep_running(self, number: int) -> None:
        while True:
            worker = self._workers[number]
            with suppress(EOFError, OSError):
                self._listen(number, worker)
            worker.process.kill()
            status = worker.process.wait()
            with self._lock:
                self._idle = [other for other in self._idle if other is not worker]
                worker.pulse = None
                worker.connection.close()
            if self._closed.is_set():
                if job := worker.job:
                    _refuse(job, Reason.OVERLOADED, _STOPPING)
                return
            log.error("worker %d ended with status %d; starting another", number, status)
            self.restarts += 1
            if job := worker.job:
                self._try_again(job)
            self._replace(number)

    def _replace(self, number: int) -> None:
        while not self._closed.wait(_RESTART_PAUSE_S):
            try:
                worker = _Worker(self._setup)
            except OSError as error:
                log.error("cannot start a worker: %s", error)
                continue
            with self._lock:
                self._workers[number] = worker
                if self._closed.is_set():
                    worker.process.kill()
            return

    def _listen(self, number: int, worker: _Worker) -> None:
        while True:
            message = _DECODER.decode(worker.connection.recv_bytes())
            if isinstance(message, Pulse):
                is_first, worker.pulsed_s, worker.pulse = worker.pulse is None, time.monotonic(), message
                if is_first:
                    self._give_work(worker)
            elif job := worker.job:
                self.answered[number] += 1
                self._give_work(worker)
                _deliver(job, message)

    def _give_work(self, worker: _Worker) -> None:
        with self._lock:
            if job := self._queue.take():
                self._assign(worker, job)
            else:
                worker.job = None
                self._idle.append(worker)

    def _assign(self, worker: _Worker, job: Job) -> None:
        """A payload within its limit fits the socket's buffer, so this never waits."""
        worker.asked_s, worker.job = time.monotonic(), job
        worker.send(job.question)

    def _try_again(self, job: Job) -> None:
        """Recording a sighting twice changes nothing. A query that ends two workers gets no third."""
        if job.has_ended_a_worker:
            _refuse(job, Reason.INTERNAL_ERROR, "the hub failed; its log says why")
        else:
            job.has_ended_a_worker = True
            self.submit(job)


def _refuse(job: Job, reason: Reason, message: str) -> None:
    _deliver(job, Answer.of(refusal(job.question.payload, reason, message)))


def _deliver(job: Job, answer: Answer) -> None:
    try:
        job.deliver(answer)
    except Exception:
        log.exception("an answer could not be delivered")
