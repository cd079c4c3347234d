"""MQTT topic names. `docs/mqtt.md` says what each carries."""

import re
from typing import NamedTuple

from msgspec import Struct

from waysight.errors import WaysightError

DEFAULT_PREFIX = "waysight"
ONLINE = b"online"
OFFLINE = b"offline"
ANY = "+"

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def check_name(name: str, what: str) -> str:
    """Return a name that is safe as a topic level, a login and a file name, or raise."""
    if not _NAME.fullmatch(name):
        raise WaysightError(
            f"{what} {name!r} must be 1 to 64 letters, digits, '.', '_' or '-', starting with a letter or digit"
        )
    return name


class Address(NamedTuple):
    """`waysight/device/van-1/request/pause` is ("device", "van-1", "request/pause")."""

    kind: str
    name: str
    leaf: str


class Topics(Struct, frozen=True):
    prefix: str = DEFAULT_PREFIX

    def __post_init__(self) -> None:
        for level in self.prefix.split("/"):
            check_name(level, "each level of the topic prefix")

    def device(self, device_id: str, leaf: str) -> str:
        return f"{self.prefix}/device/{device_id}/{leaf}"

    def hub(self, name: str, leaf: str) -> str:
        return f"{self.prefix}/hub/{name}/{leaf}"

    def model(self, model_id: str) -> str:
        return f"{self.prefix}/model/{model_id}"

    def parse(self, topic: str) -> Address | None:
        if not topic.startswith(f"{self.prefix}/"):
            return None
        kind, _, rest = topic[len(self.prefix) + 1 :].partition("/")
        name, _, leaf = rest.partition("/")
        return Address(kind, name, leaf)
