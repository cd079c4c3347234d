"""What devices and hubs last said of themselves. `serve` records it, so that any process can read it."""

import itertools
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from sqlalchemy import func, select, union

from waysight.errors import WaysightError
from waysight_hub.catalogue.database import Catalogue, put_all
from waysight_hub.catalogue.schema import devices, reports, sightings
from waysight_hub.errors import NotFoundError
from waysight_hub.times import iso_time
from waysight_io.messages import Health, Info, State
from waysight_io.topics import ONLINE, Address

SNAPSHOT = "upload/snapshot"
QUERY = "query"
"""An empty report under this leaf makes known a device that has sent nothing but queries."""
STATS_INTERVAL_S = 10
MAX_BRACKETS = 200
_KNOWN = union(
    select(devices.c.id), select(reports.c.name).where(reports.c.kind == "device", reports.c.leaf != SNAPSHOT)
).subquery()
_LAST_QUERIES = select(
    _KNOWN.c.id,
    select(func.max(sightings.c.time_s)).where(sightings.c.device == _KNOWN.c.id).scalar_subquery(),
)

Message = TypeVar("Message")


@dataclass(frozen=True)
class DeviceStatus:
    id: str
    status: str
    """`ok`, `degraded`, `fault`, `offline`, `revoked`, or `unknown` when it has not said or no hub runs."""
    profile: str | None
    last_heard: str | None
    last_query: str | None
    state: dict[str, Any] | None
    health: dict[str, Any] | None
    info: dict[str, Any] | None


@dataclass(frozen=True)
class HubStatus:
    name: str
    running: bool
    last_heard: str
    stats: dict[str, Any]


@dataclass(frozen=True)
class FleetStatus:
    hubs: list[HubStatus]
    devices: list[DeviceStatus]


def save_reports(catalogue: Catalogue, contents: Mapping[Address, bytes | None]) -> None:
    """None deletes a report."""
    received_s = time.time()
    # In one order, or two hubs that write the same rows could deadlock.
    ordered = sorted(contents.items(), key=lambda item: item[0])
    with catalogue.write() as db:
        for is_deleted, run in itertools.groupby(ordered, key=lambda item: item[1] is None):
            if is_deleted:
                for address, _ in run:
                    db.execute(reports.delete().filter_by(**address._asdict()))
            else:
                rows = [
                    {**key._asdict(), "received_s": received_s, "content": content} for key, content in run
                ]
                put_all(db, reports, rows)


def purge_reports(catalogue: Catalogue, received_before_s: float) -> None:
    """Snapshots and departed hubs age like sightings. The rest are retained at the broker, and may be old yet true."""
    with catalogue.write() as db:
        db.execute(
            reports.delete().where(
                reports.c.leaf.in_([SNAPSHOT, QUERY, "stats"]), reports.c.received_s < received_before_s
            )
        )


def revoked_devices(catalogue: Catalogue) -> frozenset[str]:
    with catalogue.read() as db:
        return frozenset(db.scalars(select(devices.c.id).where(devices.c.revoked)))


def latest_snapshot(catalogue: Catalogue, device_id: str) -> bytes:
    with catalogue.read() as db:
        jpeg: bytes | None = db.scalar(
            select(reports.c.content).filter_by(kind="device", name=device_id, leaf=SNAPSHOT)
        )
    if jpeg is None:
        raise NotFoundError(f"no snapshot from {device_id!r}")
    return jpeg


def hub_statuses(catalogue: Catalogue) -> list[HubStatus]:
    hubs = []
    with catalogue.read() as db:
        for row in db.execute(select(reports).where(reports.c.kind == "hub").order_by(reports.c.name)):
            stats = msgspec.json.decode(row.content)
            running = stats["running"] and abs(time.time() - row.received_s) < 3 * STATS_INTERVAL_S
            hubs.append(HubStatus(row.name, running, iso_time(row.received_s), stats))
    return hubs


def fleet_status(catalogue: Catalogue) -> FleetStatus:
    said: dict[str, dict[str, bytes]] = defaultdict(dict)
    heard_s: dict[str, float] = {}
    hubs = hub_statuses(catalogue)
    of_devices = select(reports).where(reports.c.kind == "device", reports.c.leaf != SNAPSHOT)
    with catalogue.read() as db:
        for _, name, leaf, received_s, content in db.execute(of_devices):
            said[name][leaf], heard_s[name] = content, max(received_s, heard_s.get(name, 0))
        added = {row.id: row for row in db.execute(select(devices))}
        queried_s = sorted(db.execute(_LAST_QUERIES), key=lambda row: row.id)

    is_watched = any(hub.running and hub.stats["connected"] for hub in hubs)
    statuses = []
    for key, query_s in queried_s:
        health, info = (
            decode_report(said[key].get("health"), Health),
            decode_report(said[key].get("info"), Info),
        )
        is_revoked = key in added and added[key].revoked
        statuses.append(
            DeviceStatus(
                id=key,
                status="revoked"
                if is_revoked
                else _status(said[key].get("availability"), health, is_watched),
                profile=info.profile if info else added[key].profile if key in added else None,
                last_heard=iso_time(heard_s[key]) if key in heard_s else None,
                last_query=None if query_s is None else iso_time(query_s),
                state=msgspec.to_builtins(decode_report(said[key].get("state"), State)),
                health=msgspec.to_builtins(health),
                info=msgspec.to_builtins(info),
            )
        )
    return FleetStatus(hubs, statuses)


def decode_report(content: bytes | None, shape: type[Message]) -> Message | None:
    """A device may publish anything, so a report that does not fit counts as none."""
    if not content or is_too_nested(content):
        return None
    try:
        return msgspec.json.decode(content, type=shape)
    except (ValueError, msgspec.DecodeError, WaysightError):
        return None


def is_too_nested(json: bytes) -> bool:
    """Counting brackets bounds the nesting before anything recurses into it."""
    return json.count(b"[") + json.count(b"{") > MAX_BRACKETS


def _status(availability: bytes | None, health: Health | None, is_watched: bool) -> str:
    if not availability or not is_watched:
        return "unknown"
    if availability != ONLINE:
        return "offline"
    return health.status if health else "ok"
