"""Giving out and taking back logins. The hub keeps only a hash of each password."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import tomli_w
from sqlalchemy import Connection, select

from waysight.errors import WaysightError
from waysight.query import Method
from waysight_hub.catalogue import schema
from waysight_hub.catalogue.database import Catalogue, put
from waysight_hub.catalogue.schema import devices, logins
from waysight_hub.catalogue.secrets import stored_secret
from waysight_hub.errors import ConflictError, NotFoundError
from waysight_hub.fleet import mosquitto
from waysight_hub.fleet.roles import Profile, Role, username
from waysight_hub.fleet.setup import BROKER_URL, HUB_LOGIN, authority_certificate
from waysight_hub.settings import read_managed_broker, read_settings
from waysight_io.topics import DEFAULT_PREFIX, check_name

_NAMED_ROLES = (Role.VIEWER, Role.OPERATOR, Role.HUB)


@dataclass
class LoginChange:
    files: dict[str, str] = field(default_factory=dict, repr=False)
    """TOML to hand out, by file name. The passwords in it cannot be shown again."""
    warning: str | None = None


Deliver = Callable[[dict[str, str]], None]
"""Given the files before the logins are saved, so that a failure to write them changes nothing."""


def add_device(
    catalogue: Catalogue,
    device_id: str,
    profile: Profile,
    method: Method = Method.DEFAULT,
    *,
    replace: bool = False,
    deliver: Deliver = lambda _: None,
) -> LoginChange:
    """A kiosk gets a second, read-only login for its screen."""
    check_name(device_id, "the device's id")
    with _editing_logins(catalogue) as editor:
        if not replace:
            editor.require_free(device_id, Role.DEVICE)
        editor.remove(device_id, Role.DEVICE, Role.SCREEN)
        put(editor.db, devices, id=device_id, profile=profile, revoked=False)
        chosen = {} if method is Method.DEFAULT else {"method": method.value}
        editor.add(
            f"{device_id}.toml", device_id, Role.DEVICE, {"id": device_id, "profile": profile.value, **chosen}
        )
        if profile is Profile.KIOSK:
            editor.add(f"{device_id}@screen.toml", device_id, Role.SCREEN, {"id": device_id})
        deliver(editor.change.files)
    return editor.change


def revoke_device(catalogue: Catalogue, device_id: str) -> LoginChange:
    """Its screen's login goes too. Its sightings stay."""
    with _editing_logins(catalogue) as editor:
        if not editor.db.execute(
            devices.update().where(devices.c.id == device_id).values(revoked=True)
        ).rowcount:
            raise NotFoundError(f"no device {device_id!r} was added")
        editor.remove(device_id, Role.DEVICE, Role.SCREEN)
    return editor.change


def add_login(catalogue: Catalogue, name: str, role: Role, deliver: Deliver = lambda _: None) -> LoginChange:
    check_name(name, "the login's name")
    if role not in _NAMED_ROLES:
        raise WaysightError("devices and screens get their logins from `device add`")
    with _editing_logins(catalogue) as editor:
        editor.require_free(name, role)
        if role is Role.HUB:  # The file is the start of that hub's own settings.
            prefix = editor.broker_table.pop("prefix", DEFAULT_PREFIX)
            editor.add(f"{username(name, role)}.toml", name, role, {"name": name, "prefix": prefix})
        else:
            editor.add(f"{username(name, role)}.toml", name, role, {})
        deliver(editor.change.files)
    return editor.change


def revoke_login(catalogue: Catalogue, name: str) -> LoginChange:
    """`name` is `NAME`, for all its roles, or `NAME@ROLE`."""
    bare, _, role = name.partition("@")
    with _editing_logins(catalogue) as editor:
        roles = [
            each for each in _NAMED_ROLES if role in ("", each) and (bare, each) != (HUB_LOGIN, Role.HUB)
        ]
        if not editor.remove(bare, *roles):
            raise NotFoundError(f"no viewer, operator or further hub {name!r}")
    return editor.change


def list_logins(catalogue: Catalogue) -> list[str]:
    with catalogue.read() as db:
        return sorted(username(row.name, Role(row.role)) for row in db.execute(select(logins)))


def follow_logins(catalogue: Catalogue) -> None:
    """Beside the broker, put in force what was changed through a hub on another machine."""
    if not (broker := read_managed_broker(catalogue.folder)):
        return
    with catalogue.read() as db:
        if mosquitto.has_current_logins(db, broker):
            return
    with catalogue.change() as change:
        mosquitto.write_logins(change.db, broker, read_settings(catalogue.folder))
    if warning := mosquitto.reload(broker):
        raise WaysightError(warning)


@dataclass
class _Editor:
    db: Connection
    broker_table: dict[str, str]
    change: LoginChange

    def require_free(self, name: str, role: Role) -> None:
        if self.db.execute(select(logins).where(logins.c.name == name, logins.c.role == role)).first():
            remedy = "--replace gives it a new one" if role is Role.DEVICE else "revoke it first"
            raise ConflictError(f"{username(name, role)!r} has a login already; {remedy}")

    def add(self, file_name: str, name: str, role: Role, top_level: dict[str, str]) -> None:
        password = secrets.token_hex(32)
        put(self.db, logins, name=name, role=role, password_hash=mosquitto.hash_password(password))
        table = {"url": "", "username": username(name, role), "password": password} | self.broker_table
        self.change.files[file_name] = tomli_w.dumps({**top_level, "broker": table}, multiline_strings=True)

    def remove(self, name: str, *roles: Role) -> bool:
        return bool(
            self.db.execute(logins.delete().where(logins.c.name == name, logins.c.role.in_(roles))).rowcount
        )


@contextmanager
def _editing_logins(catalogue: Catalogue) -> Iterator[_Editor]:
    broker, settings = read_managed_broker(catalogue.folder), read_settings(catalogue.folder)
    with catalogue.read() as db:
        url = stored_secret(db, BROKER_URL)
    if not url or not (broker or catalogue.backend.url):
        raise ConflictError("logins need a broker: run `waysight-hub broker setup --host NAME` first")
    prefix = {} if settings.prefix == DEFAULT_PREFIX else {"prefix": settings.prefix}
    table = {"url": url, **prefix, "ca": authority_certificate(catalogue)}
    with catalogue.change() as change:
        editor = _Editor(change.db, table, LoginChange())
        yield editor
        put(change.db, schema.secrets, name=mosquitto.LOGINS_STAMP, value=secrets.token_hex(8))
        if broker:
            mosquitto.write_logins(change.db, broker, settings)
    editor.change.warning = (
        mosquitto.reload(broker) if broker else "saved; it is in force once the hub beside the broker sees it"
    )
