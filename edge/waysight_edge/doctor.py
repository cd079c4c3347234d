"""`waysight-edge doctor`: tries each part in turn, and names the remedy for any that fails."""

import contextlib
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import waysight
from waysight.errors import WaysightError
from waysight.frames import frame_fault
from waysight.query import Capture
from waysight.results import Reason
from waysight_edge.clock import Clock, iso_time
from waysight_edge.delivery.asking import ask
from waysight_edge.delivery.link import HubLink
from waysight_edge.delivery.local import REMEDY, open_pack
from waysight_edge.delivery.models import ModelStore
from waysight_edge.pipeline.chooser import PICTURE_REMEDIES
from waysight_edge.sensors.base import SensorError, Worker
from waysight_edge.sensors.calibration import read_at_rest
from waysight_edge.sensors.gravity import roll_of
from waysight_edge.sensors.rig import Rig
from waysight_edge.settings import Settings
from waysight_edge.storage import read_json
from waysight_io.messages import Health

_FRESH_HEALTH_S = 120
_NOT_USED = "not used, by the settings"


class Finding(NamedTuple):
    part: str
    ok: bool
    detail: str


class Doctor:
    """A camera and a login each have one user at a time, so a running service is asked about those."""

    def __init__(self, settings: Settings, timeout_s: float, service_dir: Path | None) -> None:
        self._service = _recent_health(service_dir) if service_dir else None
        self._service_has_hub = (
            self._service is not None and not {"hub", "model"} & self._service.problems.keys()
        )
        self._settings, self._timeout_s, self._rig = settings, timeout_s, Rig(settings)
        self._models = ModelStore(settings.method)
        self._link = HubLink(settings.broker, settings.id, self._models) if settings.broker else None

    def examine(self) -> Iterator[Finding]:
        checks: dict[str, Callable[[], str]] = {
            "camera": self._camera,
            "gps": self._gps,
            "accelerometer": self._accelerometer,
            "clock": self._clock,
            "storage": self._storage,
            "pack": self._pack,
            "broker": self._broker,
            "hub": self._hub,
        }
        with self._link if self._link and not self._service_has_hub else contextlib.nullcontext():
            for part, check in checks.items():
                try:
                    yield Finding(part, True, check())
                except WaysightError as error:
                    yield Finding(part, False, str(error))

    def _camera(self) -> str:
        try:
            with contextlib.closing(self._rig.open_camera()) as camera:
                grey = camera.read(time.monotonic()).grey
        except SensorError:
            if (health := self._service) is None or health.paused:
                raise
            if problem := health.problems.get("camera") or health.problems.get("picture"):
                raise SensorError(problem) from None
            return "in use by the service, which finds no fault with it"
        if fault := frame_fault(grey):
            raise SensorError(PICTURE_REMEDIES[fault])
        return f"{grey.shape[1]}×{grey.shape[0]}, sharp and well exposed"

    def _gps(self) -> str:
        if self._settings.gps_source == "none":
            return _NOT_USED
        locator, deadline_s = self._rig.locator, time.monotonic() + self._timeout_s
        with locator if isinstance(locator, Worker) else contextlib.nullcontext():
            while not (motion := locator.motion_at(time.monotonic())):
                if time.monotonic() > deadline_s:
                    raise SensorError(f'{locator.problem}, or set gps.source = "none"')
                time.sleep(0.1)
        return f"{motion.fix.lat:.5f}, {motion.fix.lon:.5f}"

    def _accelerometer(self) -> str:
        if self._settings.accelerometer_source == "none":
            return _NOT_USED
        with contextlib.closing(self._rig.open_accelerometer()) as accelerometer:
            reading = read_at_rest(accelerometer)
        roll_deg = roll_of(*self._rig.load_calibration().gravity(reading)[:2])
        pose = "looking straight up or down" if roll_deg is None else f"rolled {roll_deg:.1f}°"
        return f"{accelerometer.name}; the camera is {pose}"

    def _clock(self) -> str:
        clock = Clock()
        clock.update(self._settings.time_source, self._rig.locator.clock_offset_s)
        now = iso_time(clock.unix_s(time.monotonic()))
        if not clock.trusted:
            raise WaysightError(
                f"it reads {now}, but neither NTP nor GPS confirms that; run `timedatectl set-ntp true`, "
                'or set time_source = "system" if a real-time clock is fitted'
            )
        return now

    def _storage(self) -> str:
        folder = self._settings.state_dir
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
                probe.write(b"probe")
        except OSError as error:
            raise WaysightError(
                f"cannot write in {folder} ({error.strerror}); free some space, or set storage.state_dir"
            ) from error
        free_mb = shutil.disk_usage(folder).free / 1e6
        if free_mb < self._settings.data.spool_mb:
            raise WaysightError(
                f"only {free_mb:.0f} MB are free in {folder}; free more, or lower data.spool_mb"
            )
        return f"{free_mb:.0f} MB free in {folder}"

    def _pack(self) -> str:
        if (path := self._settings.pack.path) is None:
            return _NOT_USED
        with open_pack(path, self._settings.method) as pack:
            try:
                pack.verify()
            except WaysightError as error:
                raise WaysightError(f"{error}; {REMEDY}") from error
            when = "always" if self._settings.pack.use == "always" else "when the hub is out of reach"
            return f"{path.name} holds {pack.place_count} places, and answers {when}"

    def _broker(self) -> str:
        if self._link is None:
            return _NOT_USED
        if self._service_has_hub:
            return "the service is connected"
        try:
            self._link.client.wait_connected(self._timeout_s)
        except WaysightError as error:
            remedies = {
                "login": "check broker.username and broker.password against `waysight-hub device add`",
                "not yet valid": "this device's clock is behind: set it",
                "certificate": "check broker.ca, and that broker.url has the name in the certificate",
            }
            usual = "check broker.url, the network, and that mosquitto is running"
            remedy = next((remedy for sign, remedy in remedies.items() if sign in str(error)), usual)
            raise WaysightError(f"{error}; {remedy}") from error
        return self._link.client.settings.url

    def _hub(self) -> str:
        if self._link is None:
            return _NOT_USED
        if self._service and (problem := self._service.problems.get("identity")):
            raise WaysightError(problem)
        if self._service_has_hub:
            return "online, and the service finds no fault with it"
        if not self._link.client.connected:
            raise WaysightError("out of reach; mend the broker first")
        self._link.wait_for_hub(self._timeout_s)
        blank = np.full((480, 640), 128, np.uint8)
        payload = waysight.encode(
            blank, Capture(rehearsal=True), model=self._models.current, method=self._settings.method
        )
        result = ask(self._link, payload, self._timeout_s)
        if result.reason is not Reason.BLANK_FRAME:
            raise WaysightError(f"it refused a query ({result.message}); run the same version on both")
        return f"answers, with model {self._models.current.id}"


def _recent_health(folder: Path) -> Health | None:
    path = folder / "health.json"
    is_recent = path.exists() and time.time() - path.stat().st_mtime < _FRESH_HEALTH_S
    return read_json(path, Health) if is_recent else None
