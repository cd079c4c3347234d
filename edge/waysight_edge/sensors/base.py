"""What the sensors have in common. Every `time_s` here is `time.monotonic()`."""

import threading
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from waysight.errors import WaysightError
from waysight.geo import Fix

Grey = NDArray[np.uint8]
Vector = tuple[float, float, float]
WALKING_MPS = 1.0
"""Below this speed a receiver's course is noise."""


class SensorError(WaysightError):
    """What is wrong with a sensor, and the remedy."""


@dataclass(frozen=True)
class Frame:
    grey: Grey
    time_s: float


@dataclass(frozen=True)
class Motion:
    fix: Fix
    speed_mps: float = 0.0
    course_deg: float | None = None
    forward_mps2: float = 0.0
    rightward_mps2: float = 0.0


class Camera(Protocol):
    """Constructing one opens it. Failures are `SensorError`."""

    def read(self, not_before_s: float) -> Frame:
        """Wait for a frame that is no older than this."""

    def close(self) -> None: ...


class Accelerometer(Protocol):
    """Constructing one opens it. Failures are `SensorError`."""

    name: str

    def read(self) -> Vector:
        """Acceleration in g along the chip's axes: at rest it points up."""

    def close(self) -> None: ...


class Locator:
    """Knows where the device is. This one, for a device with no GPS, never does."""

    problem: str | None = None
    clock_offset_s: float | None = None
    """Satellite time less monotonic time."""
    heard_s: float | None = None
    """When the last fix came. None for a position that never ages."""

    def motion_at(self, time_s: float) -> Motion | None:
        return None


class Worker(ABC):
    """A thread that runs inside a `with` block."""

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(timeout=2)

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @abstractmethod
    def _run(self) -> None: ...


def sleep_until(time_s: float) -> None:
    if (remaining_s := time_s - time.monotonic()) > 0:
        time.sleep(remaining_s)
