"""Tells the broker, the journal, systemd and local programs what the device sees and how it is."""

import contextlib
import logging
import math
from pathlib import Path

import msgspec

from waysight_edge.delivery.courier import MAX_IN_FLIGHT
from waysight_edge.delivery.link import Link
from waysight_edge.storage import try_writing
from waysight_io.messages import Event, Health, Info, State
from waysight_io.service import notify_status
from waysight_io.terminal import printable

log = logging.getLogger(__name__)

_HEALTH_INTERVAL_S = 60.0


class Reporter:
    """Each retained topic is published when it changes, and again after each connection."""

    def __init__(self, link: Link, runtime_dir: Path | None) -> None:
        self._link, self._runtime_dir = link, runtime_dir
        self._latest: dict[str, State | Health | Info] = {}
        self._problems: dict[str, str] = {}
        self._gist: object = None
        self._spooled = 0
        self._health_s = -math.inf

    def republish(self) -> None:
        for leaf, message in self._latest.items():
            self._link.publish(leaf, msgspec.json.encode(message), retain=True)

    def close(self) -> None:
        """Leave no word of good health behind."""
        if self._runtime_dir:
            with contextlib.suppress(OSError):
                (self._runtime_dir / "health.json").unlink()

    def event(self, event: Event) -> None:
        fields = {"EVENT": event.event_type, "PLACE": event.place.id, "VISIT": event.visit_id}
        log.info("%s %s", event.event_type, printable(event.place.name), extra=fields)
        self._link.publish("event", msgspec.json.encode(event), queued=True)

    def state(self, state: State) -> None:
        self._update("state", state)

    def info(self, info: Info) -> None:
        self._update("info", info)

    def health(self, health: Health, now_s: float) -> None:
        modes = (health.paused, health.clock_trusted, health.answered_by, health.enrolments_waiting)
        gist = (health.status, health.problems, modes, health.dropped > 0)
        # A pack's sightings pass through the spool all the time, which is no news.
        backlog_changed = (
            health.spooled == 0 < self._spooled or self._spooled <= MAX_IN_FLIGHT < health.spooled
        )
        if gist == self._gist and not backlog_changed and now_s - self._health_s < _HEALTH_INTERVAL_S:
            return
        self._spooled = health.spooled
        for part in self._problems.keys() - health.problems.keys():
            log.info("%s: working", part, extra={"PART": part})
        for part, problem in health.problems.items() - self._problems.items():
            log.warning("%s: %s", part, problem, extra={"PART": part})
        self._gist, self._health_s, self._problems = gist, now_s, health.problems
        notify_status(" ".join([health.status, *sorted(health.problems)]))
        self._update("health", health)

    def _update(self, leaf: str, message: State | Health | Info) -> None:
        if message != self._latest.get(leaf):
            self._latest[leaf], payload = message, msgspec.json.encode(message)
            if self._runtime_dir:
                try_writing(self._runtime_dir / f"{leaf}.json", payload)
            self._link.publish(leaf, payload, retain=True)
