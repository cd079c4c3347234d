"""What the daemon remembers across restarts, besides its spool and model."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from waysight_edge.clock import BOOT_ID, Clock
from waysight_edge.storage import read_json, try_writing

_DAY_S = 86_400
_SAVE_AFTER_BYTES = 1_000_000
_SAVE_AFTER_S = 3600
_LIVE_RESERVE = 0.25


class Remembered(Struct):
    version: Literal[1] = 1
    paused: bool = False
    day: int | None = None
    """Days since 1970 in UTC, when that was last known."""
    day_age_s: float = 0
    bytes_today: int = 0
    boot_id: str = BOOT_ID
    transactions: dict[str, float] = field(default_factory=dict)
    """Requests lately acted on, with their monotonic times in that boot."""
    instances: list[str] = field(default_factory=list)
    """The names that this card's latest runs went by."""


class Memory:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "device.json"
        self.values = read_json(self._path, Remembered) or Remembered()
        if self.values.boot_id != BOOT_ID:
            self.values.boot_id, self.values.transactions = BOOT_ID, {}

    def save(self) -> None:
        try_writing(self._path, msgspec.json.encode(self.values))


class DataBudget:
    """A day ends at midnight UTC or, while the clock is not trusted, after 24 hours of running."""

    def __init__(self, daily_bytes: float, memory: Memory, now_s: float) -> None:
        self._daily_bytes, self._memory = daily_bytes, memory
        self._counted_bytes = self._saved_bytes = 0
        self._counted_s = self._saved_s = now_s

    @property
    def spent(self) -> bool:
        return self._memory.values.bytes_today >= self._daily_bytes

    @property
    def allows_backlog(self) -> bool:
        """The last part of each day's budget is kept for live queries."""
        return self._memory.values.bytes_today < self._daily_bytes * (1 - _LIVE_RESERVE)

    def count(self, total_bytes: int, clock: Clock, now_s: float) -> None:
        """Take the link's running total."""
        values = self._memory.values
        values.day_age_s += now_s - self._counted_s
        today = int(clock.unix_s(now_s) // _DAY_S) if clock.trusted else None
        is_new_day = today is not None and values.day is not None and today != values.day
        if is_new_day or values.day_age_s >= _DAY_S:
            values.bytes_today, values.day_age_s, values.day = 0, 0, None
        values.day = today or values.day
        values.bytes_today += total_bytes - self._counted_bytes
        self._counted_bytes, self._counted_s = total_bytes, now_s
        unsaved_limit = min(_SAVE_AFTER_BYTES, self._daily_bytes / 20)
        if total_bytes - self._saved_bytes > unsaved_limit or now_s - self._saved_s > _SAVE_AFTER_S:
            self._saved_bytes, self._saved_s = total_bytes, now_s
            self._memory.save()
