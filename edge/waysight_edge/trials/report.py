"""One HTML page on an outing, which needs no network and runs no script."""

import base64
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np

from waysight.geo import EARTH_RADIUS_M, Fix
from waysight_edge.explanations import explain_reason
from waysight_edge.storage import write_atomically
from waysight_edge.trials.outing import Outing
from waysight_edge.trials.recording import Entry, Header
from waysight_io.tracks import describe_span

_MAP_WIDTH, _MAP_MAX_HEIGHT, _MAP_MARGIN = 600, 420, 36
_MIN_EXTENT_M = 40.0
_MAX_TRACK_POINTS = 3000
_TRACK_GAP_S = 10.0


class _Row(NamedTuple):
    time_s: float
    judgement: str
    name: str | None
    seconds: float | None


class _Map:
    """The track in the page's own units, north up."""

    def __init__(self, track: list[tuple[float, Fix]]) -> None:
        self._origin = track[0][1]
        metres = np.array([self._metres(fix) for _, fix in track])
        low, high = metres.min(axis=0), metres.max(axis=0)
        east_m, south_m = np.maximum(high - low, [_MIN_EXTENT_M, _MIN_EXTENT_M / 4])
        self._centre = (low + high) / 2
        self._scale = min(
            (_MAP_WIDTH - 2 * _MAP_MARGIN) / east_m, (_MAP_MAX_HEIGHT - 2 * _MAP_MARGIN) / south_m
        )
        self.width, self.height = _MAP_WIDTH, round(south_m * self._scale) + 3 * _MAP_MARGIN
        self.start = self.point(self._origin)
        stride = math.ceil(len(track) / _MAX_TRACK_POINTS)
        steps, last_s = [], -math.inf
        for time_s, fix in track[::stride]:
            steps.append(
                "{}{},{}".format("M" if time_s - last_s > _TRACK_GAP_S * stride else "L", *self.point(fix))
            )
            last_s = time_s
        self.path = "".join(steps)
        longest_m = _MAP_WIDTH / 4 / self._scale
        decade = 10 ** math.floor(math.log10(longest_m))
        self.bar_m = max(step * decade for step in (1, 2, 5) if step * decade <= longest_m)
        self.bar_length = round(self.bar_m * self._scale)

    def point(self, fix: Fix) -> tuple[float, float]:
        x, y = (self._metres(fix) - self._centre) * self._scale
        return round(float(x) + self.width / 2, 1), round(float(y) + (self.height - _MAP_MARGIN / 2) / 2, 1)

    def _metres(self, fix: Fix) -> tuple[float, float]:
        east_deg = math.remainder(fix.lon - self._origin.lon, 360) * math.cos(math.radians(self._origin.lat))
        return EARTH_RADIUS_M * math.radians(east_deg), EARTH_RADIUS_M * math.radians(
            self._origin.lat - fix.lat
        )


def write_report(path: Path, title: str, run: str, header: Header, entries: Iterable[Entry]) -> str:
    """`run` says where the answers came from. Returns the gist, in a line."""
    outing = Outing(entries, header.ignored)
    rows = sorted(
        [_Row(v.since_s, v.judgement, v.place.name, v.until_s - v.since_s) for v in outing.visits]
        + [_Row(tap.time_s, "missed", tap.place.name if tap.place else None, None) for tap in outing.misses],
        key=lambda row: row.time_s,
    )
    counts = Counter(row.judgement for row in rows)
    hours = outing.seconds / 3600
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("waysight_edge", "trials"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"clock": _clock, "size": _size, "distance": _distance, "base64": _base64}
    page = templates.get_template("report.html").render(
        title=title,
        run=run,
        header=header,
        started=describe_span(header.started_unix_s),
        settings=list(_flattened(header.settings)),
        outing=outing,
        rows=rows,
        counts=counts,
        hours=hours,
        false_per_hour=(counts["wrong"] + counts["false"]) / hours if hours and outing.taps else None,
        latency_ms=(np.percentile(outing.latencies_s, [50, 95, 100]) * 1000).tolist()
        if outing.latencies_s
        else None,
        queries=outing.outcomes.total(),
        explain=explain_reason,
        map=_Map(outing.track) if outing.track else None,
    )
    write_atomically(path, page.encode(errors="replace"))
    kinds = ("found", "missed", "wrong", "false", "unchecked")
    return f"{path}: {', '.join(f'{counts[kind]} {kind}' for kind in kinds)} in {_clock(outing.seconds)}"


def _flattened(table: dict[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{name}.")
        else:
            yield prefix + name, json.dumps(value, default=str)


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def _size(count: float) -> str:
    return f"{count / 1e6:.1f}\xa0MB" if count >= 1e6 else f"{count / 1e3:.1f}\xa0kB"


def _distance(metres: float) -> str:
    return f"{round(metres / 1000, 1):g}\xa0km" if metres >= 1000 else f"{metres:.0f}\xa0m"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
