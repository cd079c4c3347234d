"""How the accelerometer sits relative to the camera."""

import math
import time
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from waysight_edge.sensors.base import Accelerometer, SensorError, Vector
from waysight_edge.storage import write_atomically

_FILE_NAME = "calibration.json"
_STILL_G = 0.06
_TIP_RANGE_DEG = (25, 155)


class Calibration(msgspec.Struct, frozen=True):
    camera_from_chip: tuple[Vector, Vector, Vector]
    """The picture's right, down and forward, each along the chip's axes."""
    version: Literal[1] = 1

    @classmethod
    def from_poses(cls, level: Vector, tipped_down: Vector) -> "Calibration":
        """From readings with the camera level and upright, then tipped towards the floor."""
        down, tipped = (-np.array(reading) / math.hypot(*reading) for reading in (level, tipped_down))
        tip_deg = math.degrees(math.acos(np.clip(down @ tipped, -1, 1)))
        if not _TIP_RANGE_DEG[0] < tip_deg < _TIP_RANGE_DEG[1]:
            raise SensorError(f"the camera was tipped by {tip_deg:.0f}°; tip it by 45° to 90° and try again")
        forward = tipped - (tipped @ down) * down
        forward /= np.linalg.norm(forward)
        axes = np.array([np.cross(down, forward), down, forward])
        return msgspec.convert({"camera_from_chip": axes.tolist()}, cls)

    @classmethod
    def load(cls, state_dir: Path) -> "Calibration":
        try:
            return msgspec.json.decode((state_dir / _FILE_NAME).read_bytes(), type=cls)
        except FileNotFoundError:
            problem = "the accelerometer is not calibrated"
        except (OSError, ValueError, msgspec.DecodeError) as error:
            problem = f"{state_dir / _FILE_NAME} is unusable ({error})"
        raise SensorError(f"{problem}; run `sudo waysight-edge calibrate`")

    def save(self, state_dir: Path) -> None:
        write_atomically(state_dir / _FILE_NAME, msgspec.json.encode(self))

    def gravity(self, reading: Vector) -> Vector:
        x, y, z = reading
        right, down, forward = (-(a * x + b * y + c * z) for a, b, c in self.camera_from_chip)
        return right, down, forward


ALIGNED = Calibration(((1, 0, 0), (0, 1, 0), (0, 0, 1)))


def read_at_rest(accelerometer: Accelerometer, duration_s: float = 1.0) -> Vector:
    """The mean reading, checked to be steady and 1 g."""
    samples = []
    for _ in range(round(duration_s / 0.02)):
        samples.append(accelerometer.read())
        time.sleep(0.02)
    if np.std(samples, axis=0).max() > _STILL_G:
        raise SensorError("the accelerometer is moving; hold it still, with the engine off, and try again")
    x, y, z = np.mean(samples, axis=0).tolist()
    if not 0.75 < (size_g := math.hypot(x, y, z)) < 1.25:
        raise SensorError(f"{accelerometer.name} reads {size_g:.2f} g at rest, not 1 g; replace the board")
    return x, y, z
