"""The model that a device encodes with: the hub's current one, kept on disk across restarts."""

import logging
from pathlib import Path

import waysight
from waysight import Model
from waysight.errors import WaysightError
from waysight.query import Method
from waysight_edge.storage import try_writing

log = logging.getLogger(__name__)


class ModelStore:
    def __init__(self, method: Method, folder: Path | None = None) -> None:
        self.method = method
        self.problem: str | None = None
        self._path = folder / f"model-{method}.bin" if folder else None
        saved = self._saved()
        self.current = saved or waysight.default_model(method)
        self._is_hubs = saved is not None

    def presume(self, model: Model) -> None:
        """Until a hub names its model, that of a pack made by the hub is the best guess."""
        if not self._is_hubs:
            self.current = model

    def _saved(self) -> Model | None:
        try:
            return Model.load(self._path) if self._path and self._path.exists() else None
        except (WaysightError, OSError) as error:
            log.warning("the saved model is unusable, and will be fetched again: %s", error)
            return None

    def select(self, model_id: str) -> bool:
        """Switch to a model that is at hand. False means that it must be downloaded."""
        if model_id != self.current.id:
            shipped = waysight.default_model(self.method)
            if model_id != shipped.id:
                return False
            self._switch(shipped)
        elif not self._is_hubs:
            self._keep()
        self.problem = None
        return True

    def install(self, model_id: str, data: bytes) -> bool:
        """Switch to a downloaded model, unless it is not what its name says."""
        try:
            model = Model.from_bytes(data)
            if model.id != model_id:
                raise WaysightError(f"its hash is {model.id}")
            if self.method not in model.methods:
                raise WaysightError(f"it is not for the method {self.method}")
        except WaysightError as error:
            self.problem = (
                f"the hub's model {model_id} was refused: {error}; restart the hub to publish it anew"
            )
            return False
        self.problem = None
        self._switch(model)
        return True

    def _switch(self, model: Model) -> None:
        log.info("switching to model %s", model.id, extra={"MODEL": model.id})
        self.current = model
        self._keep()

    def _keep(self) -> None:
        self._is_hubs = True
        if self._path:
            try_writing(self._path, self.current.to_bytes())
