"""The indexes of a running hub. Each is built and kept up in the background, so no query waits for one."""

import logging
import shutil
import threading
import time
from contextlib import suppress

import waysight
from waysight import Model
from waysight.errors import PayloadError, WaysightError
from waysight.finder import DEFAULT_MEMORY_MB
from waysight.query import Method
from waysight.results import Reason
from waysight_hub.catalogue import models
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.errors import StorageError
from waysight_hub.recognition.describing import describe_missing
from waysight_hub.recognition.index import Index, index_folder

log = logging.getLogger(__name__)

_POLL_S = 0.5
_RETRY_S = 10
_PATIENCE_S = 5
_IDLE_S = 24 * 3600
"""After this long with no query, an index that is not current gives back its memory."""


class _Keeper:
    """Has every photo described for one model, then keeps it so."""

    def __init__(self, catalogue: Catalogue, model: Model, memory_mb: int) -> None:
        self.index = Index(catalogue, model, memory_mb, _PATIENCE_S)
        self.ready = threading.Event()
        self.stop = threading.Event()
        self.used_s = time.monotonic()
        self.photos_left = 0
        self._catalogue = catalogue
        threading.Thread(target=self._run, name=f"index-{model.id}", daemon=True).start()

    def _run(self) -> None:
        while not self.stop.is_set():
            try:
                if self.ready.is_set():
                    self._keep_up()
                else:
                    self._build()
            except Exception as error:
                is_bug = not isinstance(error, WaysightError)
                log.error("cannot index for model %s: %s", self.index.model.id, error, exc_info=is_bug)
                self.stop.wait(_RETRY_S)
            self.stop.wait(_POLL_S)

    def _build(self) -> None:
        model = self.index.model
        with suppress(StorageError):  # A full disk must not stop recognition.
            models.store_model(self._catalogue, model, models.SHIPPED)
        self._describe()
        if self.stop.is_set():
            return
        waysight.compile_kernels(model.methods[0])
        self.ready.set()
        log.info("answering for model %s", model.id)

    def _keep_up(self) -> None:
        self.index.follow_changes()
        self._describe()
        if self.index.is_wanted_whole:
            self.index.prepare()

    def _describe(self) -> None:
        for done, total in describe_missing(self._catalogue, self.index.model):
            self.photos_left = total - done
            if self.stop.is_set():
                return


class LiveIndexes:
    def __init__(self, catalogue: Catalogue, memory_mb: int = DEFAULT_MEMORY_MB) -> None:
        self.current: dict[Method, Model] = {}
        """What devices should use. A rolled-out model appears here once it is fully indexed."""
        self._catalogue, self._memory_mb = catalogue, memory_mb
        self._keepers: dict[str, _Keeper] = {}
        self._wanted: dict[Method, str] = {}
        self._revision = -1
        self._lock = threading.Lock()

    def index_for(self, model_id: str, method: Method) -> Index:
        """Raises `PayloadError` when the model is unknown, or its index is still being built."""
        keeper = self._keeper(model_id, method)
        keeper.used_s = time.monotonic()
        if not keeper.ready.is_set():
            raise PayloadError(Reason.INDEXING, f"the catalogue is being indexed for model {model_id}")
        return keeper.index

    def follow_rollouts(self) -> None:
        """Call this often, from one thread."""
        if (revision := self._catalogue.revision()) != self._revision:
            self._wanted = models.current_model_ids(self._catalogue)
            self._drop(retired := models.retired_model_ids(self._catalogue))
            for model_id in retired:
                shutil.rmtree(index_folder(self._catalogue) / model_id, ignore_errors=True)
            self._revision = revision
        wanted = {method: self._keeper(model_id, method) for method, model_id in self._wanted.items()}
        self.current = self.current | {
            m: keeper.index.model for m, keeper in wanted.items() if keeper.ready.is_set()
        }
        self._drop(
            {
                key
                for key, keeper in self._keepers.copy().items()
                if time.monotonic() - keeper.used_s > _IDLE_S
            }
        )

    def photos_to_index(self) -> int:
        return sum(keeper.photos_left for keeper in self._keepers.copy().values())

    def model_ids(self) -> list[str]:
        return [key for key, keeper in self._keepers.copy().items() if keeper.ready.is_set()]

    def close(self) -> None:
        for keeper in self._keepers.copy().values():
            keeper.stop.set()

    def _keeper(self, model_id: str, method: Method) -> _Keeper:
        if keeper := self._keepers.get(model_id):
            return keeper
        if not (model := models.model_for_query(self._catalogue, model_id, method)):
            raise PayloadError(Reason.UNKNOWN_MODEL, f"this hub has no model {model_id}")
        with self._lock:
            if model_id not in self._keepers:
                self._keepers[model_id] = _Keeper(self._catalogue, model, self._memory_mb)
            return self._keepers[model_id]

    def _drop(self, model_ids: set[str]) -> None:
        for model_id in model_ids - set(self._wanted.values()):
            if keeper := self._keepers.pop(model_id, None):
                keeper.stop.set()
