"""Pictures from devices, stored on a thread of their own so that they delay no query."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass

from waysight_hub.errors import StorageError
from waysight_hub.review.uploads import receive_upload
from waysight_hub.server.hub import Hub
from waysight_hub.workers.admission import FairQueue, RateLimiter
from waysight_io.uploads import MAX_ENROLLED_PHOTOS, VIEW, Receipt

log = logging.getLogger(__name__)

MAX_UPLOAD_BYTES = 2_000_000
UPLOADS_PER_SECOND = MAX_ENROLLED_PHOTOS // 2
"""For each device. Its burst is one whole enrolment."""
_MAX_WAITING = 64


@dataclass(frozen=True)
class _Upload:
    sender: str
    leaf: str
    payload: bytes
    can_wait: bool


class UploadDesk:
    """What it drops gets no receipt, so a device sends an enrolment's photo again."""

    def __init__(self, hub: Hub, confirm: Callable[[str, Receipt], None]) -> None:
        self._hub, self._confirm = hub, confirm
        self._rate = RateLimiter(UPLOADS_PER_SECOND)
        self._queue: FairQueue[_Upload] = FairQueue(_MAX_WAITING)
        self._changed = threading.Condition()
        threading.Thread(target=self._work, name="uploads", daemon=True).start()

    def submit(self, device: str, leaf: str, payload: bytes) -> None:
        is_dropped = len(payload) > MAX_UPLOAD_BYTES or not self._rate.allows(device)
        if not is_dropped:
            with self._changed:
                is_dropped = bool(self._queue.put(_Upload(device, leaf, payload, can_wait=leaf == VIEW)))
                self._changed.notify()
        if is_dropped:
            self._hub.metrics.count_dropped("upload")

    def _work(self) -> None:
        while True:
            with self._changed:
                upload = self._changed.wait_for(self._queue.take)
            assert upload
            try:
                if receipt := receive_upload(self._hub.catalogue, upload.sender, upload.leaf, upload.payload):
                    self._confirm(upload.sender, receipt)
            except Exception as error:
                is_bug = not isinstance(error, StorageError)
                log.error("an upload from %s was not stored: %s", upload.sender, error, exc_info=is_bug)
                self._hub.metrics.count_dropped("upload")
