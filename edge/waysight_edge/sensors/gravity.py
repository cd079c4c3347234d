"""From noisy accelerometer samples to the camera's roll.

Vectors are gravity in g, in the frame of the upright picture: x right, y down, z forward.
"""

import math
from typing import Protocol

import numpy as np

from waysight_edge.sensors.base import Motion, Vector

STANDARD_GRAVITY_MPS2 = 9.80665
_LEAST_IN_PLANE_G = 0.25
"""A camera that looks straight up or down has no roll."""


class RollFilter(Protocol):
    def update(self, time_s: float, gravity: Vector) -> float | None:
        """Take a sample; return the roll in degrees."""


def roll_of(x: float, y: float) -> float | None:
    return math.degrees(math.atan2(x, y)) if math.hypot(x, y) > _LEAST_IN_PLANE_G else None


def without_manoeuvre(gravity: Vector, motion: Motion, facing_deg: float) -> Vector:
    """Take out the braking and cornering that the GPS saw, as far as they lie across the picture."""
    facing = math.radians(facing_deg)
    across_mps2 = motion.rightward_mps2 * math.cos(facing) - motion.forward_mps2 * math.sin(facing)
    return gravity[0] + across_mps2 / STANDARD_GRAVITY_MPS2, gravity[1], gravity[2]


class QuickRollFilter:
    """For a hand, whose turns are real and sudden: a low-pass that only takes out tremor."""

    _TIME_CONSTANT_S = 0.11

    def __init__(self) -> None:
        self._time_s = -math.inf
        self._x = self._y = 0.0

    def update(self, time_s: float, gravity: Vector) -> float | None:
        gain = 1 - math.exp((self._time_s - time_s) / self._TIME_CONSTANT_S)
        self._time_s = time_s
        self._x += gain * (gravity[0] - self._x)
        self._y += gain * (gravity[1] - self._y)
        return roll_of(self._x, self._y)


class SteadyRollFilter:
    """For a vehicle, whose tilt changes slowly and whose sudden changes are manoeuvres.

    A Kalman filter over roll, its rate and its acceleration, so that a steady tilt causes no lag. It
    is stiff while its errors average out, and loosens when they keep one sign.
    """

    _BLOCK_S = 0.09
    _SAMPLE_VARIANCE_DEG2 = 12.0
    _LOOSE_JERK_DEG2_S5 = 1.4e-3
    _LOOSE_AT_DEG = 0.22
    _DRIFT_MEMORY_S = 4.7
    _SURPRISE_MEMORY_S = 0.3
    _MANOEUVRE_DEG = 4.4
    _LONGEST_MANOEUVRE_S = 8.0
    _HILLS_DEG2_S = 0.3

    def __init__(self, facing_deg: float = 0.0) -> None:
        # A camera that faces sideways is rolled by hills, which change much faster than camber.
        self._wander_deg2_s = self._HILLS_DEG2_S * math.sin(math.radians(facing_deg)) ** 2
        self._block: list[Vector] = []
        self._time_s = self._agreed_s = -math.inf
        self._has_roll = False
        self._restart(0.0)

    def _restart(self, roll_deg: float) -> None:
        self._state = np.array([roll_deg, 0.0, 0.0])
        self._covariance = np.diag([100.0, 100.0, 0.0])
        self._drift_deg = self._surprise_deg = 0.0

    def update(self, time_s: float, gravity: Vector) -> float | None:
        self._block.append(gravity)
        if (elapsed_s := time_s - self._time_s) >= self._BLOCK_S:
            # Vibration cancels among vectors; among angles it would not.
            count = len(self._block)
            measured_deg = roll_of(*(sum(sample[axis] for sample in self._block) / count for axis in (0, 1)))
            self._block.clear()
            self._time_s = time_s
            self._has_roll = measured_deg is not None
            if measured_deg is not None and time_s - self._agreed_s > self._LONGEST_MANOEUVRE_S:
                self._restart(measured_deg)
                self._agreed_s = time_s
            elif measured_deg is not None:
                self._step(elapsed_s, measured_deg, self._SAMPLE_VARIANCE_DEG2 / count)
        return float(self._state[0]) if self._has_roll else None

    def _step(self, elapsed_s: float, measured_deg: float, variance: float) -> None:
        error_deg = math.remainder(measured_deg - self._state[0] - elapsed_s * self._state[1], 360)
        self._surprise_deg += min(1.0, elapsed_s / self._SURPRISE_MEMORY_S) * (error_deg - self._surprise_deg)
        if abs(self._surprise_deg) > self._MANOEUVRE_DEG + 2 * math.sqrt(self._covariance[0, 0]):
            return  # hold the roll: running on at its last rate could go anywhere
        self._agreed_s = self._time_s
        transition = np.array([[1, elapsed_s, 0], [0, 1, elapsed_s], [0, 0, 1]])
        covariance = transition @ self._covariance @ transition.T
        looseness = min(1.0, abs(self._drift_deg) / self._LOOSE_AT_DEG) ** 8
        covariance[2, 2] += self._LOOSE_JERK_DEG2_S5 * looseness * elapsed_s
        covariance[0, 0] += self._wander_deg2_s * elapsed_s
        gain = covariance[0] / (covariance[0, 0] + variance)
        self._state = transition @ self._state + gain * error_deg
        self._covariance = covariance - np.outer(gain, covariance[0])
        self._drift_deg += min(1.0, elapsed_s / self._DRIFT_MEMORY_S) * (error_deg - self._drift_deg)
