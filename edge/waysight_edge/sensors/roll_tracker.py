"""Samples the accelerometer, and remembers the roll long enough to match it to a frame."""

import contextlib
import time
from collections import deque
from collections.abc import Callable

from waysight_edge.sensors.base import Accelerometer, Locator, SensorError, Worker
from waysight_edge.sensors.calibration import Calibration
from waysight_edge.sensors.gravity import QuickRollFilter, RollFilter, SteadyRollFilter, without_manoeuvre
from waysight_edge.settings import Settings

_SAMPLE_S = 0.01
_RESTING_SAMPLE_S = 0.5
_RETRY_S = 1.0
_FRESH_S = 1.0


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
        self.resting = False
        """While the picture is still, so is the camera, and a few samples are enough."""
        self._open_accelerometer, self._load_calibration = open_accelerometer, load_calibration
        self._locator, self._settings = locator, settings
        self._history: deque[tuple[float, float | None]] = deque(maxlen=150)

    def roll_at(self, time_s: float) -> float | None:
        history = self._history.copy()
        if not history:
            return None
        sampled_s, roll_deg = min(history, key=lambda entry: abs(entry[0] - time_s))
        return roll_deg if abs(sampled_s - time_s) < _FRESH_S else None

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with contextlib.closing(self._open_accelerometer()) as accelerometer:
                    self.name = accelerometer.name
                    self._track(accelerometer, self._load_calibration())
            except SensorError as error:
                self.problem = str(error)
                self._history.clear()
                self._stopping.wait(_RETRY_S)

    def _track(self, accelerometer: Accelerometer, calibration: Calibration) -> None:
        on_wheels, facing_deg = self._settings.traits.on_wheels, self._settings.camera.facing_deg
        roll_filter: RollFilter = SteadyRollFilter(facing_deg) if on_wheels else QuickRollFilter()
        while not self._stopping.is_set():
            gravity, now_s = calibration.gravity(accelerometer.read()), time.monotonic()
            if on_wheels and (motion := self._locator.motion_at(now_s)):
                gravity = without_manoeuvre(gravity, motion, facing_deg)
            self._history.append((now_s, roll_filter.update(now_s, gravity)))
            self.problem = None
            time.sleep(_RESTING_SAMPLE_S if self.resting else _SAMPLE_S)
