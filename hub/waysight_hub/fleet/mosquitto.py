"""The files that mosquitto reads, and making it read them again."""

import getpass
import hashlib
import os
import secrets
import signal
import time
from base64 import b64encode
from importlib.resources import files
from pathlib import Path
from string import Template

from sqlalchemy import Connection, select

from waysight_hub.catalogue.schema import logins
from waysight_hub.catalogue.secrets import stored_secret
from waysight_hub.errors import ConflictError
from waysight_hub.fleet.roles import Role, permissions, username
from waysight_hub.private_files import write_private
from waysight_hub.settings import ManagedBroker, Settings

MAX_MESSAGE_BYTES = 16_000_000
CONFIG_FILE = "mosquitto.conf"
LOGINS_STAMP = "logins_stamp"
"""Changes whenever a login does, so that the hub beside the broker notices what the others did."""
GROUP_READS = 0o640
"""The installer makes `mosquitto` the folder's group. Elsewhere the folder itself is private."""

_ITERATIONS = 101
"""Mosquitto's own number. The passwords are 256 random bits, which need no stretching."""
_RELOAD_WANTED, _RELOADING = "reload-wanted", "reloading"
_PID_FILE = "mosquitto.pid"
_RELOAD_TIMEOUT_S = 5


def hash_password(password: str) -> str:
    """As `mosquitto_passwd` does, which would show the password in the list of processes."""
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ITERATIONS)
    return f"$7${_ITERATIONS}${b64encode(salt).decode()}${b64encode(digest).decode()}"


def write_config(broker: ManagedBroker, port: int, bind: str) -> None:
    folder = Path(broker.folder)
    template = Template(files(__package__).joinpath("mosquitto.conf.template").read_text("utf-8"))
    config = template.substitute(
        folder=folder, port=port, bind=bind, local_port=broker.local_port, max_packet=MAX_MESSAGE_BYTES + 1000
    )
    if not broker.systemd:
        config += f"\nuser {getpass.getuser()}\npid_file {folder / _PID_FILE}\n"
    write_private(folder / CONFIG_FILE, config, GROUP_READS)


def write_logins(db: Connection, broker: ManagedBroker, settings: Settings) -> None:
    passwords, acl = [], [_heading(db)]
    for name, role, password_hash in db.execute(select(logins).order_by(logins.c.role, logins.c.name)):
        user = username(name, Role(role))
        passwords.append(f"{user}:{password_hash}")
        acl += ["", f"user {user}"]
        acl += [f"topic {access} {topic}" for access, topic in permissions(name, Role(role), settings)]
    for file_name, lines in (("passwords", passwords), ("acl", acl)):
        write_private(Path(broker.folder, file_name), "\n".join(lines) + "\n", GROUP_READS)


def has_current_logins(db: Connection, broker: ManagedBroker) -> bool:
    with Path(broker.folder, "acl").open(encoding="utf-8") as acl:
        return acl.readline().rstrip() == _heading(db)


def _heading(db: Connection) -> str:
    return f"# Written by waysight-hub, which will overwrite any edit. {stored_secret(db, LOGINS_STAMP)}"


def reload(broker: ManagedBroker) -> str | None:
    """Mosquitto then drops each client whose login is gone. Returns a warning if it was not reached."""
    folder = Path(broker.folder)
    if broker.systemd:
        return _reload_through_systemd(folder)
    try:
        pid = int((folder / _PID_FILE).read_text())
        # A stale file may by now name some other process.
        if Path(f"/proc/{pid}/comm").read_text().strip() != "mosquitto":
            raise ProcessLookupError
        os.kill(pid, signal.SIGHUP)
    except PermissionError as error:
        raise ConflictError(
            "the change is saved, but this user may not signal mosquitto: reload it"
        ) from error
    except (OSError, ValueError):
        return f"mosquitto is not running; start it with: mosquitto -c {folder / CONFIG_FILE}"
    return None


def _reload_through_systemd(folder: Path) -> str | None:
    """The hub may not signal mosquitto. A unit renames the first file, reloads it, and removes the second."""
    write_private(folder / _RELOAD_WANTED, "")
    deadline_s = time.monotonic() + _RELOAD_TIMEOUT_S
    while (folder / _RELOAD_WANTED).exists() or (folder / _RELOADING).exists():
        if time.monotonic() > deadline_s:
            return "saved, but not yet in force: run `sudo systemctl reload mosquitto`"
        time.sleep(0.05)
    return None
