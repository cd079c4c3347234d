"""What a real `serve` costs on a city: the wait for its first answer, and its processes' own memory."""

import json
import queue
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from waysight.results import TEMPORARY_REASONS
from waysight_io.broker import BrokerClient, BrokerSettings

_RESULTS = "waysight/device/van/result"


class Served(NamedTuple):
    first_answer_s: float
    gps_mb: float
    no_gps_mb: float


def own_memory_mb(pid: int) -> float:
    """Anonymous memory, of the process and its children: mapped files are the kernel's to drop."""
    status = Path(f"/proc/{pid}/status").read_text()
    children = [
        int(c) for path in Path(f"/proc/{pid}/task").glob("*/children") for c in path.read_text().split()
    ]
    return int(status.split("RssAnon:")[1].split()[0]) / 1024 + sum(map(own_memory_mb, children))


def serve_and_ask(folder: Path, with_gps: Sequence[bytes], without: Sequence[bytes]) -> Served:
    (folder / "hub.toml").write_text("queries_per_second = 10000\n")
    command = [sys.executable, "-m", "waysight_hub", "serve", "--data", folder]
    results: queue.Queue[bytes] = queue.Queue()
    started = time.perf_counter()
    with subprocess.Popen(
        [*command, "--http", "127.0.0.1:0", "--broker-port", "0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as hub:
        try:
            url = next(found[1] for line in hub.stdout if (found := re.search(r"Answering on (\S+)", line)))
            with BrokerClient(
                BrokerSettings.from_url(url),
                "scale",
                subscriptions=[_RESULTS],
                on_message=lambda message: results.put(message.payload),
            ) as client:
                client.wait_connected()

                def peak_mb(payloads: Sequence[bytes]) -> float:
                    peak = 0.0
                    for payload in payloads:
                        client.publish("waysight/device/van/query", payload)
                        while json.loads(results.get(timeout=120))["reason"] in TEMPORARY_REASONS:
                            client.publish("waysight/device/van/query", payload)
                        peak = max(peak, own_memory_mb(hub.pid))
                    return peak

                peak_mb(with_gps[:1])
                return Served(time.perf_counter() - started, peak_mb(with_gps), peak_mb(without))
        finally:
            hub.terminate()
