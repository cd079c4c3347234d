"""A running hub as its MQTT and HTTP faces see it."""

import os
import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Self

import msgspec

from waysight.query import MAX_PAYLOAD_BYTES, Method, refusal
from waysight.results import Reason, Result
from waysight_hub.catalogue import models
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.server.metrics import Metrics
from waysight_hub.settings import Settings
from waysight_hub.work import CORES
from waysight_hub.workers.messages import Answer, Question, Setup
from waysight_hub.workers.pool import Job, WorkerPool

if TYPE_CHECKING:
    from waysight import Model
    from waysight_hub.recognition.check import PlaceRating
    from waysight_hub.recognition.index import Index

_NO_DEVICE = "@http"


class Hub:
    """Entering it starts the workers, which `submit` and `answer` need."""

    def __init__(self, catalogue: Catalogue, settings: Settings) -> None:
        self.catalogue = catalogue
        self.settings = settings
        count = settings.workers or CORES
        setup = Setup(
            os.fsencode(catalogue.folder), catalogue.backend.url, -(-settings.index_memory_mb // count)
        )
        self.workers = WorkerPool(setup, count)
        self.metrics = Metrics(self.workers)
        self.announced: dict[Method, str] = {}
        """The models that devices were last told to use. During a rollout, still the previous ones."""
        self._model_for = lru_cache(len(Method))(partial(models.model_for_query, catalogue))
        self._index: Index | None = None
        self._indexing = threading.Lock()

    def __enter__(self) -> Self:
        self.workers.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.close()

    def submit(self, payload: bytes, device: str | None, deliver: Callable[[Answer], None]) -> None:
        """Never waits. With a `device`, the sighting is recorded before the answer is delivered."""

        def count_and_deliver(answer: Answer) -> None:
            self.metrics.count_answer(answer)
            deliver(answer)

        if len(payload) > MAX_PAYLOAD_BYTES:
            deliver(self.refuse(payload, Reason.OVERSIZED, f"over the limit of {MAX_PAYLOAD_BYTES} bytes"))
        else:
            self.workers.submit(Job(device or _NO_DEVICE, Question(payload, device), count_and_deliver))

    def answer(self, payload: bytes, device: str | None = None) -> Result:
        answer: Future[Answer] = Future()
        self.submit(payload, device, answer.set_result)
        return msgspec.json.decode(answer.result().json, type=Result)

    def refuse(self, payload: bytes, reason: Reason, message: str) -> Answer:
        answer = Answer.of(refusal(payload, reason, message))
        self.metrics.count_answer(answer)
        return answer

    def model(self, method: Method = Method.DEFAULT) -> "Model":
        """The one that devices use now."""
        model_id = self.announced.get(method)
        return (model_id and self._model_for(model_id, method)) or models.current_model(
            self.catalogue, method
        )

    def index(self) -> "Index":
        """Of that model, in this process, for work that needs more of it than an answer."""
        from waysight_hub.recognition.index import Index  # Most hubs never need the recogniser here.

        with self._indexing:
            model = self.model()
            if not self._index or self._index.model.id != model.id:
                self._index = Index.complete(self.catalogue, model)
            return self._index

    def check(self, only: Collection[str] | None = None) -> "list[PlaceRating]":
        from waysight_hub.recognition.check import check_places

        return check_places(self.catalogue, self.index(), only=only)
