"""What the field page shows, and what each of its buttons does. Messages are written for its user."""

import itertools
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from waysight.errors import WaysightError
from waysight_edge.delivery.enrolments import Outbox
from waysight_edge.explanations import explain_reason
from waysight_edge.field.enrolment import Enrolment
from waysight_edge.field.follower import Follower
from waysight_edge.field.preview import preview_of
from waysight_edge.pictures import from_jpeg, outgoing_jpeg
from waysight_edge.sensors.base import Locator
from waysight_edge.settings import Settings
from waysight_edge.trials.recording import SUFFIX, Named, Verdict
from waysight_io.uploads import MAX_ENROLLED_PHOTOS

_LISTED_RECORDINGS = 20
_THUMBNAIL_PX = 160


class Command(Struct, frozen=True):
    """The body of any button's request."""

    name: str = ""
    verdict: Verdict = "right"
    place: Named | None = None


class Reply(Struct, frozen=True):
    message: str = ""
    tone: Literal["good", "doubt", "bad"] = "good"


def new_recording_path(state_dir: Path, unix_s: float) -> Path:
    """A device with no clock can start twice in the same second."""
    stem = time.strftime("%Y-%m-%d-%H%M%S", time.gmtime(unix_s))
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := state_dir / "recordings" / (name + SUFFIX)).exists())


class FieldKit:
    def __init__(
        self, settings: Settings, follower: Follower, locator: Locator, finish: Callable[[], None]
    ) -> None:
        self._settings, self._follower, self._locator, self._finish = settings, follower, locator, finish
        self._outbox = Outbox(settings.state_dir)
        self._enrolling = threading.Lock()
        self._enrolment: Enrolment | None = None
        self._thumbnails: list[bytes] = []
        self.actions: dict[str, Callable[[Command], Reply]] = {
            "recognise": self._recognise,
            "enrol": self._start_enrolment,
            "photo": self._take_photo,
            "undo": self._undo_photo,
            "save": self._save_enrolment,
            "discard": self._discard_enrolment,
            "record": self._start_recording,
            "tap": self._tap,
            "stop": self._stop_recording,
            "finish": self._end,
        }

    def status(self) -> dict[str, Any]:
        follower = self._follower
        now_s = follower.looked_s = time.monotonic()
        views, state, recorder, enrolment = (
            follower.fresh_views(),
            follower.state,
            follower.recorder,
            self._enrolment,
        )
        motion, heard_s = self._locator.motion_at(now_s), self._locator.heard_s
        return {
            "device": self._settings.id,
            "preview": preview_of(views[-1], self._settings) if views else None,
            "place": state.place and Named(state.place.id, state.place.name),
            "obstacle": state.reason and explain_reason(state.reason),
            "health": follower.health,
            "uses_gps": self._settings.gps_source != "none",
            "fix": motion and motion.fix,
            "fix_age_s": heard_s and now_s - heard_s,
            "ranking": self._ranking(),
            "enrolment": enrolment
            and {
                "name": enrolment.name,
                "instruction": enrolment.instruction,
                "thumbnails": self._thumbnails,
                "enough": enrolment.is_enough,
                "full": len(enrolment.photos) == MAX_ENROLLED_PHOTOS,
            },
            "enrolments_waiting": len(self._outbox.waiting()),
            "refusals": self._outbox.refusals(),
            "recording": recorder
            and {
                "seconds": recorder.seconds,
                "bytes": recorder.bytes,
                "taps": recorder.taps,
                "problem": recorder.problem,
            },
            "recordings": [{"name": name, "bytes": size} for name, (_, size) in self._listed_recordings()],
        }

    def recordings(self) -> dict[str, tuple[Path, int]]:
        """The finished ones in the state folder, by name."""
        running = recorder.path if (recorder := self._follower.recorder) else None
        found = {}
        for path in (self._settings.state_dir / "recordings").glob(f"*{SUFFIX}"):
            try:
                found[path.name] = (path, path.stat().st_size)
            except OSError:
                continue
        return {name: listing for name, listing in found.items() if listing[0] != running}

    def _listed_recordings(self) -> list[tuple[str, tuple[Path, int]]]:
        return sorted(self.recordings().items(), reverse=True)[:_LISTED_RECORDINGS]

    def _ranking(self) -> list[dict[str, Any]]:
        if (latest := self._follower.result) is None or self._follower.state.reason:
            return []
        matched = latest.place
        return [
            {
                "id": entry.id,
                "name": entry.name or entry.id,
                "inliers": entry.inliers,
                "distance_m": entry.distance_m,
                "matched": matched is not None and matched.id == entry.id,
            }
            for entry in latest.ranking[:3]
        ]

    def _recognise(self, _: Command) -> Reply:
        result = self._follower.recognise()
        if result.place:
            return Reply(f"This is {result.place.name}.")
        return Reply(explain_reason(result.reason or ""), "doubt")

    def _start_enrolment(self, command: Command) -> Reply:
        with self._enrolling:
            if self._enrolment:
                raise WaysightError(f"Save or discard {self._enrolment.name} first.")
            self._enrolment, self._thumbnails = Enrolment(command.name, self._settings), []
        if place := self._follower.state.place:
            return Reply(f"What is in view is known already, as {place.name}.", "doubt")
        return Reply()

    def _take_photo(self, _: Command) -> Reply:
        with self._enrolling:
            enrolment = self._begun()
            doubt = enrolment.add(self._follower.steadiest_view())
            photo = enrolment.photos[-1]
            grey = from_jpeg(photo.jpeg)
            assert grey is not None
            self._thumbnails = [*self._thumbnails, outgoing_jpeg(grey, (), 70, _THUMBNAIL_PX)]
        if not doubt and photo.fix is None and self._settings.gps_source != "none":
            doubt = "Taken, but with no GPS fix. Wait for one, or the operator must place it on the map."
        return Reply(doubt, "doubt") if doubt else Reply(f"Photo {len(self._thumbnails)} taken.")

    def _undo_photo(self, _: Command) -> Reply:
        with self._enrolling:
            del self._begun().photos[-1:]
            self._thumbnails = self._thumbnails[:-1]
        return Reply()

    def _save_enrolment(self, _: Command) -> Reply:
        with self._enrolling:
            enrolment = self._begun()
            self._outbox.add(enrolment.messages())
            self._enrolment = None
        return Reply(f"{enrolment.name} is saved. It will be recognised once the operator approves it.")

    def _discard_enrolment(self, _: Command) -> Reply:
        with self._enrolling:
            self._enrolment = None
        return Reply()

    def _begun(self) -> Enrolment:
        if self._enrolment is None:
            raise WaysightError("Name the place first.")
        return self._enrolment

    def _start_recording(self, _: Command) -> Reply:
        unix_s = self._follower.clock.unix_s(time.monotonic())
        self._follower.start_recording(new_recording_path(self._settings.state_dir, unix_s))
        return Reply()

    def _tap(self, command: Command) -> Reply:
        self._follower.tap(command.verdict, command.place)
        if command.verdict == "nothing" or (command.verdict == "right" and not command.place):
            return Reply("Noted: nothing here.")
        if command.place is None:
            return Reply("Noted: a place was missed.")
        return Reply(f"Noted: this is {'' if command.verdict == 'right' else 'not '}{command.place.name}.")

    def _stop_recording(self, _: Command) -> Reply:
        if (recorder := self._follower.stop_recording()) is None:
            return Reply()
        if recorder.problem:
            return Reply(f"The recording ended early: {recorder.problem}.", "bad")
        return Reply(f"Saved as {recorder.path.name}.") if recorder.bytes else Reply("No frame came.", "bad")

    def _end(self, _: Command) -> Reply:
        with self._enrolling:
            if self._enrolment and self._enrolment.photos:
                raise WaysightError(f"Save or discard {self._enrolment.name} first.")
        self._finish()
        return Reply("The field kit has stopped.")
