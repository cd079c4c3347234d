"""The newest status message of each device, held until the next write to the database."""

import threading

from waysight_hub.catalogue.database import Catalogue
from waysight_hub.errors import StorageError
from waysight_hub.fleet.status import QUERY, SNAPSHOT, save_reports
from waysight_io.topics import ONLINE, Address

RETAINED_LEAVES = ("availability", "state", "health", "info")
MAX_REPORT_BYTES = 16_384
MAX_SNAPSHOT_BYTES = 1_000_000
MAX_DEVICES = 20_000
_MAX_PENDING_BYTES = 64_000_000


class ReportBuffer:
    """However fast a device publishes, it costs one write for each topic at each flush."""

    def __init__(self) -> None:
        self.online: set[str] = set()
        self._devices: set[str] = set()
        self._pending: dict[Address, bytes | None] = {}
        self._pending_bytes = 0
        self._lock = threading.Lock()

    def note_query(self, device: str) -> None:
        if device not in self._devices and len(self._devices) < MAX_DEVICES:
            self._devices.add(device)
            self._hold(Address("device", device, QUERY), b"")

    def note(self, address: Address, payload: bytes) -> bool:
        """Whether it was within the limits. An empty payload clears the topic, as on the broker."""
        if address.leaf == SNAPSHOT:
            fits = len(payload) <= MAX_SNAPSHOT_BYTES and payload.startswith(b"\xff\xd8")
        else:
            fits = len(payload) <= MAX_REPORT_BYTES
        has_room = address.name in self._devices or len(self._devices) < MAX_DEVICES
        if not (fits and has_room and self._pending_bytes < _MAX_PENDING_BYTES):
            return False
        self._devices.add(address.name)
        if address.leaf == "availability":
            (self.online.add if payload == ONLINE else self.online.discard)(address.name)
        self._hold(address, payload or None)
        return True

    def flush(self, catalogue: Catalogue) -> dict[Address, bytes | None]:
        """Write what is held, and return it. If that fails, it is held for the next time."""
        with self._lock:
            pending, self._pending, self._pending_bytes = self._pending, {}, 0
        try:
            if pending:
                save_reports(catalogue, pending)
        except StorageError:
            for address, content in pending.items():
                self._hold(address, content, replace=False)
            raise
        return pending

    def _hold(self, address: Address, content: bytes | None, *, replace: bool = True) -> None:
        with self._lock:
            if replace or address not in self._pending:
                self._pending_bytes += len(content or b"") - len(self._pending.get(address) or b"")
                self._pending[address] = content
