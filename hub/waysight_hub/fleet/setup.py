"""Setting up a mosquitto that the hub manages, and finding the broker to use."""

import ipaddress
import os
import re
import secrets
from pathlib import Path

import msgspec
import tomli_w

from waysight.errors import WaysightError
from waysight_hub.catalogue import schema
from waysight_hub.catalogue.database import Catalogue, put
from waysight_hub.catalogue.secrets import secret
from waysight_hub.fleet import mosquitto
from waysight_hub.fleet.roles import Role, username
from waysight_hub.private_files import give_to_folder_owner, write_private
from waysight_hub.settings import MANAGED_BROKER_FILE, ManagedBroker, read_managed_broker, read_settings
from waysight_io.broker import BrokerSettings

PASSWORD_VARIABLE = "WAYSIGHT_BROKER_PASSWORD"
BROKER_URL = "broker_url"
"""Its name among the secrets, where hubs on other machines find it."""
HUB_LOGIN = "waysight"
_HOST_NAME = re.compile(r"(?!-)[a-z0-9-]{1,63}(\.[a-z0-9-]{1,63}){0,10}")


def set_up_broker(
    catalogue: Catalogue,
    hosts: list[str],
    folder: Path,
    *,
    port: int,
    local_port: int,
    bind: str,
    systemd: bool,
) -> ManagedBroker:
    """Devices are given the first host. Run again, it keeps the authority and every login."""
    from waysight_hub.fleet import certificates  # Slow to import, and `serve` has no use for it.

    hosts = [_checked_host(host) for host in hosts]
    if port == local_port:
        raise WaysightError("--port and --local-port must differ")
    bind = bind and _checked_host(bind)
    if not str(folder := folder.resolve()).isprintable():
        raise WaysightError(f"mosquitto cannot use the folder {str(folder)!r}")
    previous = read_managed_broker(catalogue.folder)
    if previous and previous.systemd and not systemd:
        # Else the hub would write files that the running broker never reads, and revoking would do nothing.
        raise WaysightError(
            "this broker was set up by deploy/install-hub.sh: run that again, with these options"
        )
    password = previous.hub_password if previous else secrets.token_urlsafe()
    url = BrokerSettings(hosts[0], port, tls=True).url
    broker = ManagedBroker(1, str(folder), url, local_port, password, systemd)

    folder.mkdir(0o700, parents=True, exist_ok=True)
    if folder.parent == catalogue.folder.resolve():
        give_to_folder_owner(folder)
    authority = _authority(catalogue)
    identity = certificates.new_server_identity(
        authority, [*dict.fromkeys([*hosts, "localhost", "127.0.0.1"])]
    )
    write_private(folder / "server.pem", identity, mosquitto.GROUP_READS)
    write_private(folder / "ca.crt", certificates.certificate_of(authority), 0o644)
    mosquitto.write_config(broker, port, bind)
    with catalogue.change() as change:
        put(
            change.db,
            schema.logins,
            name=HUB_LOGIN,
            role=Role.HUB,
            password_hash=mosquitto.hash_password(password),
        )
        put(change.db, schema.secrets, name=BROKER_URL, value=url)
        mosquitto.write_logins(change.db, broker, read_settings(catalogue.folder))
    write_private(catalogue.folder / MANAGED_BROKER_FILE, tomli_w.dumps(msgspec.to_builtins(broker)))
    return broker


def authority_certificate(catalogue: Catalogue) -> str:
    from waysight_hub.fleet.certificates import certificate_of

    return certificate_of(_authority(catalogue))


def find_broker(data: Path, url: str | None = None, ca: Path | None = None) -> BrokerSettings | None:
    """The one asked for, else the one in `hub.toml`, else the managed one."""
    password = os.environ.get(PASSWORD_VARIABLE)
    own, managed = read_settings(data).broker, read_managed_broker(data)
    local = None
    if managed:
        login = username(HUB_LOGIN, Role.HUB)
        local = BrokerSettings("127.0.0.1", managed.local_port, username=login, password=managed.hub_password)
    if url:
        asked = BrokerSettings.from_url(url, password=password, ca=ca)
        is_local = local and not asked.username and asked.url.replace("localhost", local.host) == local.url
        return local if is_local else asked
    if own:
        own_ca = own.ca if not own.ca or "-----BEGIN" in own.ca else data / own.ca
        return BrokerSettings.from_url(
            own.url, username=own.username, password=password or own.password, ca=ca or own_ca
        )
    return local


def _authority(catalogue: Catalogue) -> str:
    from waysight_hub.fleet.certificates import new_authority

    return secret(catalogue, "authority", new_authority)


def _checked_host(host: str) -> str:
    try:
        return str(ipaddress.ip_address(host))
    except ValueError:
        if not _HOST_NAME.fullmatch(host.lower()):
            raise WaysightError(
                f"{host!r} is not a host name or address; leave out any scheme and port"
            ) from None
        return host.lower()
