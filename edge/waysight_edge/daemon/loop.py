"""The daemon's one loop. Sensors and paho have threads of their own, but every decision is made here."""

import contextlib
import math
import threading
import time
from importlib.metadata import version

from waysight.results import Result
from waysight_edge.clock import Clock, iso_time
from waysight_edge.daemon.identity import Identity
from waysight_edge.daemon.memory import DataBudget, Memory
from waysight_edge.daemon.reporter import Reporter
from waysight_edge.daemon.requests import Requests
from waysight_edge.delivery.courier import REFUSALS, Courier
from waysight_edge.delivery.link import Connection, HubLink, Incoming
from waysight_edge.delivery.models import ModelStore
from waysight_edge.delivery.spool import Spool
from waysight_edge.pipeline.chooser import PICTURE_REMEDIES, View
from waysight_edge.pipeline.core import Pipeline
from waysight_edge.sensors.base import Frame
from waysight_edge.sensors.camera_feed import CameraFeed
from waysight_edge.sensors.rig import Rig
from waysight_edge.settings import Settings
from waysight_io.broker import Message
from waysight_io.messages import Health, Info
from waysight_io.service import Watchdog, notify_ready, notify_stopping

_CHECK_INTERVAL_S = 1.0
_RESTING_FRAME_S = 0.5
_UNUSABLE_AFTER_S = 10.0
_FATAL_PARTS = {"camera", "identity", "hub", "model"}


class Daemon:
    def __init__(self, settings: Settings, rig: Rig) -> None:
        self._settings, self._rig = settings, rig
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
        broker = settings.broker
        self._link = HubLink(broker.connection(), broker.topics(), settings.id, self._models, resident=True)
        self._courier = Courier(self._link, self._spool)
        self._pipeline = Pipeline(settings, self._models.current, self._clock)
        self._requests = Requests(settings, self._link, self._memory, self._pipeline)
        self._reporter = Reporter(self._link, settings.runtime_dir)
        self._identity = Identity(self._link.client)
        self.camera = CameraFeed(rig.open_camera, settings.camera, on_frame=self._link.wake)

    def run(self, stop: threading.Event) -> None:
        self._pipeline.warm_up()
        with contextlib.ExitStack() as running:
            for worker in self._rig.workers:
                running.enter_context(worker)
            running.enter_context(self._link)
            running.callback(self._shut_down)
            self._check(time.monotonic())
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
        if (frame := self.camera.take()) and self._obstacle in (None, "hub_offline"):
            self._see(frame, now_s)
        self._report_visits(now_s)
        if now_s - self._checked_s >= _CHECK_INTERVAL_S:
            self._check(now_s)
        return self._courier.advance(now_s, self._budget.allows_backlog)

    def _handle(self, incoming: Incoming, now_s: float) -> None:
        match incoming:
            case Result():
                self._courier.settle(incoming, now_s)
                self._pipeline.hear(incoming)
                self._requests.hear(incoming)
                if not incoming.historical:
                    self._refusal = _refusal_in(incoming)
            case Connection(made=True):
                self._reporter.republish()
            case Message(topic="info"):
                self._identity.hear_info(incoming, now_s)
                self._checked_s = -math.inf  # say so before the other device throws this one off
            case Message():
                self._requests.receive(incoming, now_s, self._obstacle)

    def _see(self, frame: Frame, now_s: float) -> None:
        tracker = self._rig.roll_tracker
        roll_deg = tracker.roll_at(frame.time_s) if tracker else None
        view = View(frame, self._rig.locator.motion_at(frame.time_s), roll_deg)
        for question in (self._pipeline.see(view), *self._requests.see(view)):
            if question:
                self._courier.submit(question, now_s)
        resting = self._pipeline.chooser.is_resting(frame.time_s)
        self.camera.interval_s = max(1 / self._settings.camera.fps, _RESTING_FRAME_S * resting)
        if tracker:
            tracker.resting = resting

    def _find_obstacle(self, now_s: float) -> str | None:
        if self._memory.values.paused:
            return "paused"
        if self.camera.problem:
            return "camera_fault"
        if self._budget.spent:
            return "budget_spent"
        return "hub_offline" if self._hub_problem(now_s) else None

    def _hub_problem(self, now_s: float) -> str | None:
        if not self._link.hub_online:
            return self._link.client.problem or "no hub is online; start `waysight-hub serve`"
        if self._courier.hub_is_silent(now_s):
            return "the hub answers no queries; see its log, and check that id matches broker.username"
        return None

    def _report_visits(self, now_s: float) -> None:
        for event in self._pipeline.advance(now_s):
            self._reporter.event(event)
        self._reporter.state(self._pipeline.state)

    def _check(self, now_s: float) -> None:
        self._checked_s = now_s
        self._clock.update(self._settings.time_source, self._rig.locator.clock_offset_s)
        if self._clock.trusted:
            self._spool.note_true_clock(self._clock.offset_s)
        self._budget.count(self._link.traffic_bytes, self._clock, now_s)
        self._requests.advance(now_s)
        if self._memory.values.paused:
            self.camera.stop()
        else:
            self.camera.start()
        if self.camera.supervise() and all(worker.alive for worker in self._rig.workers):
            self._watchdog.feed()
        self._reporter.info(self._info())
        self._reporter.health(self._health(now_s), now_s)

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
            "storage": self._spool.problem,
            "hub": self._hub_problem(now_s) or self._refusal,
            "model": self._models.problem,
            "identity": self._identity.problem(now_s),
            "budget": "today's data is spent; raise data.daily_mb" if self._budget.spent else None,
        }
        return {part: problem for part, problem in problems.items() if problem}

    def _health(self, now_s: float) -> Health:
        problems, motion = self._problems(now_s), self._rig.locator.motion_at(now_s)
        return Health(
            status="fault" if problems.keys() & _FATAL_PARTS else "degraded" if problems else "ok",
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
