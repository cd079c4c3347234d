"""What a worker does with a query, whichever way it arrived."""

import logging
import time

from waysight.errors import PayloadError
from waysight.query import Query, refusal, unpack
from waysight.results import TEMPORARY_REASONS, Reason, Result
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.sightings import record_sighting
from waysight_hub.errors import StorageError
from waysight_hub.recognition.index import Index
from waysight_hub.recognition.live import LiveIndexes
from waysight_hub.workers.messages import Answer

log = logging.getLogger(__name__)

_OPENING_S = 1.0
_OPENING_POLL_S = 0.01


class Answerer:
    def __init__(self, catalogue: Catalogue, indexes: LiveIndexes) -> None:
        self._catalogue, self._indexes = catalogue, indexes
        self._opening_since_s: dict[str, float] = {}
        self._problem: str | None = None

    def answer(self, payload: bytes, device: str | None) -> Answer:
        """Never raises. With a `device`, the sighting is recorded before the answer is returned."""
        started_s = time.perf_counter()
        try:
            answer = self._answer(payload, device)
        except PayloadError as error:
            answer = Answer.of(refusal(payload, error.reason, str(error)))
        except StorageError as error:
            self._complain(str(error))
            answer = Answer.of(
                refusal(payload, Reason.OVERLOADED, "the hub cannot read its catalogue just now")
            )
        except Exception:
            log.exception("a query from %s failed", device or "HTTP")
            answer = Answer.of(refusal(payload, Reason.INTERNAL_ERROR, "the hub failed; its log says why"))
        answer.duration_s = time.perf_counter() - started_s
        return answer

    def _answer(self, payload: bytes, device: str | None) -> Answer:
        query = unpack(payload)
        result = self._recognize(query, payload)
        answer = Answer.of(result)
        if device is None or query.capture.rehearsal or result.reason in TEMPORARY_REASONS:
            return answer
        try:
            record_sighting(self._catalogue, device, query.capture, payload, result)
            self._problem = None
        except StorageError as error:
            self._complain(f"sightings are not being recorded: {error}")
            # A historical query is sent only to be recorded, so it is better left in the device's spool.
            if query.capture.historical:
                return Answer.of(
                    refusal(payload, Reason.OVERLOADED, "the hub cannot record sightings just now")
                )
            answer.is_sighting_lost = True
        return answer

    def _recognize(self, query: Query, payload: bytes) -> Result:
        try:
            return self._index_for(query).recognize(payload)
        except PayloadError as error:
            return refusal(payload, error.reason, str(error))

    def _index_for(self, query: Query) -> Index:
        """An earlier model's index opens at its first query, in each worker. That is worth a short wait."""
        while True:
            try:
                return self._indexes.index_for(query.model_id, query.method)
            except PayloadError as error:
                if error.reason is not Reason.INDEXING:
                    raise
                since_s = self._opening_since_s.setdefault(query.model_id, time.monotonic())
                if time.monotonic() - since_s > _OPENING_S:
                    raise
                time.sleep(_OPENING_POLL_S)

    def _complain(self, problem: str) -> None:
        if problem != self._problem:
            log.error("%s", problem)
        self._problem = problem
