"""Sends live queries at once and spooled ones behind them, each until its result arrives."""

import math

from msgspec import structs

from waysight.errors import PayloadError
from waysight.query import unpack, with_capture
from waysight.results import TEMPORARY_REASONS, Reason, Result
from waysight_edge.clock import BOOT_ID
from waysight_edge.delivery.link import Link
from waysight_edge.delivery.spool import Entry, Spool
from waysight_edge.pipeline.core import LIVE_S, Question

REFUSALS = {Reason.UNKNOWN_MODEL, Reason.UNSUPPORTED_VERSION, Reason.MALFORMED, Reason.INTERNAL_ERROR}
"""The hub could not use the query, and never will."""
MAX_IN_FLIGHT = 8
FLUSH_INTERVAL_S = 5.0
_BACK_OFF_S = 1.0
_LONGEST_RETRY_S = 60.0
_SILENCE_S = 2 * LIVE_S


class Courier:
    def __init__(self, link: Link, spool: Spool, backlog_per_s: float) -> None:
        self.sent_count = 0
        self._link, self._spool, self._drain_interval_s = link, spool, 1 / backlog_per_s
        self._live: dict[str, Entry] = {}
        self._draining: dict[str, tuple[Entry, float]] = {}
        """Each with the time at which to send it again."""
        self._waiting_since_s: float | None = None
        self._next_drain_s = self._next_flush_s = -math.inf

    def submit(self, question: Question, now_s: float) -> None:
        if self._link.hub_online:
            self._live[question.query_id] = _entry(question)
            self._send(question.payload, now_s)
        else:
            self.keep(question)

    def keep(self, question: Question) -> None:
        """Tell the hub when there is time and data to spare."""
        self._spool.add(_entry(question))

    def settle(self, result: Result, now_s: float) -> None:
        query_id = result.query_id or ""
        if result.reason in TEMPORARY_REASONS:
            self._next_drain_s = now_s + _BACK_OFF_S
            if entry := self._live.pop(query_id, None):
                self._spool.add(entry)
            elif query_id in self._draining:
                self._draining[query_id] = (self._draining[query_id][0], now_s)
        elif self._live.pop(query_id, None):
            self._waiting_since_s = None
        elif self._draining.pop(query_id, None):
            self._waiting_since_s = None
            self._spool.remove(query_id)
            self._spool.dropped += result.reason in REFUSALS

    def hub_is_silent(self, now_s: float) -> bool:
        """It is connected, yet answers nothing: frozen, overloaded, or barred by the broker."""
        return self._waiting_since_s is not None and now_s - self._waiting_since_s > _SILENCE_S

    def advance(self, now_s: float, may_drain: bool = True) -> float:
        """Do what is due, and return how long until more is."""
        online = self._link.hub_online
        for entry in list(self._live.values()):
            if not online or now_s - entry.time_s > LIVE_S:
                self._spool.add(self._live.pop(entry.query_id))
        if not online:
            self._waiting_since_s = None
            self._draining = {query_id: (entry, now_s) for query_id, (entry, _) in self._draining.items()}
        if now_s >= self._next_flush_s:
            self._next_flush_s = now_s + FLUSH_INTERVAL_S
            self._spool.flush()
        if not (online and may_drain and (self._draining or len(self._spool))):
            return math.inf
        if now_s >= self._next_drain_s and not self._drain_one(now_s):
            return math.inf
        return self._next_drain_s - now_s

    def close(self) -> None:
        for entry in self._live.values():
            self._spool.add(entry)
        self._spool.close()

    def _drain_one(self, now_s: float) -> bool:
        entry = next((entry for entry, due_s in self._draining.values() if due_s <= now_s), None)
        if entry is None and len(self._draining) < MAX_IN_FLIGHT:
            entry = self._spool.take(busy=self._draining)
        if entry is None:
            return False
        self._next_drain_s = now_s + self._drain_interval_s
        try:
            payload = self._as_history(entry)
        except PayloadError:
            self._spool.remove(entry.query_id)
            self._spool.dropped += 1
            return True
        # The longer the hub has been silent, the less often it is asked: each try costs data.
        silent_s = 0.0 if self._waiting_since_s is None else now_s - self._waiting_since_s
        self._draining[entry.query_id] = (entry, now_s + min(_LONGEST_RETRY_S, max(LIVE_S, silent_s / 2)))
        self._send(payload, now_s)
        return True

    def _as_history(self, entry: Entry) -> bytes:
        capture = structs.replace(unpack(entry.payload).capture, historical=True)
        if not capture.clock_trusted and (time_s := self._spool.true_time_s(entry)) is not None:
            capture = structs.replace(capture, time_s=time_s, clock_trusted=True)
        return with_capture(entry.payload, capture)

    def _send(self, payload: bytes, now_s: float) -> None:
        self._link.send_query(payload)
        self.sent_count += 1
        if self._waiting_since_s is None:
            self._waiting_since_s = now_s


def _entry(question: Question) -> Entry:
    return Entry(question.query_id, BOOT_ID, question.time_s, question.payload)
