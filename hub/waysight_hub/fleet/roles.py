"""Who may log in to the broker, and the topics that each may use."""

from collections.abc import Iterator
from enum import StrEnum

from waysight_hub.settings import Settings
from waysight_io.topics import ANY

_DEVICE_WRITES = ("query", "state", "event", "health", "info", "availability", "upload/+", "response/#")
_SCREEN_READS = ("state", "event", "availability")


class Profile(StrEnum):
    VEHICLE = "vehicle"
    KIOSK = "kiosk"
    HANDHELD = "handheld"


class Role(StrEnum):
    DEVICE = "device"
    SCREEN = "screen"
    VIEWER = "viewer"
    OPERATOR = "operator"
    HUB = "hub"


def username(name: str, role: Role) -> str:
    """No device's id holds an '@', so no device can pose as anything else."""
    return name if role is Role.DEVICE else f"{name}@{role}"


def permissions(name: str, role: Role, settings: Settings) -> Iterator[tuple[str, str]]:
    """Pairs of access and topic, as mosquitto's ACL has them."""
    topics = settings.topics
    if role in (Role.DEVICE, Role.SCREEN):
        yield "read", topics.hub(ANY, "availability")
    else:
        access = "readwrite" if role is Role.HUB else "read"
        yield access, f"{settings.prefix}/#"
        yield access, f"{settings.home_assistant_prefix}/#"
    if role is Role.DEVICE:
        yield "read", topics.model("#")
        yield "read", topics.device(name, "#")
        yield from (("write", topics.device(name, leaf)) for leaf in _DEVICE_WRITES)
    elif role is Role.SCREEN:
        yield from (("read", topics.device(name, leaf)) for leaf in _SCREEN_READS)
    elif role is Role.OPERATOR:
        yield "write", topics.hub(ANY, "request/#")
        yield "write", topics.device(ANY, "request/#")
