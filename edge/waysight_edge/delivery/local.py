"""Answers queries on the device itself, from a pack."""

import logging
import shutil
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import waysight
from waysight.errors import WaysightError
from waysight.query import Method
from waysight.results import Reason, Result
from waysight_edge.settings import Settings

if TYPE_CHECKING:
    from waysight.pack import Pack

log = logging.getLogger(__name__)

REMEDY = "make it with `waysight-hub pack`, and copy it whole"


def open_pack(path: Path, method: Method, index_folder: Path | None = None) -> "Pack":
    from waysight.pack import Pack  # a device with no pack never needs the recogniser

    try:
        pack = Pack(path, index_folder)
    except WaysightError as error:
        raise WaysightError(f"{error}; {REMEDY}") from error
    if method not in pack.model.methods:
        pack.close()
        raise WaysightError(f"{path} is not for the method {method}; make it with `--method {method}`")
    return pack


def warm_up(pack: "Pack", method: Method) -> None:
    """Build the index and load the kernels, so that no query waits for either."""
    pack.prepare()
    noise = np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8)
    pack.recognize(waysight.encode(noise, model=pack.model, method=method))


class PackSlot:
    """The pack that the settings name. When its file is replaced, the old one answers until the new can."""

    def __init__(self, settings: Settings) -> None:
        self.pack: Pack | None = None
        self._path, self._method = settings.pack.path, settings.method
        self._indexes = settings.state_dir / "pack-index"
        self._stamp: object = None
        self._opening: Future[Pack] | None = None
        self._error: str | None = None

    @property
    def is_opening(self) -> bool:
        return self._opening is not None

    @property
    def problem(self) -> str | None:
        return "the pack is being indexed" if self._opening and not self.pack else self._error

    def answer(self, payload: bytes) -> Result:
        assert self.pack
        result = self.pack.recognize(payload)
        if result.reason is Reason.INTERNAL_ERROR:  # the rest of it may still be sound
            self._error = f"{result.message}; {REMEDY}"
        return result

    def refresh(self) -> None:
        if self._opening and self._opening.done():
            self._adopt(self._opening)
        if self._path is None or self._opening:
            return
        try:
            status = self._path.stat()
        except OSError as error:
            self.close()
            self._stamp, self._error = None, f"{self._path}: {error.strerror}; check pack.file"
            return
        if (stamp := (status.st_ino, status.st_size, status.st_ctime_ns)) != self._stamp:
            self._stamp, self._opening = stamp, Future()
            index = self._indexes / f"{status.st_size}-{status.st_mtime_ns}"
            # Indexing can take a Pi longer than its watchdog allows.
            threading.Thread(target=self._open, args=[self._path, index, self._opening], daemon=True).start()

    def close(self) -> None:
        if self.pack:
            self.pack.close()
        self.pack = None

    def _open(self, path: Path, index: Path, opening: "Future[Pack]") -> None:
        pack = None
        try:
            pack = open_pack(path, self._method, index)
            warm_up(pack, self._method)
            for other in set(self._indexes.glob("*")) - {index}:
                shutil.rmtree(other, ignore_errors=True)
            opening.set_result(pack)
        except Exception as error:
            if pack:
                pack.close()
            opening.set_exception(error)

    def _adopt(self, opened: "Future[Pack]") -> None:
        self._opening = None
        if error := opened.exception():
            self._error = str(error) if isinstance(error, WaysightError) else f"{self._path}: {error!r}"
            return
        self.close()
        self.pack, self._error = opened.result(), None
        log.info("the pack holds %d places", self.pack.place_count, extra={"MODEL": self.pack.model.id})
