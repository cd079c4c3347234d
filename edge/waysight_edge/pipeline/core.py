"""Joins frame choice, encoding and visits."""

from dataclasses import dataclass

import numpy as np

import waysight
from waysight import Model
from waysight.query import Capture
from waysight.results import FRAME_FAULTS, Result, Status
from waysight_edge.clock import Clock, iso_time
from waysight_edge.pipeline.chooser import FrameChooser, View
from waysight_edge.pipeline.visits import Transition, Visits
from waysight_edge.sensors.base import Frame, Grey
from waysight_edge.settings import Settings
from waysight_io.messages import Event, State

LIVE_S = 5.0
"""An answer that takes longer than this is about the past."""


@dataclass(frozen=True)
class Question:
    view: View
    mask: Grey
    capture: Capture
    model_id: str
    payload: bytes

    @property
    def query_id(self) -> str:
        return self.capture.query_id

    @property
    def time_s(self) -> float:
        return self.view.frame.time_s


class Pipeline:
    """Give it frames with `see`, results with `hear`, and the passing of time with `advance`."""

    def __init__(self, settings: Settings, model: Model, clock: Clock) -> None:
        self.model = model
        self.chooser = FrameChooser(settings)
        self._settings, self._clock = settings, clock
        leave_after_s = settings.visits.leave_after_s or settings.traits.leave_after_s
        self._visits = Visits(settings.visits.enter_matches, leave_after_s)
        self._asked_s: dict[str, float] = {}
        self._obstacle: str | None = None
        self._since: tuple[str, str] | None = None

    def warm_up(self) -> None:
        """Load the kernels, or compile them, before any frame or watchdog is waiting."""
        noise = np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8)
        for mask in (self.chooser.region, noise):
            self.encode(View(Frame(noise, time_s=0)), mask)

    def frame_interval_s(self, time_s: float) -> float:
        resting_s = self._settings.traits.resting_s * self.chooser.is_resting(time_s)
        return max(1 / self._settings.camera.fps, resting_s)

    def see(self, view: View) -> Question | None:
        visits = self._visits
        choice = self.chooser.consider(view, unsettled=visits.unsettled, visiting=visits.current is not None)
        if choice is None:
            # Not while answers are due: this verdict would overtake them, and they would be dropped.
            if self.chooser.shows_nothing and not self._asked_s:
                visits.observe(view.frame.time_s, None)
            return None
        question = self.encode(choice.view, choice.mask)
        if not self._obstacle:
            self._asked_s[question.query_id] = question.time_s
        return question

    def encode(self, view: View, mask: Grey) -> Question:
        capture = Capture(
            time_s=self._clock.unix_s(view.frame.time_s),
            clock_trusted=self._clock.trusted,
            fix=view.motion.fix if view.motion else None,
            heading_deg=view.heading_deg(self._settings),
            roll_deg=view.likely_roll_deg(self._settings),
        )
        return Question(view, mask, capture, self.model.id, self._payload(view, mask, capture, self.model))

    def payload_for(self, question: Question, model: Model) -> bytes:
        """A pack may hold another model than the hub's, which must still be able to read the sighting."""
        if model.id == question.model_id:
            return question.payload
        return self._payload(question.view, question.mask, question.capture, model)

    def _payload(self, view: View, mask: Grey, capture: Capture, model: Model) -> bytes:
        settings = self._settings
        return waysight.encode(
            view.frame.grey,
            capture,
            model=model,
            method=settings.method,
            budget_bytes=settings.budget_bytes,
            mask=None if mask.all() else mask,
            steering=settings.steering or settings.traits.steering,
        )

    def hear(self, result: Result) -> None:
        if result.historical or (result.status is Status.ERROR and result.reason not in FRAME_FAULTS):
            return
        if result.query_id in self._asked_s:
            self._visits.observe(self._asked_s.pop(result.query_id), result.place, result.query_id)

    def obstruct(self, obstacle: str | None, now_s: float) -> None:
        """Say why nothing can be recognised (`hub_offline`, say), which ends any visit; or None."""
        if obstacle != self._obstacle:
            self._obstacle = obstacle
            self._asked_s.clear()
            self._visits.interrupt(now_s)
            self.chooser.forget()

    def advance(self, now_s: float) -> list[Event]:
        for query_id, asked_s in list(self._asked_s.items()):
            if now_s - asked_s > LIVE_S:
                del self._asked_s[query_id]
                self.chooser.forget()
        return [self._event(transition) for transition in self._visits.advance(now_s)]

    @property
    def state(self) -> State:
        """As of the last `advance`."""
        if (visit := self._visits.current) is None:
            return State(reason=self._obstacle)
        if not self._since or self._since[0] != visit.id:
            self._since = (visit.id, iso_time(self._clock.unix_s(visit.since_s)))
        return State(place=visit.place, since=self._since[1])

    def _event(self, transition: Transition) -> Event:
        visit = transition.visit
        return Event(
            event_type=transition.kind,
            visit_id=visit.id,
            place=visit.place,
            time=iso_time(self._clock.unix_s(transition.time_s)),
            clock_trusted=self._clock.trusted,
            duration_s=round(transition.time_s - visit.since_s, 3) if transition.kind == "leave" else None,
        )
