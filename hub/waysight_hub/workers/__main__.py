"""A worker: it answers one question at a time on the socket that it inherits, and ends when that closes."""

import faulthandler
import gc
import os
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import msgspec

from waysight.errors import WaysightError
from waysight.query import Method
from waysight_hub.catalogue import models
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.recognition.describing import undescribed_photos
from waysight_hub.recognition.live import LiveIndexes
from waysight_hub.workers.answering import Answerer
from waysight_hub.workers.messages import Answer, Pulse, Question, Setup
from waysight_io.service import configure_logging

_PULSE_S = 0.5
_STARTING_POLL_S = 0.02
_FIRST_INDEX_S = 600


class Worker:
    def __init__(self, hub: Connection) -> None:
        setup = msgspec.msgpack.decode(hub.recv_bytes(), type=Setup)
        self._hub, self._sending = hub, threading.Lock()
        self._catalogue = Catalogue(Path(os.fsdecode(setup.folder)), setup.database)
        self._indexes = LiveIndexes(self._catalogue, memory_mb=setup.index_memory_mb)

    def run(self) -> None:
        with suppress(WaysightError):  # The hub's upkeep reports a database that is out of reach.
            self._open_current_index()
        gc.freeze()
        threading.Thread(target=self._pulse, name="pulse", daemon=True).start()
        answerer, decoder = Answerer(self._catalogue, self._indexes), msgspec.msgpack.Decoder(Question)
        while True:
            question = decoder.decode(self._hub.recv_bytes())
            self._send(answerer.answer(question.payload, question.device))

    def _open_current_index(self) -> None:
        """Wait for it, unless photos must first be described: devices on the previous model should not wait."""
        if undescribed_photos(self._catalogue, models.current_model_ids(self._catalogue)[Method.DEFAULT]):
            return
        deadline_s = time.monotonic() + _FIRST_INDEX_S
        # Nothing is sent before the first pulse, so the socket is readable only if the hub has gone.
        while (
            not self._indexes.current
            and time.monotonic() < deadline_s
            and not self._hub.poll(_STARTING_POLL_S)
        ):
            self._indexes.follow_rollouts()

    def _pulse(self) -> None:
        indexes = self._indexes
        with suppress(OSError):
            while True:
                with suppress(WaysightError):
                    indexes.follow_rollouts()
                current = {method: model.id for method, model in indexes.current.items()}
                self._send(Pulse(current, indexes.model_ids(), indexes.photos_to_index()))
                time.sleep(_PULSE_S)

    def _send(self, message: Answer | Pulse) -> None:
        with self._sending:
            self._hub.send_bytes(msgspec.msgpack.encode(message))


def main() -> None:
    faulthandler.enable()
    configure_logging("waysight-hub")
    # Else a query waits 5 ms at a time behind the threads that index.
    sys.setswitchinterval(0.0005)
    with suppress(EOFError, ConnectionError):
        Worker(Connection(int(sys.argv[1]))).run()
    os._exit(0)  # Without waiting for a background index, which loses nothing by it.


if __name__ == "__main__":
    main()
