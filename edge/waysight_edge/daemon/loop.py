"""The daemon's one loop. Sensors and paho have threads of their own, but every decision is made here."""

import contextlib
import math
import threading
import time
from importlib.metadata import version

from waysight.results import Result
from waysight_edge.clock import Clock, iso_time
from waysight_edge.daemon.answers import Answers
from waysight_edge.daemon.companion import Companion
from waysight_edge.daemon.identity import Identity
from waysight_edge.daemon.memory import DataBudget, Memory
from waysight_edge.daemon.reporter import Reporter
from waysight_edge.daemon.requests import Requests
from waysight_edge.delivery.courier import REFUSALS, Courier
from waysight_edge.delivery.enrolments import EnrolmentSender, Outbox
from waysight_edge.delivery.link import Connection, HubLink, Incoming, Link
from waysight_edge.delivery.models import ModelStore
from waysight_edge.delivery.spool import Spool
from waysight_edge.delivery.views import ViewUploader
from waysight_edge.pipeline.chooser import PICTURE_REMEDIES, View
from waysight_edge.pipeline.core import Pipeline, Question
from waysight_edge.sensors.base import Frame
from waysight_edge.sensors.camera_feed import CameraFeed
from waysight_edge.sensors.rig import Rig
from waysight_edge.settings import Settings
from waysight_io.broker import Message
from waysight_io.messages import Health, Info
from waysight_io.service import Watchdog, notify_ready, notify_stopping
from waysight_io.uploads import Receipt

_CHECK_INTERVAL_S = 1.0
_CONNECTING_S = 2.0
_UNUSABLE_AFTER_S = 10.0
_FATAL_PARTS = {"camera", "identity"}
_FATAL_WITHOUT_A_PACK = {"hub", "model"}


class Daemon:
    def __init__(self, settings: Settings, rig: Rig, companion: Companion | None = None) -> None:
        self._settings, self._rig, self._companion = settings, rig, companion or Companion()
        self._version = version("waysight")
        self._started_s = self._usable_s = time.monotonic()
        self._checked_s = -math.inf
        self._obstacle: str | None = None
        self._refusal: str | None = None
        self._clock, self._watchdog = Clock(), Watchdog()
        self._memory = Memory(settings.state_dir)
        self._budget = DataBudget(settings.data.daily_mb * 1e6, self._memory, self._started_s)
        self._models = ModelStore(settings.method, settings.state_dir)
        self._spool = Spool(settings.state_dir, round(settings.data.spool_mb * 1e6))
        self._outbox = Outbox(settings.state_dir)
        broker = settings.broker
        self._link = HubLink(broker, settings.id, self._models, resident=True) if broker else Link()
        self._courier = Courier(self._link, self._spool, settings.data.backlog_per_s)
        self._views = ViewUploader(settings, self._link)
        self._enrolments = EnrolmentSender(self._outbox, self._link)
        self._pipeline = Pipeline(settings, self._models.current, self._clock)
        self._answers = Answers(settings, self._link, self._courier, self._budget, self._pipeline)
        self._requests = Requests(settings, self._link, self._memory, self._pipeline)
        self._reporter = Reporter(self._link, settings.runtime_dir)
        self._identity = Identity(self._link, self._memory)
        self.camera = CameraFeed(rig.open_camera, settings.camera, on_frame=self._link.wake)

    def run(self, stop: threading.Event) -> None:
        self._pipeline.warm_up()
        with contextlib.ExitStack() as running:
            running.callback(self._answers.slot.close)
            for worker in self._rig.workers:
                running.enter_context(worker)
            running.enter_context(self._link)
            running.callback(self._shut_down)
            self._started_s = time.monotonic()
            self._check(self._started_s)
            notify_ready()
            wait_s = 0.0
            while not (stop.is_set() or self._requests.restart_wanted):
                incoming = self._link.receive(min(wait_s, _CHECK_INTERVAL_S))
                wait_s = self._step(incoming, time.monotonic())

    def _step(self, incoming: Incoming | None, now_s: float) -> float:
        if incoming is not None:
            self._handle(incoming, now_s)
        if self._pipeline.model is not self._models.current:
            self._pipeline.model = self._models.current
            self._pipeline.chooser.forget()
        self._obstacle = self._find_obstacle(now_s)
        self._pipeline.obstruct(self._obstacle, now_s)
        if frame := self.camera.take():
            self._see(frame, now_s)
        self._report_visits(now_s)
        if now_s - self._checked_s >= _CHECK_INTERVAL_S:
            self._check(now_s)
        return self._courier.advance(now_s, self._budget.allows_backlog)

    def _handle(self, incoming: Incoming, now_s: float) -> None:
        match incoming:
            case Result():
                self._courier.settle(incoming, now_s)
                self._views.hear(incoming, now_s, self._budget.allows_backlog)
                self._hear(incoming, now_s)
                if not incoming.historical:
                    self._refusal = _refusal_in(incoming)
            case Receipt():
                self._enrolments.hear(incoming, now_s)
                self._enrolments.advance(now_s, self._may_send_enrolments())
            case Connection(made=True):
                self._reporter.republish()
            case Message(topic="info"):
                self._identity.hear_info(incoming, now_s)
                self._checked_s = -math.inf  # say so before the other device throws this one off
            case Message():
                self._requests.receive(incoming, now_s, self._obstacle, self._budget.spent)

    def _see(self, frame: Frame, now_s: float) -> None:
        tracker = self._rig.roll_tracker
        roll_deg = tracker.history.roll_at(frame.time_s) if tracker else None
        view = View(frame, self._rig.locator.motion_at(frame.time_s), roll_deg)
        wanted = self._companion.see(view, self._pipeline)
        if self._obstacle in (None, "hub_offline"):
            for question in filter(None, (self._pipeline.see(view), *self._requests.see(view), wanted)):
                self._ask(question, now_s)
        if self._companion.watching:
            self._pipeline.chooser.stay_awake(frame.time_s)
        self.camera.interval_s = self._pipeline.frame_interval_s(frame.time_s)
        if tracker:
            tracker.resting = self._pipeline.chooser.is_resting(frame.time_s)

    def _ask(self, question: Question, now_s: float) -> None:
        self._views.hold(question)
        self._companion.asked(question, time.monotonic())
        if result := self._answers.ask(question, now_s):
            self._hear(result, time.monotonic())

    def _hear(self, result: Result, now_s: float) -> None:
        self._pipeline.hear(result)
        self._requests.hear(result)
        self._companion.hear(result, now_s)

    def _find_obstacle(self, now_s: float) -> str | None:
        if self._memory.values.paused:
            return "paused"
        if self.camera.problem:
            return "camera_fault"
        if self._answers.answerer(now_s):
            return None
        if self._settings.broker is None:
            return "pack_loading" if self._answers.slot.is_opening else "pack_fault"
        return "budget_spent" if self._budget.spent else "hub_offline"

    def _report_visits(self, now_s: float) -> None:
        events = self._pipeline.advance(now_s)
        for event in events:
            self._reporter.event(event)
        state = self._pipeline.state
        self._reporter.state(state)
        self._companion.follow(events, state, self._clock, now_s)

    def _may_send_enrolments(self) -> bool:
        return self._settings.privacy.enrolments and not self._budget.spent

    def _check(self, now_s: float) -> None:
        self._checked_s = now_s
        self._clock.update(self._settings.time_source, self._rig.locator.clock_offset_s)
        if self._clock.trusted:
            self._spool.note_true_clock(self._clock.offset_s)
        self._budget.count(self._link.traffic_bytes, self._clock, now_s)
        self._requests.advance(now_s)
        self._enrolments.advance(now_s, self._may_send_enrolments())
        self._answers.slot.refresh()
        if pack := self._answers.slot.pack:
            self._models.presume(pack.model)
        if self._memory.values.paused:
            self.camera.stop()
        else:
            self.camera.start()
        if self.camera.supervise() and all(worker.alive for worker in self._rig.workers):
            self._watchdog.feed()
        self._reporter.info(self._info())
        is_connecting = self._settings.broker and now_s - self._started_s < _CONNECTING_S
        if is_connecting and not self._link.hub_online:
            return  # or every start would report a fault
        health = self._health(now_s)
        self._reporter.health(health, now_s)
        self._companion.note_health(health)

    def _problems(self, now_s: float) -> dict[str, str]:
        tracker, fault = self._rig.roll_tracker, self._pipeline.chooser.fault
        if fault is None:
            self._usable_s = now_s
        problems = {
            "camera": self.camera.problem,
            "picture": PICTURE_REMEDIES[fault]
            if fault and now_s - self._usable_s > _UNUSABLE_AFTER_S
            else None,
            "gps": self._rig.locator.problem,
            "accelerometer": tracker.problem if tracker else None,
            "storage": self._spool.problem or self._enrolments.problem,
            "hub": (self._answers.hub_problem(now_s) or self._refusal) if self._settings.broker else None,
            "model": self._models.problem,
            "pack": self._answers.slot.problem,
            "identity": self._identity.problem(now_s),
            "budget": "today's data is spent; raise data.daily_mb" if self._budget.spent else None,
        }
        return {part: problem for part, problem in problems.items() if problem}

    def _health(self, now_s: float) -> Health:
        problems, motion = self._problems(now_s), self._rig.locator.motion_at(now_s)
        answerer = self._answers.answerer(now_s)
        fatal = _FATAL_PARTS if answerer == "pack" else _FATAL_PARTS | _FATAL_WITHOUT_A_PACK
        is_fault = problems.keys() & fatal or self._find_obstacle(now_s) == "pack_fault"
        return Health(
            status="fault" if is_fault else "degraded" if problems else "ok",
            problems=problems,
            time=iso_time(self._clock.unix_s(now_s)),
            clock_trusted=self._clock.trusted,
            uptime_s=round(now_s - self._started_s),
            paused=self._memory.values.paused,
            fix=motion.fix if motion else None,
            queries_sent=self._courier.sent_count,
            spooled=len(self._spool),
            dropped=self._spool.dropped,
            bytes_today=self._memory.values.bytes_today,
            answered_by=answerer,
            enrolments_waiting=len(self._outbox.waiting()),
        )

    def _info(self) -> Info:
        settings, tracker = self._settings, self._rig.roll_tracker
        return Info(
            version=self._version,
            profile=settings.profile,
            method=settings.method,
            model=self._models.current.id,
            instance=self._identity.instance,
            sensors={
                "camera": settings.camera.source.partition(":")[0],  # a URL may hold a password
                "gps": None if settings.gps_source == "none" else settings.gps_source,
                "accelerometer": tracker.name if tracker else None,
            },
            pack=settings.pack.path.name if settings.pack.path and self._answers.slot.pack else None,
        )

    def _shut_down(self) -> None:
        notify_stopping()
        now_s = time.monotonic()
        self._courier.close()
        self._pipeline.obstruct("stopped", now_s)
        self._report_visits(now_s)
        self._budget.count(self._link.traffic_bytes, self._clock, now_s)
        self._memory.save()
        self._reporter.close()
        self.camera.stop()


def _refusal_in(result: Result) -> str | None:
    refused = result.reason in REFUSALS
    return f"the hub refuses this device's queries: {result.message}" if refused else None
