"""Writes a recording on a thread of its own, so that a slow card never holds up the daemon."""

import contextlib
import os
import queue
import shutil
import threading
import time
from pathlib import Path

from msgspec import structs

from waysight.errors import WaysightError
from waysight.results import Reason, Result
from waysight_edge.clock import Clock
from waysight_edge.pictures import to_jpeg
from waysight_edge.pipeline.chooser import View
from waysight_edge.pipeline.core import LIVE_S, Question
from waysight_edge.sensors.base import Grey
from waysight_edge.sensors.roll_tracker import RollTracker
from waysight_edge.settings import Settings
from waysight_edge.trials.recording import (
    Answer,
    Crossing,
    Entry,
    Header,
    Named,
    Shot,
    Tap,
    Verdict,
    entry_bytes,
    opening_bytes,
    pipeline_settings,
)
from waysight_io.messages import Event

_QUALITY = 88
_MAX_UNWRITTEN = 100
_SYNC_INTERVAL_S = 2.0
_SPARE_MB = 100


class Recorder:
    """Takes monotonic times, and begins at its first frame. Calls must not overlap."""

    def __init__(self, path: Path, settings: Settings, tracker: RollTracker | None) -> None:
        self.path = path
        self.seconds = 0.0
        self.bytes = self.taps = self.skipped_frames = 0
        self.problem: str | None = None
        """Why it stopped by itself."""
        self._settings, self._tracker = settings, tracker
        self._start_s: float | None = None
        self._sampled_s = 0.0
        self._unanswered: dict[str, tuple[Answer, float]] = {}
        self._queue: queue.SimpleQueue[tuple[Header | Entry, Grey | None] | None] = queue.SimpleQueue()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._check_room()
            self._file = path.open("xb")
        except OSError as error:
            raise WaysightError(f"cannot record to {path}: {error.strerror}") from error
        self._writer = threading.Thread(target=self._write, name="recorder")
        self._writer.start()

    def see(self, view: View, clock: Clock, visiting: Named | None) -> None:
        time_s, settings = view.frame.time_s, self._settings
        if self._start_s is None:
            self._start_s, self._sampled_s = time_s, time_s - LIVE_S
            header = Header(
                device=settings.id,
                started_unix_s=clock.unix_s(time_s),
                clock_trusted=clock.trusted,
                settings=pipeline_settings(settings),
            )
            self._queue.put((header, None))
            if visiting:
                self._add(Crossing(0, "enter", visiting, 0))
        self.seconds = time_s - self._start_s
        self._give_up_on_answers(time_s - 2 * LIVE_S)
        if self._queue.qsize() >= _MAX_UNWRITTEN:
            self.skipped_frames += 1
            return
        samples = self._tracker.history.since(self._sampled_s) if self._tracker else []
        self._sampled_s = samples[-1].time_s if samples else self._sampled_s
        gravity = [(sample.time_s - self._start_s, *sample.gravity) for sample in samples]
        self._queue.put((Shot(self.seconds, b"", view.motion, gravity), view.frame.grey))

    def asked(self, question: Question, now_s: float) -> None:
        if self._start_s is not None:
            silence = Answer(
                question.time_s - self._start_s, None, len(question.payload), Reason.NO_ANSWER.value
            )
            self._unanswered[question.query_id] = (silence, now_s)

    def hear(self, result: Result, now_s: float) -> None:
        if waiting := self._unanswered.pop(result.query_id or "", None):
            self._add(Answer.of(result, waiting[0].time_s, max(0.0, now_s - waiting[1])))

    def cross(self, event: Event, clock: Clock, now_s: float) -> None:
        if self._start_s is not None:
            self._add(Crossing.of(event, Clock(clock.unix_s(self._start_s)), now_s - self._start_s))

    def tap(self, verdict: Verdict, place: Named | None, now_s: float) -> None:
        if self._start_s is None:
            raise WaysightError("the camera has sent no frame yet")
        self._add(Tap(now_s - self._start_s, verdict, place))
        self.taps += 1

    def close(self) -> None:
        """Everything is on disk when this returns. A recording of no frames leaves no file."""
        self._give_up_on_answers(time.monotonic() - 1)
        self._queue.put(None)
        self._writer.join()
        if self._start_s is None:
            self.path.unlink(missing_ok=True)

    def _add(self, entry: Entry) -> None:
        self._queue.put((entry, None))

    def _give_up_on_answers(self, asked_before_s: float) -> None:
        for query_id, (_, asked_s) in list(self._unanswered.items()):
            if asked_s < asked_before_s:
                self._add(self._unanswered.pop(query_id)[0])

    def _write(self) -> None:
        synced_s = time.monotonic()
        try:
            while item := self._queue.get():
                entry, grey = item
                if grey is not None:
                    entry = structs.replace(entry, jpeg=to_jpeg(grey, _QUALITY))
                self.bytes += self._file.write(
                    opening_bytes(entry) if isinstance(entry, Header) else entry_bytes(entry)
                )
                if time.monotonic() - synced_s > _SYNC_INTERVAL_S:
                    synced_s = time.monotonic()
                    self._sync()
                    self._check_room()
            self._sync()
        except OSError as error:
            self.problem = f"cannot record to {self.path}: {error.strerror}"
        except WaysightError as error:
            self.problem = str(error)
        with contextlib.suppress(OSError):
            self._file.close()

    def _sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())

    def _check_room(self) -> None:
        """A recording must not take the room that the spool and the system need."""
        free_mb = shutil.disk_usage(self.path.parent).free / 1e6
        if free_mb < self._settings.data.spool_mb + _SPARE_MB:
            raise WaysightError(f"only {free_mb:.0f} MB are free in {self.path.parent}; delete a recording")
