"""Enrolments on their way to the hub: a folder for each, holding the photos that have no receipt yet."""

import logging
import math
import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from waysight.errors import WaysightError
from waysight_edge.delivery.link import Link
from waysight_edge.storage import rename_durably, try_writing, write_atomically
from waysight_io import uploads
from waysight_io.uploads import EnrolmentPhoto, Receipt

log = logging.getLogger(__name__)

MAX_ENROLMENTS = 500
_FIRST_RETRY_S, _LONGEST_RETRY_S = 10.0, 600.0
_PHOTO, _REFUSED, _REASON = ".photo", ".refused", "reason.txt"


class Outbox:
    """The disk is the only state, so any thread may use it."""

    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "enrolments"

    def add(self, photos: Sequence[EnrolmentPhoto]) -> None:
        """All of the photos are on disk when this returns, or none is."""
        if len(self.waiting()) >= MAX_ENROLMENTS:
            raise WaysightError(f"{MAX_ENROLMENTS} places are waiting already; let them reach the hub first")
        name = photos[0].enrolment_id
        partial = self._folder / f"{name}.partial"
        try:
            for photo in photos:
                write_atomically(partial / f"{photo.number:02}{_PHOTO}", msgspec.msgpack.encode(photo))
            rename_durably(partial, self._folder / name)
        except OSError as error:
            shutil.rmtree(partial, ignore_errors=True)
            raise WaysightError(f"cannot save the photos in {self._folder}: {error.strerror}") from error

    def waiting(self) -> list[Path]:
        return [folder for folder in self._folders() if not folder.suffix]

    def refusals(self) -> list[str]:
        """Why the hub would not take an enrolment. Its photos are kept."""
        reasons = [folder / _REASON for folder in self._folders() if folder.suffix == _REFUSED]
        return [reason.read_text("utf-8", "replace") for reason in reasons if reason.is_file()]

    def next_photo(self) -> EnrolmentPhoto | None:
        for folder in self.waiting():
            if not (paths := sorted(folder.glob(f"*{_PHOTO}"))):
                shutil.rmtree(folder)
                continue
            try:
                return msgspec.msgpack.decode(paths[0].read_bytes(), type=EnrolmentPhoto)
            except (msgspec.DecodeError, ValueError, WaysightError) as error:
                self._set_aside(folder, f"{paths[0]} is damaged, or from a newer Waysight: {error}")
        return None

    def settle(self, photo: EnrolmentPhoto, error: str | None) -> None:
        folder = self._folder / photo.enrolment_id
        if error:
            self._set_aside(folder, f"{photo.name}: {error}")
        else:
            (folder / f"{photo.number:02}{_PHOTO}").unlink(missing_ok=True)

    def _folders(self) -> list[Path]:
        try:
            return sorted(path for path in self._folder.iterdir() if path.is_dir())
        except OSError:
            return []

    def _set_aside(self, folder: Path, reason: str) -> None:
        log.warning("an enrolment cannot be delivered: %r", reason, extra={"PART": "enrolment"})
        try_writing(folder / _REASON, reason.encode())
        rename_durably(folder, folder.with_suffix(_REFUSED))


class EnrolmentSender:
    """One photo at a time, so that live queries are not held up, and each until its receipt comes."""

    def __init__(self, outbox: Outbox, link: Link) -> None:
        self.problem: str | None = None
        self._outbox, self._link = outbox, link
        self._photo: EnrolmentPhoto | None = None
        self._due_s, self._retry_s = -math.inf, _FIRST_RETRY_S

    def advance(self, now_s: float, affordable: bool) -> None:
        if not self._link.hub_online:
            self._due_s = -math.inf
        elif affordable and now_s >= self._due_s:
            try:
                self._photo, self.problem = self._outbox.next_photo(), None
            except OSError as error:
                self._fail(error, now_s)
            if self._photo:
                self._link.publish(uploads.ENROLMENT, msgspec.msgpack.encode(self._photo))
                self._due_s = now_s + self._retry_s
                self._retry_s = min(2 * self._retry_s, _LONGEST_RETRY_S)

    def hear(self, receipt: Receipt, now_s: float) -> None:
        photo = self._photo
        if photo and (receipt.enrolment_id, receipt.number) == (photo.enrolment_id, photo.number):
            self._photo, self._due_s, self._retry_s = None, -math.inf, _FIRST_RETRY_S
            try:
                self._outbox.settle(photo, receipt.error)
            except OSError as error:
                self._fail(error, now_s)

    def _fail(self, error: OSError, now_s: float) -> None:
        """A card that has turned read-only must not make one photo go round and round."""
        self.problem = f"cannot update the waiting enrolments: {error}"
        self._photo, self._due_s = None, now_s + _LONGEST_RETRY_S
