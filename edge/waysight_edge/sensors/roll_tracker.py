"""Samples the accelerometer, and remembers the roll long enough to match it to a frame."""

import contextlib
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from waysight_edge.sensors.base import Accelerometer, Locator, Motion, SensorError, Vector, Worker
from waysight_edge.sensors.calibration import Calibration
from waysight_edge.sensors.gravity import QuickRollFilter, RollFilter, SteadyRollFilter, without_manoeuvre
from waysight_edge.settings import Settings

_SAMPLE_S = 0.01
_RETRY_S = 1.0
_FRESH_S = 1.5


class Sample(NamedTuple):
    time_s: float
    gravity: Vector
    roll_deg: float | None


class RollHistory:
    """The profile's filter and its latest results. One thread may add while others read."""

    def __init__(self, settings: Settings) -> None:
        self._on_wheels, self._facing_deg = settings.traits.on_wheels, settings.camera.facing_deg
        self._filter: RollFilter = (
            SteadyRollFilter(self._facing_deg) if self._on_wheels else QuickRollFilter()
        )
        self._samples: deque[Sample] = deque(maxlen=150)

    def add(self, time_s: float, gravity: Vector, motion: Motion | None) -> None:
        if self._samples and time_s < self._samples[-1].time_s:
            return
        calm = without_manoeuvre(gravity, motion, self._facing_deg) if self._on_wheels and motion else gravity
        self._samples.append(Sample(time_s, gravity, self._filter.update(time_s, calm)))

    def roll_at(self, time_s: float) -> float | None:
        nearest = min(self._samples.copy(), key=lambda sample: abs(sample.time_s - time_s), default=None)
        return nearest.roll_deg if nearest and abs(nearest.time_s - time_s) < _FRESH_S else None

    def since(self, time_s: float) -> list[Sample]:
        return [sample for sample in self._samples.copy() if sample.time_s > time_s]


class RollTracker(Worker):
    def __init__(
        self,
        open_accelerometer: Callable[[], Accelerometer],
        load_calibration: Callable[[], Calibration],
        locator: Locator,
        settings: Settings,
    ) -> None:
        super().__init__()
        self.name: str | None = None
        self.problem: str | None = None
        self.history = RollHistory(settings)
        self.resting = False
        """While the picture is still, so is the camera, and a few samples are enough."""
        self._open_accelerometer, self._load_calibration = open_accelerometer, load_calibration
        self._locator, self._settings = locator, settings

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with contextlib.closing(self._open_accelerometer()) as accelerometer:
                    self.name = accelerometer.name
                    self._track(accelerometer)
            except SensorError as error:
                self.problem, self.history = str(error), RollHistory(self._settings)
                self._stopping.wait(_RETRY_S)

    def _await_calibration(self) -> Calibration | None:
        """The chip stays open meanwhile: setting it up again would spoil the readings of `calibrate`."""
        while not self._stopping.is_set():
            try:
                return self._load_calibration()
            except SensorError as error:
                self.problem = str(error)
                self._stopping.wait(_RETRY_S)
        return None

    def _track(self, accelerometer: Accelerometer) -> None:
        calibration = self._await_calibration()
        while calibration and not self._stopping.is_set():
            gravity, now_s = calibration.gravity(accelerometer.read()), time.monotonic()
            self.history.add(now_s, gravity, self._locator.motion_at(now_s))
            self.problem = None
            self._stopping.wait(self._settings.traits.resting_s if self.resting else _SAMPLE_S)
