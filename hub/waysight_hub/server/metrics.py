"""Counts for Prometheus and for the `stats` topic. No label holds a name, so their number is bounded."""

import bisect
import itertools
import math
import threading
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from waysight_hub.workers.messages import Answer
from waysight_hub.workers.pool import WorkerPool

_BUCKETS_S = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, math.inf)
_LEVELS = {
    "connected": "1 while the broker is reached",
    "queued": "Queries waiting for a worker",
    "workers": "Workers that take queries",
    "places": "Places in the catalogue",
    "photos": "Reference photos in the catalogue",
    "photos_to_index": "Photos not yet described for a model in use",
    "devices_online": "Devices whose availability is online",
}


class Metrics:
    """Plain counts, put in Prometheus's form when asked for: every query pays for counting, few scrapes do."""

    def __init__(self, workers: WorkerPool) -> None:
        self.levels: dict[str, int] = {}
        self._workers = workers
        self._lock = threading.Lock()
        self._results: Counter[tuple[str, str]] = Counter()
        self._dropped: Counter[str] = Counter()
        self._query_bytes = 0
        self._in_bucket, self._total_s = [0] * len(_BUCKETS_S), 0.0
        self._recent_s: deque[float] = deque(maxlen=200)

    def count_answer(self, answer: Answer) -> None:
        with self._lock:
            self._results[answer.status, answer.reason or ""] += 1
            self._query_bytes += answer.query_bytes
            if answer.is_sighting_lost:
                self._dropped["sighting"] += 1
            if (duration_s := answer.duration_s) is not None:
                self._in_bucket[bisect.bisect_left(_BUCKETS_S, duration_s)] += 1
                self._total_s += duration_s
                self._recent_s.append(duration_s)

    def count_dropped(self, what: str) -> None:
        with self._lock:
            self._dropped[what] += 1

    def summary(self) -> dict[str, Any]:
        statuses: Counter[str] = Counter()
        reasons: Counter[str] = Counter()
        with self._lock:
            for (status, reason), count in self._results.items():
                statuses[status] += count
                reasons[reason] += count
            recent_s, dropped = sorted(self._recent_s), dict(self._dropped)
        del reasons[""]
        return {
            "results": dict(statuses),
            "reasons": dict(reasons),
            "dropped": dropped,
            "median_ms": round(recent_s[len(recent_s) // 2] * 1000, 1) if recent_s else None,
        }

    def exposition(self) -> bytes:
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        return generate_latest(registry)

    def collect(self) -> Iterator[Metric]:
        results = CounterMetricFamily("waysight_results", "Queries, by verdict", labels=["status", "reason"])
        dropped = CounterMetricFamily("waysight_dropped", "What could not be kept", labels=["what"])
        with self._lock:
            for verdict, count in self._results.items():
                results.add_metric(verdict, count)
            for what, count in self._dropped.items():
                dropped.add_metric([what], count)
            buckets = list(
                zip(map(floatToGoString, _BUCKETS_S), itertools.accumulate(self._in_bucket), strict=True)
            )
            total_s = self._total_s
        yield from (results, dropped)
        yield CounterMetricFamily("waysight_query_bytes", "Size of the queries", self._query_bytes)
        yield HistogramMetricFamily(
            "waysight_answer_seconds", "Time to recognise and record", buckets, total_s
        )
        for name, level in self.levels.items():
            yield GaugeMetricFamily(f"waysight_{name}", _LEVELS[name], level)
        yield from self._of_workers()

    def _of_workers(self) -> Iterator[Metric]:
        """Prometheus's own `process_` figures cover only the process that serves them."""
        answers = CounterMetricFamily("waysight_worker_answers", "Queries that it took", labels=["worker"])
        cpu = CounterMetricFamily("waysight_worker_cpu_seconds", "Its CPU time", labels=["worker"])
        memory = GaugeMetricFamily("waysight_worker_memory_bytes", "Its resident memory", labels=["worker"])
        families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {
            "process_cpu_seconds": cpu,
            "process_resident_memory_bytes": memory,
        }
        for number, pid in enumerate(self._workers.pids()):
            answers.add_metric([str(number)], self._workers.answered[number])
            for found in ProcessCollector(pid=pid.__index__, registry=None).collect():
                if family := families.get(found.name):
                    family.add_metric([str(number)], found.samples[0].value)
        yield from (answers, cpu, memory)
        yield CounterMetricFamily("waysight_worker_restarts", "Workers that ended", self._workers.restarts)
