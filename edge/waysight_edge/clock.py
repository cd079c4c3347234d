"""The time of day, on a computer that may have no battery-backed clock.

Everything that the daemon decides goes by monotonic time. The time of day only labels what it sends.
"""

import ctypes
import secrets
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

_TIME_ERROR = 5
_TIMEX_BYTES = 512
_DAY_S = 86_400
_LIBC = ctypes.CDLL(None)
_BOOT_ID_FILE = Path("/proc/sys/kernel/random/boot_id")

BOOT_ID = _BOOT_ID_FILE.read_text().strip() if _BOOT_ID_FILE.exists() else secrets.token_hex(16)
"""Monotonic times can be compared only within one boot."""


def kernel_is_synchronised() -> bool:
    """Whether timesyncd, chrony or ntpd vouches for the system clock. Setting it by hand clears this."""
    if sys.platform != "linux":
        return True
    return _LIBC.adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) not in (-1, _TIME_ERROR)


def iso_time(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def unix_time(iso: str) -> float:
    return datetime.fromisoformat(iso).timestamp()


class Clock:
    """Turns monotonic time into Unix time. Until `update` is called it is a fixed offset."""

    def __init__(self, offset_s: float = 0.0, trusted: bool = False) -> None:
        self.offset_s = offset_s
        self.trusted = trusted

    def unix_s(self, monotonic_s: float) -> float:
        return monotonic_s + self.offset_s

    def update(self, source: str, gps_offset_s: float | None) -> None:
        """Once trusted it stays so, running on from the last good offset whatever the system clock does."""
        system_offset_s = time.time() - time.monotonic()
        if source == "system" or (source == "auto" and kernel_is_synchronised()):
            self.offset_s, self.trusted = system_offset_s, True
        # A receiver past its week rollover is 19.6 years out; a Pi's clock is only ever behind.
        elif gps_offset_s is not None and -_DAY_S < gps_offset_s - system_offset_s < 3650 * _DAY_S:
            if not self.trusted or abs(gps_offset_s - self.offset_s) > 2:
                self.offset_s, self.trusted = gps_offset_s, True
        elif not self.trusted:
            self.offset_s = system_offset_s
