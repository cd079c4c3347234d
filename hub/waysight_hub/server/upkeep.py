"""What a running hub does between queries: following rollouts, publishing stats, and forgetting."""

import logging
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import msgspec
from sqlalchemy import func, select

from waysight.errors import WaysightError
from waysight_hub.catalogue import schema
from waysight_hub.catalogue.sightings import purge_sightings
from waysight_hub.fleet.status import STATS_INTERVAL_S, purge_reports, save_reports
from waysight_hub.server.hub import Hub
from waysight_hub.server.mqtt import MqttFace
from waysight_io.topics import Address

log = logging.getLogger(__name__)

_PURGE_INTERVAL_S = 600


class SteadyClock:
    """Wall time, less any steps forward since it was made, so that a clock's jump expires nothing."""

    def __init__(self) -> None:
        self._started_s, self._started_monotonic_s = time.time(), time.monotonic()

    @property
    def uptime_s(self) -> float:
        return time.monotonic() - self._started_monotonic_s

    def now_s(self) -> float:
        return min(time.time(), self._started_s + self.uptime_s)


class Upkeep:
    def __init__(self, hub: Hub, face: MqttFace, http_url: str) -> None:
        self._hub, self._face = hub, face
        self._about = {"version": version("waysight"), "broker": face.client.settings.url, "http": http_url}
        self._clock = SteadyClock()
        self._stats_due_s = self._purge_due_s = 0.0
        self._was_connected = False
        self._problems: dict[Callable[[], None], str] = {}

    def run_once(self) -> None:
        """One failing, on a full disk say, does not stop the others."""
        for chore in (self._hub.indexes.follow_rollouts, self._publish, self._face.save_reports, self._purge):
            try:
                chore()
                self._problems.pop(chore, None)
            except WaysightError as error:
                if self._problems.get(chore) != str(error):
                    log.error("%s", error)
                self._problems[chore] = str(error)

    def publish_stats(self, *, running: bool = True) -> None:
        self._stats_due_s = self._clock.uptime_s + STATS_INTERVAL_S
        settings = self._hub.settings
        stats = msgspec.json.encode(self._stats() | {"running": running})
        self._face.retain(settings.topics.hub(settings.name, "stats"), stats)
        save_reports(self._hub.catalogue, {Address("hub", settings.name, "stats"): stats})

    def _publish(self) -> None:
        is_news = self._face.refresh_retained() or self._face.client.connected != self._was_connected
        self._was_connected = self._face.client.connected
        if is_news or self._clock.uptime_s >= self._stats_due_s:
            self.publish_stats()

    def _stats(self) -> dict[str, Any]:
        hub, face = self._hub, self._face
        with hub.catalogue.read() as db:
            counts = {
                t.name: db.execute(select(func.count()).select_from(t)).scalar_one()
                for t in (schema.places, schema.photos)
            }
        levels = {
            "connected": face.client.connected,
            "queued": len(face.queries.queue),
            "photos_to_index": hub.indexes.photos_to_index(),
            "devices_online": len(face.reports.online),
            **counts,
        }
        hub.metrics.set_levels(**levels)
        running = {"uptime_s": round(self._clock.uptime_s), "models": hub.indexes.model_ids()}
        return {**self._about, **running, **levels, **hub.metrics.summary()}

    def _purge(self) -> None:
        if self._clock.uptime_s < self._purge_due_s:
            return
        self._purge_due_s = self._clock.uptime_s + _PURGE_INTERVAL_S
        settings = self._hub.settings
        before_s = self._clock.now_s() - settings.retention_days * 86_400
        if purge_sightings(self._hub.catalogue, before_s, settings.max_unmatched):
            self._purge_due_s = 0
        purge_reports(self._hub.catalogue, before_s)
