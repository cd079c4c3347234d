"""Answers queries on the device itself, from a pack."""

import contextlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import waysight
from waysight.errors import WaysightError
from waysight.query import Method

if TYPE_CHECKING:
    from waysight.pack import Pack

log = logging.getLogger(__name__)

_REMEDY = "make one with `waysight-hub pack`, and check pack.file"


def open_pack(path: Path, method: Method) -> "Pack":
    """A pack that has answered once, so that its kernels are loaded. The caller closes it."""
    from waysight.pack import Pack  # a device with no pack never needs the recogniser

    with contextlib.ExitStack() as on_failure:
        try:
            pack = on_failure.enter_context(Pack(path))
        except OSError as error:
            raise WaysightError(f"{path}: {error.strerror}; {_REMEDY}") from error
        except WaysightError as error:
            raise WaysightError(f"{error}; {_REMEDY}") from error
        if method not in pack.model.methods:
            raise WaysightError(f"{path} is for the method {pack.model.methods[0]}, not {method}; {_REMEDY}")
        noise = np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8)
        pack.recognize(waysight.encode(noise, model=pack.model, method=method))
        on_failure.pop_all()
    return pack


class PackSlot:
    """The pack that the settings name, opened again whenever its file is replaced."""

    def __init__(self, path: Path | None, method: Method) -> None:
        self.pack: Pack | None = None
        self.problem: str | None = None
        self._path, self._method = path, method
        self._opened = contextlib.ExitStack()
        self._stamp: object = object()

    def refresh(self) -> None:
        if self._path is None:
            return
        try:
            status = self._path.stat()
            stamp = (status.st_ino, status.st_size, status.st_ctime_ns)
        except OSError:
            stamp = None
        if stamp != self._stamp:
            self._stamp = stamp
            self.close()
            try:
                self.pack, self.problem = open_pack(self._path, self._method), None
            except WaysightError as error:
                self.problem = str(error)
            else:
                self._opened.push(self.pack)
                log.info("opened the pack %s", self._path, extra={"MODEL": self.pack.model.id})

    def fail(self, error: WaysightError) -> None:
        """Damage can come to light at any query. The pack is then left alone until it is replaced."""
        self.close()
        self.problem = f"{error}; {_REMEDY}"

    def close(self) -> None:
        self.pack = None
        self._opened.close()
