"""A vehicle going down the street with its camera facing the shops."""

import functools
import math
import random
from dataclasses import dataclass

import cv2
import numpy as np

from waysight.geo import Fix
from waysight_io.street.facade import Grey
from waysight_io.street.layout import FRAME_SIZE, Street

_GPS_SIGMA_M = 6.0
_NOISE_ROWS = 1000


@dataclass(frozen=True)
class Drive:
    """Everything is a function of time, so two processes agree on where the vehicle is."""

    street: Street
    speed_mps: float = 6.0
    start_m: float = 0.0
    course_deg = 90.0

    def along_m(self, time_s: float) -> float:
        return self.start_m + self.speed_mps * time_s

    def roll_deg(self, time_s: float) -> float:
        return 3 + 2 * self._sway(time_s, 400)

    def fix(self, time_s: float) -> Fix:
        chance = random.Random(math.floor(time_s))
        truth = self.street.position_at(self.along_m(time_s))
        seen = truth.moved(chance.gauss(0, _GPS_SIGMA_M), chance.gauss(0, _GPS_SIGMA_M))
        return Fix(seen.lat, seen.lon, accuracy_m=2.45 * _GPS_SIGMA_M)

    def frame(self, time_s: float) -> Grey:
        clean = self.street.view(
            self.along_m(time_s),
            distance_m=9 + 1.5 * self._sway(time_s, 61),
            yaw_deg=12 * self._sway(time_s, 37),
            roll_deg=self.roll_deg(time_s),
        )
        chance = random.Random(time_s)
        smear_px = chance.choice([1, 1, 2, 3, 6]) if self.speed_mps else 1
        light = 0.85 + 0.3 * self._sway(time_s, 83)
        lit = cv2.convertScaleAbs(cv2.blur(clean, (smear_px, 1)), alpha=light)
        return with_sensor_noise(np.asarray(lit, np.uint8), chance)

    def _sway(self, time_s: float, wavelength_m: float) -> float:
        return math.sin(2 * math.pi * self.along_m(time_s) / wavelength_m)


def with_sensor_noise(frame: Grey, chance: random.Random) -> Grey:
    """No real camera gives the same frame twice."""
    first_row = chance.randrange(_NOISE_ROWS)
    return np.asarray(cv2.add(frame, _noise()[first_row : first_row + FRAME_SIZE[1]]), np.uint8)


@functools.cache
def _noise() -> Grey:
    width, height = FRAME_SIZE
    return np.random.default_rng(0).integers(0, 7, (height + _NOISE_ROWS, width), np.uint8)
