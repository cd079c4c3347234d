"""What a running hub does between queries: watching its workers, publishing stats, and forgetting."""

import logging
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import msgspec

from waysight.errors import WaysightError
from waysight_hub.catalogue.sightings import purge_sightings
from waysight_hub.fleet.logins import follow_logins
from waysight_hub.fleet.status import STATS_INTERVAL_S, purge_reports, save_reports
from waysight_hub.review.retention import purge_review
from waysight_hub.scratch import purge_scratch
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
        self._about = {
            "version": version("waysight"),
            "instance": face.instance,
            "broker": face.client.settings.url,
            "http": http_url,
        }
        self._clock = SteadyClock()
        self._stats_due_s = self._purge_due_s = 0.0
        self._published: dict[str, Any] = {}
        self._logins_revision: int | None = None
        self._problems: dict[Callable[[], None], str] = {}

    def run_once(self) -> None:
        """One failing, on a full disk say, does not stop the others."""
        chores = (
            self._hub.workers.end_stuck_workers,
            self._hub.catalogue.settle,
            self._publish,
            self._face.save_reports,
            self._follow_logins,
            self._purge,
        )
        for chore in chores:
            try:
                chore()
                self._problems.pop(chore, None)
            except (WaysightError, OSError) as error:
                if self._problems.get(chore) != str(error):
                    log.error("%s", error)
                self._problems[chore] = str(error)

    def publish_stats(self, *, running: bool = True) -> None:
        hub, name = self._hub, self._hub.settings.name
        self._stats_due_s, self._published = self._clock.uptime_s + STATS_INTERVAL_S, self._condition()
        stats = msgspec.json.encode(
            {
                **self._about,
                **hub.metrics.levels,
                **self._published,
                "running": running,
                "uptime_s": round(self._clock.uptime_s),
                **hub.metrics.summary(),
            }
        )
        self._face.retain(hub.settings.topics.hub(name, "stats"), stats)
        save_reports(hub.catalogue, {Address("hub", name, "stats"): stats})

    def _publish(self) -> None:
        hub, face, pulses = self._hub, self._face, self._hub.workers.pulses()
        hub.metrics.levels = hub.metrics.levels | {
            "connected": face.client.connected,
            "queued": hub.workers.waiting,
            "workers": len(pulses),
            "photos_to_index": max((pulse.photos_to_index for pulse in pulses), default=0),
            "devices_online": len(face.reports.online),
        }
        hub.metrics.levels = hub.metrics.levels | hub.catalogue.totals()._asdict()
        is_news = face.refresh_retained() or self._condition() != self._published
        if is_news or self._clock.uptime_s >= self._stats_due_s:
            self.publish_stats()

    def _condition(self) -> dict[str, Any]:
        """What is published as soon as it changes."""
        held = [set(pulse.model_ids) for pulse in self._hub.workers.pulses()]
        return {
            "connected": self._face.client.connected,
            "shared": self._face.sharing.is_shared,
            "workers": len(held),
            "models": sorted(set.intersection(*held)) if held else [],
        }

    def _follow_logins(self) -> None:
        if (revision := self._hub.catalogue.revision()) != self._logins_revision:
            follow_logins(self._hub.catalogue)
            self._logins_revision = revision

    def _purge(self) -> None:
        if self._clock.uptime_s < self._purge_due_s:
            return
        self._purge_due_s = self._clock.uptime_s + _PURGE_INTERVAL_S
        purge_scratch(self._hub.catalogue.folder, self._clock.now_s())  # First: it needs no room on the disk.
        settings = self._hub.settings
        before_s = self._clock.now_s() - settings.retention_days * 86_400
        if purge_sightings(self._hub.catalogue, before_s, settings.max_unmatched):
            self._purge_due_s = 0
        purge_review(self._hub.catalogue, before_s)
        purge_reports(self._hub.catalogue, before_s)
