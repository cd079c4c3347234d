"""The sensors' twins, on a drive down the generated street."""

import math
import random
import threading
import time

from waysight_edge.sensors.base import Frame, Locator, Motion, Vector, sleep_until
from waysight_edge.settings import SimulationSection
from waysight_io.street import Drive, Street


class Simulation:
    """The drive goes by Unix time, so that another process can tell what each query should have seen."""

    def __init__(self, settings: SimulationSection) -> None:
        street = Street(settings.shops)
        self.drive = Drive(
            street, settings.speed_mps, start_m=0 if settings.speed_mps else street.shops[0].along_m
        )
        self.offset_s = time.time() - time.monotonic()
        self.hangs_at_s = time.monotonic() + (settings.hang_after_s or math.inf)


class SimulatedCamera:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation

    def read(self, not_before_s: float) -> Frame:
        sleep_until(not_before_s)
        now_s, simulation = time.monotonic(), self._simulation
        if now_s > simulation.hangs_at_s:
            threading.Event().wait()
        return Frame(simulation.drive.frame(now_s + simulation.offset_s), now_s)

    def close(self) -> None:
        pass


class SimulatedLocator(Locator):
    def __init__(self, simulation: Simulation) -> None:
        self._drive = simulation.drive
        self._offset_s = self.clock_offset_s = simulation.offset_s

    def motion_at(self, time_s: float) -> Motion:
        drive = self._drive
        course_deg = drive.course_deg if drive.speed_mps else None
        return Motion(drive.fix(time_s + self._offset_s), drive.speed_mps, course_deg)


class SimulatedAccelerometer:
    name = "simulated"

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation

    def read(self) -> Vector:
        simulation = self._simulation
        roll = math.radians(simulation.drive.roll_deg(time.monotonic() + simulation.offset_s))
        return random.gauss(-math.sin(roll), 0.03), random.gauss(-math.cos(roll), 0.03), random.gauss(0, 0.03)

    def close(self) -> None:
        pass
