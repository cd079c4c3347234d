"""The hub's settings: `hub.toml`, which the operator writes, and `broker.toml`, which `broker setup` does."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from waysight.errors import WaysightError
from waysight_io.files import decode_text, read_limited
from waysight_io.topics import DEFAULT_PREFIX, Topics, check_name

SETTINGS_FILE = "hub.toml"
MANAGED_BROKER_FILE = "broker.toml"
_MAX_SETTINGS_BYTES = 100_000
_PASSWORD_IN_URL = re.compile(r"://[^:/@]*:[^@]*@|password=")
_TILE_URL = re.compile(r"https?://(\{s\}\.)?[A-Za-z0-9.-]+(:[0-9]+)?/[!-~]+")

Shape = TypeVar("Shape")


class BrokerLogin(Struct, frozen=True, forbid_unknown_fields=True):
    """A broker that the operator runs by other means than `broker setup`."""

    url: str
    username: str | None = None
    password: str | None = None
    ca: str | None = None


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1] = 1
    name: str = "main"
    prefix: str = DEFAULT_PREFIX
    http: str | None = None
    broker: BrokerLogin | None = None
    database: str | None = None
    """A PostgreSQL URL. With none, the catalogue is a SQLite file in the hub's folder."""
    workers: Annotated[int, Meta(ge=1, le=256)] | None = None
    """Processes that answer queries: one for each core unless given."""
    index_memory_mb: Annotated[int, Meta(ge=16, le=10**7)] = 512
    """For the regions held ready, in all the workers together."""
    retention_days: Annotated[float, Meta(gt=0)] = 90
    max_unmatched: Annotated[int, Meta(ge=0, le=10**9)] = 500_000
    """Most of what a vehicle sees is no place at all. At 3.5 kB each, these fill under 2 GB."""
    queries_per_second: Annotated[float, Meta(ge=1, le=10**6)] = 100
    """For each device: twice the rate at which one drains its spool."""
    home_assistant: bool = False
    home_assistant_prefix: str = "homeassistant"
    open_requests: bool = False
    """Obey MQTT requests even on a broker that asked the hub for no login."""

    tile_url: str | None = None
    """The console's map, as https://HOST/{z}/{x}/{y}.png. With none, it fetches nothing from elsewhere."""
    tile_attribution: str = ""

    def __post_init__(self) -> None:
        if self.tile_url and not (
            _TILE_URL.fullmatch(self.tile_url) and all(f"{{{axis}}}" in self.tile_url for axis in "zxy")
        ):
            raise WaysightError("tile_url must be like https://HOST/{z}/{x}/{y}.png")
        check_name(self.name, "the hub's name")
        Topics(self.prefix)
        Topics(self.home_assistant_prefix)

    @property
    def topics(self) -> Topics:
        return Topics(self.prefix)


class ManagedBroker(Struct, frozen=True, forbid_unknown_fields=True):
    """The mosquitto whose certificates, passwords and ACL the hub writes."""

    version: Literal[1]
    folder: str
    url: str
    """As devices reach it."""
    local_port: int
    hub_password: str
    systemd: bool
    """Whether a path unit reloads it. If not, the hub signals it."""


def read_settings(data: Path) -> Settings:
    path = data / SETTINGS_FILE
    settings = _read(path, Settings) or Settings()
    broker = settings.broker
    urls = f"{settings.database} {broker and broker.url}"
    holds_secret = (broker and broker.password) or _PASSWORD_IN_URL.search(urls)
    if holds_secret and path.stat().st_mode & 0o004 and data.stat().st_mode & 0o001:
        raise WaysightError(f"{path} holds a password that every user can read: chmod 600 it")
    return settings


def read_managed_broker(data: Path) -> ManagedBroker | None:
    return _read(data / MANAGED_BROKER_FILE, ManagedBroker)


def _read(path: Path, shape: type[Shape]) -> Shape | None:
    if not path.exists():
        return None
    text = decode_text(read_limited(path, _MAX_SETTINGS_BYTES), str(path))
    try:
        return msgspec.convert(tomllib.loads(text), shape, strict=False)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError, WaysightError) as error:
        raise WaysightError(f"{path}: {error}") from error
