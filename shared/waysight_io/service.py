"""Running under systemd: readiness, the watchdog and the journal. Elsewhere these do nothing."""

import logging
import os
import signal
import threading
import time

try:
    from systemd import daemon, journal
except ImportError:  # systemd-python needs a compiler or Debian's package, so it is optional
    daemon = journal = None

log = logging.getLogger(__name__)


def configure_logging(identifier: str, level: int | str = logging.INFO) -> None:
    """Log to the journal when run as a unit, else to standard error.

    Upper-case keys of a record's `extra` become journal fields, as in `journalctl PLACE=bakery`.
    """
    if journal and "JOURNAL_STREAM" in os.environ and "NOTIFY_SOCKET" in os.environ:
        handler = journal.JournalHandler(SYSLOG_IDENTIFIER=identifier)
        logging.basicConfig(level=level, handlers=[handler], format="%(message)s", force=True)
    else:
        logging.basicConfig(level=level, format="%(asctime)s %(levelname)s %(message)s", force=True)
    if daemon is None and "NOTIFY_SOCKET" in os.environ:
        log.error("systemd waits for a notification, but systemd-python is missing: install python3-systemd")


def notify_ready(status: str = "running") -> None:
    _notify(f"READY=1\nSTATUS={_one_line(status)}")


def notify_status(status: str) -> None:
    """Set the line that `systemctl status` shows."""
    _notify(f"STATUS={_one_line(status)}")


def notify_stopping() -> None:
    _notify("STOPPING=1")


class Watchdog:
    """Call `feed` wherever real work gets done, as often as is convenient."""

    def __init__(self) -> None:
        self._interval_s = int(os.environ.get("WATCHDOG_USEC", "0")) / 1e6 / 4
        self._due_s = 0.0

    def feed(self) -> None:
        if self._interval_s and (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + self._interval_s
            _notify("WATCHDOG=1")


def stop_on_signals() -> threading.Event:
    """An event that SIGTERM and Ctrl-C set. Call it from the main thread."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # From another thread, because the interrupted one may be holding the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def _notify(message: str) -> None:
    if daemon:
        daemon.notify(message)


def _one_line(text: str) -> str:
    return " ".join(text.split())
