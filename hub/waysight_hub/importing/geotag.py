"""Placing photos and videos on a track by their time. This machine's own time zone never counts."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from waysight.errors import WaysightError
from waysight.geo import Position
from waysight_hub.importing.entries import ImportOptions
from waysight_io.tracks import read_tracks

_OFFSET = re.compile(r"(?:UTC|GMT)?([-+])(1[0-4]|0?[0-9])(?::?([0-5][0-9]))?", re.IGNORECASE)
_MAX_CLOCK_ERROR_S = 10**9


class Geotagger:
    def __init__(self, tracks: list[Path], options: ImportOptions) -> None:
        if not abs(options.clock_ahead_s) < _MAX_CLOCK_ERROR_S:
            raise WaysightError(f"--clock-ahead {options.clock_ahead_s} is not a number of seconds")
        self.track = read_tracks(tracks)
        self._zone = parse_zone(options.tz) if options.tz else None
        self._clock_ahead_s = options.clock_ahead_s

    def position_at(self, taken: datetime | None) -> Position | None:
        if taken is None:
            raise WaysightError("it has no time to look up on the track")
        return self.track.at(self.true_time_s(taken)).position

    def true_time_s(self, time: datetime) -> float:
        if not 1971 <= time.year <= 3000:
            raise WaysightError(f"its time, {time}, cannot be right")
        if time.tzinfo is None:
            if self._zone is None:
                raise WaysightError(f"its time, {time}, has no UTC offset: give --tz, such as Europe/Rome")
            time = time.replace(tzinfo=self._zone)
            if time.utcoffset() != time.replace(fold=1).utcoffset():
                raise WaysightError(
                    f"the clocks changed at {time:%F %R}: give --tz as an offset, such as +02:00"
                )
        return time.timestamp() - self._clock_ahead_s


def parse_zone(text: str) -> tzinfo:
    if offset := _OFFSET.fullmatch(text.strip()):
        sign, hours, minutes = offset.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    try:
        return ZoneInfo(text.strip())
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise WaysightError(f"--tz {text!r} is neither a zone such as Europe/Rome nor an offset") from error
