"""Counts for Prometheus and for the `stats` topic. No label holds a name, so their number is bounded."""

import math
from collections import deque
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from waysight.results import Result

_BUCKETS_S = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, math.inf)
_GAUGES = {
    "connected": "1 while the broker is reached",
    "queued": "Queries waiting for a worker",
    "places": "Places in the catalogue",
    "photos": "Reference photos in the catalogue",
    "photos_to_index": "Photos not yet described for a model in use",
    "devices_online": "Devices whose availability is online",
}


class Metrics:
    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._results = Counter(
            "waysight_results", "Queries, by verdict", ["status", "reason"], registry=registry
        )
        self._dropped = Counter("waysight_dropped", "What could not be kept", ["what"], registry=registry)
        self._bytes = Counter("waysight_query_bytes", "Size of the queries", registry=registry)
        self._latency = Histogram(
            "waysight_answer_seconds", "Time to recognise and record", buckets=_BUCKETS_S, registry=registry
        )
        self._gauges = {
            name: Gauge(f"waysight_{name}", text, registry=registry) for name, text in _GAUGES.items()
        }
        self._recent_s: deque[float] = deque(maxlen=200)

    def count_answer(self, result: Result, duration_s: float) -> None:
        self.count_result(result)
        self._latency.observe(duration_s)
        self._recent_s.append(duration_s)

    def count_result(self, result: Result) -> None:
        self._results.labels(result.status, result.reason or "").inc()
        self._bytes.inc(result.bytes)

    def count_dropped(self, what: str) -> None:
        self._dropped.labels(what).inc()

    def set_levels(self, **levels: int) -> None:
        for name, level in levels.items():
            self._gauges[name].set(level)

    def summary(self) -> dict[str, Any]:
        recent_s = sorted(self._recent_s.copy())
        return {
            "results": _totals(self._results, "status"),
            "reasons": _totals(self._results, "reason"),
            "dropped": _totals(self._dropped, "what"),
            "median_ms": round(recent_s[len(recent_s) // 2] * 1000, 1) if recent_s else None,
        }

    def exposition(self) -> bytes:
        return generate_latest(self._registry)


def _totals(counter: Counter, label: str) -> dict[str, int]:
    totals: dict[str, int] = {}
    for family in counter.collect():
        for sample in family.samples:
            if sample.name.endswith("_total") and (key := sample.labels[label]):
                totals[key] = totals.get(key, 0) + int(sample.value)
    return totals
