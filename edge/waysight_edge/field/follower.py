"""Follows the daemon for the field page: its frames, its answers, and the recording of both."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from waysight.errors import WaysightError
from waysight.frames import sharpness
from waysight.results import Reason, Result
from waysight_edge.clock import Clock
from waysight_edge.daemon.companion import Companion
from waysight_edge.explanations import explain_reason
from waysight_edge.pipeline.chooser import View
from waysight_edge.pipeline.core import LIVE_S, Pipeline, Question
from waysight_edge.sensors.roll_tracker import RollTracker
from waysight_edge.settings import Settings
from waysight_edge.trials.recorder import Recorder
from waysight_edge.trials.recording import Named, Verdict
from waysight_io.messages import Event, Health, State

_WATCHED_FOR_S = 5.0
_STALE_FRAME_S = 3.0
_STEADYING_FRAMES = 3


class Follower(Companion):
    """The daemon's thread feeds it, and any other may use it."""

    def __init__(
        self, settings: Settings, tracker: RollTracker | None, on_recorded: Callable[[Recorder], None]
    ) -> None:
        self.state = State()
        self.health: Health | None = None
        self.result: Result | None = None
        self.recorder: Recorder | None = None
        self.looked_s = time.monotonic()
        self.clock = Clock(time.time() - time.monotonic())
        self._settings, self._tracker, self._on_recorded = settings, tracker, on_recorded
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._views: deque[View] = deque(maxlen=_STEADYING_FRAMES)
        self._wanted: Future[Result] | None = None
        self._awaited: tuple[str, Future[Result]] | None = None

    @property
    def watching(self) -> bool:
        return self.recorder is not None or time.monotonic() - self.looked_s < _WATCHED_FOR_S

    def see(self, view: View, pipeline: Pipeline) -> Question | None:
        with self._lock:
            self._views.append(view)
            if pipeline.chooser.fault:  # nothing is asked, so the last ranking would stand for ever
                self.result = None
            if recorder := self._running_recorder():
                place = self.state.place
                recorder.see(view, self.clock, Named(place.id, place.name) if place else None)
            if (wanted := self._wanted) is None:
                return None
            question = pipeline.encode(view, pipeline.chooser.region)
            self._wanted, self._awaited = None, (question.query_id, wanted)
            return question

    def asked(self, question: Question, now_s: float) -> None:
        with self._lock:
            if recorder := self._running_recorder():
                recorder.asked(question, now_s)

    def hear(self, result: Result, now_s: float) -> None:
        if result.historical:
            return
        with self._lock:
            self.result = result
            if recorder := self._running_recorder():
                recorder.hear(result, now_s)
            if self._awaited and self._awaited[0] == result.query_id:
                self._awaited[1].set_result(result)
                self._awaited = None

    def follow(self, events: list[Event], state: State, clock: Clock, now_s: float) -> None:
        with self._lock:
            self.state, self.clock = state, clock
            if recorder := self._running_recorder():
                for event in events:
                    recorder.cross(event, clock, now_s)

    def note_health(self, health: Health) -> None:
        self.health = health

    def fresh_views(self) -> list[View]:
        with self._lock:
            return [view for view in self._views if time.monotonic() - view.frame.time_s < _STALE_FRAME_S]

    def steadiest_view(self) -> View:
        if not (views := self.fresh_views()):
            raise WaysightError(explain_reason("paused" if self.state.reason == "paused" else "camera_fault"))
        return max(views, key=lambda view: sharpness(view.frame.grey))

    def recognise(self) -> Result:
        """Ask about the next frame, and wait. Raises, saying why, if there can be no answer."""
        with self._lock:
            if self.state.reason:
                raise WaysightError(explain_reason(self.state.reason))
            wanted = self._wanted = self._wanted or Future()
        try:
            return wanted.result(2 * LIVE_S)
        except TimeoutError:
            with self._lock:
                self._wanted = None
            raise WaysightError(explain_reason(self.state.reason or Reason.NO_ANSWER)) from None

    def start_recording(self, path: Path) -> None:
        with self._lock:
            if self.recorder:
                raise WaysightError("A recording is running already.")
            self.recorder = Recorder(path, self._settings, self._tracker)

    def stop_recording(self) -> Recorder | None:
        """All is on disk when this returns, even if another thread was first to stop it."""
        with self._saving:
            with self._lock:
                recorder, self.recorder = self.recorder, None
            if recorder:
                recorder.close()
                self._on_recorded(recorder)
            return recorder

    def tap(self, verdict: Verdict, place: Named | None) -> None:
        with self._lock:
            if (recorder := self._running_recorder()) is None:
                raise WaysightError("Start a recording first.")
            recorder.tap(verdict, place, time.monotonic())

    def _running_recorder(self) -> Recorder | None:
        return self.recorder if self.recorder and not self.recorder.problem else None
