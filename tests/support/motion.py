"""The recorded minute of a car's accelerometer, run through the vehicle's roll filter."""

import numpy as np

from waysight.geo import Fix
from waysight_edge.sensors.base import Motion
from waysight_edge.sensors.gravity import STANDARD_GRAVITY_MPS2, SteadyRollFilter, without_manoeuvre

TILTS = {
    "none": lambda time_s: 0 * time_s,
    "ramp from -10 to 10 degrees": lambda time_s: time_s / 3 - 10,
    "10 degree sine, 120 s": lambda time_s: 10 * np.sin(2 * np.pi * time_s / 120),
    "10 degree cosine, 120 s": lambda time_s: 10 * np.cos(2 * np.pi * time_s / 120),
    "10 degree sine, 60 s": lambda time_s: 10 * np.sin(2 * np.pi * time_s / 60),
    "10 degree sine, 30 s": lambda time_s: 10 * np.sin(2 * np.pi * time_s / 30),
}


def roll_errors_deg(path, tilt, *, sideways=False, with_gps=False):
    """The 95th percentiles of the raw and of the filtered error."""
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    time_s, speed_mps = rows[:, 0], rows[:, 4]

    def in_picture(forward, right, down):
        """As complex numbers whose angle is the roll."""
        return (down + 1j * (-forward if sideways else right)) * np.exp(1j * np.radians(tilt(time_s)))

    sensed, truth = in_picture(*(-rows[:, 1:4].T / STANDARD_GRAVITY_MPS2)), in_picture(*rows[:, 5:8].T)
    # A receiver reports once a second, on the second that has just passed.
    gained_mps = np.interp(time_s // 1, time_s, speed_mps) - np.interp(time_s // 1 - 1, time_s, speed_mps)
    roll_filter, rolls = SteadyRollFilter(90 * sideways), []
    for now_s, sample, forward_mps2 in zip(time_s, sensed, gained_mps * with_gps, strict=True):
        motion = Motion(Fix(0, 0), forward_mps2=forward_mps2)
        gravity = without_manoeuvre((sample.imag, sample.real, 0), motion, 90 * sideways)
        rolls.append(roll_filter.update(now_s, gravity))
    estimates = np.array([np.angle(sensed, deg=True), rolls], float)
    return np.percentile(abs(estimates - np.angle(truth, deg=True)), 95, axis=1)
