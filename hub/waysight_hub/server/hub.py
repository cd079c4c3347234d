"""What a running hub does with a query, whichever way it arrived."""

import logging
import time

from waysight import Model
from waysight.errors import PayloadError
from waysight.query import Method, refusal, unpack
from waysight.results import TEMPORARY_REASONS, Reason, Result
from waysight_hub.catalogue import models
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.sightings import record_sighting
from waysight_hub.errors import StorageError
from waysight_hub.recognition.check import PlaceRating, check_places
from waysight_hub.recognition.live import LiveIndexes
from waysight_hub.server.metrics import Metrics
from waysight_hub.settings import Settings

log = logging.getLogger(__name__)


class Hub:
    def __init__(self, catalogue: Catalogue, settings: Settings) -> None:
        self.catalogue = catalogue
        self.settings = settings
        self.indexes = LiveIndexes(catalogue)
        self.metrics = Metrics()
        self._can_record = True

    def answer(self, payload: bytes, device: str | None = None) -> Result:
        """Never raises. With a `device`, the sighting is on disk before the result is returned."""
        started_s = time.perf_counter()
        try:
            result = self._answer(payload, device)
        except PayloadError as error:
            result = refusal(payload, error.reason, str(error))
        except StorageError as error:
            log.error("%s", error)
            result = refusal(payload, Reason.OVERLOADED, "the hub cannot read its catalogue just now")
        except Exception:
            log.exception("a query from %s failed", device or "HTTP")
            result = refusal(payload, Reason.INTERNAL_ERROR, "the hub failed; its log says why")
        self.metrics.count_answer(result, time.perf_counter() - started_s)
        return result

    def refuse(self, payload: bytes, reason: Reason, message: str) -> Result:
        result = refusal(payload, reason, message)
        self.metrics.count_result(result)
        return result

    def model(self, method: Method = Method.DEFAULT) -> Model:
        """The one that devices use now. During a rollout, that is still the previous one."""
        return self.indexes.current.get(method) or models.current_model(self.catalogue, method)

    def check(self) -> list[PlaceRating]:
        return check_places(self.catalogue, self.indexes.index_for(self.model().id, Method.DEFAULT))

    def _answer(self, payload: bytes, device: str | None) -> Result:
        query = unpack(payload)
        try:
            result = self.indexes.index_for(query.model_id, query.method).recognize(payload)
        except PayloadError as error:
            result = refusal(payload, error.reason, str(error))
        if device is None or result.reason in TEMPORARY_REASONS:
            return result
        try:
            record_sighting(self.catalogue, device, query.capture, payload, result)
            self._can_record = True
        except StorageError as error:
            if self._can_record:
                log.error("sightings are not being recorded: %s", error)
            self._can_record = False
            # A historical query is sent only to be recorded, so it is better left in the device's spool.
            if query.capture.historical:
                return refusal(payload, Reason.OVERLOADED, "the hub cannot record sightings just now")
            self.metrics.count_dropped("sighting")
        return result
