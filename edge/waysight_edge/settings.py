"""A device's settings. `docs/edge-settings.md` describes each; None means "as the profile has it"."""

import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from waysight.errors import WaysightError
from waysight.geo import Fix
from waysight.query import DEFAULT_BUDGET_BYTES, MAX_PAYLOAD_BYTES, Method, Steering
from waysight_edge.profiles import PROFILES, Profile, ProfileName
from waysight_io.broker import BrokerSettings
from waysight_io.topics import DEFAULT_PREFIX, Topics, check_name

MIN_BUDGET_BYTES = 200

Seconds = Annotated[float, Meta(ge=0.01, le=86_400)]
Degrees = Annotated[float, Meta(ge=-360, le=360)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Rectangle = tuple[Fraction, Fraction, Fraction, Fraction]
"""Left, top, right and bottom, as fractions of the upright picture."""
Pixels = Annotated[int, Meta(ge=64, le=4096)]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class BrokerSection(Section, frozen=True):
    url: str
    username: str | None = None
    password: str | None = None
    ca: str | None = None
    prefix: str = DEFAULT_PREFIX

    def __post_init__(self) -> None:
        self.connection()
        self.topics()

    def __repr__(self) -> str:
        return repr(self.connection())

    def connection(self) -> BrokerSettings:
        return BrokerSettings.from_url(self.url, username=self.username, password=self.password, ca=self.ca)

    def topics(self) -> Topics:
        return Topics(self.prefix)


class CameraSection(Section, frozen=True):
    source: str = "picamera"
    number: Annotated[int, Meta(ge=0, le=7)] = 0
    size: tuple[Pixels, Pixels] = (640, 480)
    fps: Annotated[float, Meta(ge=1, le=1000)] = 10
    rotation: Literal[0, 90, 180, 270] = 0
    roll_deg: Degrees = 0
    facing_deg: Degrees = 0
    shutter_us: Annotated[int, Meta(ge=0, le=1_000_000)] | None = None
    focus_m: Annotated[float, Meta(ge=0)] | None = None
    ignore: tuple[Rectangle, ...] = ()
    timeout_s: Seconds = 5
    frozen_after_s: Seconds = 20

    def __post_init__(self) -> None:
        if self.source not in ("picamera", "simulated") and not self.source.startswith(
            ("/", "rtsp://", "rtsps://", "http://", "https://")
        ):
            raise WaysightError(
                'source must be "picamera", "simulated", a device such as "/dev/video0", or an rtsp:// URL'
            )
        if any(left >= right or top >= bottom for left, top, right, bottom in self.ignore):
            raise WaysightError("each rectangle of ignore must be [left, top, right, bottom], in that order")


class GpsSection(Section, frozen=True):
    source: Literal["gpsd", "fixed", "simulated", "none"] | None = None
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65_535)] = 2947
    expire_after_s: Seconds = 5
    lat: float | None = None
    lon: float | None = None

    def __post_init__(self) -> None:
        if self.source == "fixed" or self.lat is not None or self.lon is not None:
            if self.source not in (None, "fixed"):
                raise WaysightError('lat and lon give a fixed position: remove them, or set source = "fixed"')
            self.fixed_position()

    def fixed_position(self) -> Fix:
        if self.lat is None or self.lon is None:
            raise WaysightError("a fixed position needs both lat and lon")
        return Fix(self.lat, self.lon, accuracy_m=10)


class AccelerometerSection(Section, frozen=True):
    source: Literal["i2c", "simulated", "none"] | None = None
    bus: Annotated[int, Meta(ge=0, le=255)] = 1
    address: Annotated[int, Meta(ge=0x08, le=0x77)] | None = None


class FramesSection(Section, frozen=True):
    min_interval_s: Seconds = 0.25
    min_distance_m: Annotated[float, Meta(ge=0, le=100_000)] = 1
    standing_interval_s: Seconds = 3
    refresh_s: Seconds | None = None
    absorb_after_s: Seconds = 60


class VisitsSection(Section, frozen=True):
    enter_matches: Annotated[int, Meta(ge=1, le=10)] = 2
    leave_after_s: Seconds | None = None


class DataSection(Section, frozen=True):
    daily_mb: Annotated[float, Meta(gt=0)] = 250
    spool_mb: Annotated[float, Meta(ge=0, le=10_000)] = 100
    backlog_per_s: Annotated[float, Meta(ge=0.1, le=10_000)] = 50


class PrivacySection(Section, frozen=True):
    snapshots: bool = False
    views_per_hour: Annotated[int, Meta(ge=0, le=3600)] = 30
    enrolments: bool = True


class PackSection(Section, frozen=True):
    file: str | None = None
    use: Literal["offline", "always"] = "offline"

    def __post_init__(self) -> None:
        if self.use == "always" and not self.file:
            raise WaysightError('use = "always" needs a file, which `waysight-hub pack` makes')
        if self.file and ("\0" in self.file or not self.file.startswith("/")):
            raise WaysightError('file must be a whole path, such as "/var/lib/waysight-edge/city.pack"')

    @property
    def path(self) -> Path | None:
        return Path(self.file) if self.file else None


class StorageSection(Section, frozen=True):
    state_dir: str | None = None
    runtime_dir: str | None = None


class SimulationSection(Section, frozen=True):
    shops: Annotated[int, Meta(ge=1, le=240)] = 12
    speed_mps: Annotated[float, Meta(ge=0, le=1000)] = 6
    hang_after_s: Seconds | None = None


class Settings(Section, frozen=True, kw_only=True):
    id: str
    broker: BrokerSection | None = None
    profile: ProfileName = ProfileName.VEHICLE
    method: Method = Method.DEFAULT
    steering: Steering | None = None
    budget_bytes: Annotated[int, Meta(ge=MIN_BUDGET_BYTES, le=MAX_PAYLOAD_BYTES)] = DEFAULT_BUDGET_BYTES
    time_source: Literal["auto", "gps", "system"] = "auto"
    camera: CameraSection = field(default_factory=CameraSection)
    gps: GpsSection = field(default_factory=GpsSection)
    accelerometer: AccelerometerSection = field(default_factory=AccelerometerSection)
    frames: FramesSection = field(default_factory=FramesSection)
    visits: VisitsSection = field(default_factory=VisitsSection)
    data: DataSection = field(default_factory=DataSection)
    privacy: PrivacySection = field(default_factory=PrivacySection)
    pack: PackSection = field(default_factory=PackSection)
    storage: StorageSection = field(default_factory=StorageSection)
    simulation: SimulationSection = field(default_factory=SimulationSection)

    def __post_init__(self) -> None:
        check_name(self.id, "id")
        if self.broker is None and self.pack.use != "always":
            raise WaysightError(
                'broker: missing; add a [broker] with its url, or a [pack] with its file and use = "always"'
            )

    @property
    def traits(self) -> Profile:
        return PROFILES[self.profile]

    @property
    def gps_source(self) -> str:
        if self.gps.lat is not None:
            return "fixed"
        return self.gps.source or self._usual_source("gpsd")

    @property
    def accelerometer_source(self) -> str:
        return self.accelerometer.source or self._usual_source("i2c")

    def _usual_source(self, hardware: str) -> str:
        if self.traits.stationary:
            return "none"
        return "simulated" if self.camera.source == "simulated" else hardware

    @property
    def state_dir(self) -> Path:
        """The one directory that the daemon writes to on disk."""
        if chosen := self.storage.state_dir or os.environ.get("STATE_DIRECTORY"):
            return Path(chosen).expanduser()
        installed = Path("/var/lib/waysight-edge")
        return installed if os.access(installed, os.W_OK) else Path.home() / ".local/state/waysight-edge"

    @property
    def runtime_dir(self) -> Path | None:
        if chosen := self.storage.runtime_dir or os.environ.get("RUNTIME_DIRECTORY"):
            return Path(chosen).expanduser()
        session = os.environ.get("XDG_RUNTIME_DIR")
        return Path(session, "waysight-edge") if session else None
