"""Chooses the drivers that a device's settings ask for."""

from functools import cached_property

from waysight_edge.sensors.accelerometer import I2cAccelerometer
from waysight_edge.sensors.base import Accelerometer, Camera, Locator, Worker
from waysight_edge.sensors.calibration import ALIGNED, Calibration
from waysight_edge.sensors.gps import FixedLocator, GpsdLocator
from waysight_edge.sensors.opencv_camera import OpenCvCamera
from waysight_edge.sensors.picamera import PiCamera
from waysight_edge.sensors.roll_tracker import RollTracker
from waysight_edge.sensors.simulated import (
    SimulatedAccelerometer,
    SimulatedCamera,
    SimulatedLocator,
    Simulation,
)
from waysight_edge.settings import Settings


class Rig:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._simulation = Simulation(settings.simulation)

    def open_camera(self) -> Camera:
        camera = self._settings.camera
        if camera.source == "simulated":
            return SimulatedCamera(self._simulation)
        return (
            PiCamera(camera, self._settings.traits) if camera.source == "picamera" else OpenCvCamera(camera)
        )

    def open_accelerometer(self) -> Accelerometer:
        if self._settings.accelerometer_source == "simulated":
            return SimulatedAccelerometer(self._simulation)
        return I2cAccelerometer(self._settings.accelerometer)

    def load_calibration(self) -> Calibration:
        if self._settings.accelerometer_source == "simulated":
            return ALIGNED
        return Calibration.load(self._settings.state_dir)

    @cached_property
    def locator(self) -> Locator:
        match self._settings.gps_source:
            case "gpsd":
                return GpsdLocator(self._settings.gps)
            case "fixed":
                return FixedLocator(self._settings.gps.fixed_position())
            case "simulated":
                return SimulatedLocator(self._simulation)
        return Locator()

    @cached_property
    def roll_tracker(self) -> RollTracker | None:
        if self._settings.accelerometer_source == "none":
            return None
        return RollTracker(self.open_accelerometer, self.load_calibration, self.locator, self._settings)

    @property
    def workers(self) -> list[Worker]:
        """The threads that must run for position and roll to be known."""
        return [part for part in (self.locator, self.roll_tracker) if isinstance(part, Worker)]
