"""The hub's command, in this process and as a server in its own."""

import json
import re
import subprocess
import sys
import threading
import tomllib
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
import tomli_w
from msgspec import structs
from typer.testing import CliRunner

from tests.support.network import wait_until
from tests.support.observer import Observer
from tests.support.site import STARTING_S
from waysight.query import new_query_id, peek_query_id, unpack, with_capture
from waysight_hub.cli.app import app
from waysight_io.broker import BrokerSettings

BROKER_LIMITS = "max_queued_messages 20000\nmax_inflight_messages 500"
"""As `broker setup` has them."""
on_both_databases = pytest.mark.parametrize("database", ["sqlite", "postgres"])
on_postgres = pytest.mark.parametrize("database", ["postgres"])


@dataclass
class Commands:
    """A `WaysightError`, which the real command would print, is raised."""

    data: object

    def __call__(self, *arguments, status=0):
        outcome = CliRunner().invoke(
            app, [*map(str, arguments), "--data", str(self.data)], catch_exceptions=False
        )
        assert outcome.exit_code == status, outcome.output
        return outcome.stdout

    def configure(self, **settings):
        self.data.mkdir(0o700, exist_ok=True)
        path = self.data / "hub.toml"
        path.touch(0o600)
        path.write_text(tomli_w.dumps(tomllib.loads(path.read_text()) | settings))
        return self

    def json(self, *arguments):
        return [json.loads(line) for line in self(*arguments, "--json").splitlines()]

    def places(self):
        return {place["id"]: place for place in self.json("places", "list")}

    def recognized(self, *sources):
        """The place that each photo matches, or why it matches none."""
        return [verdict(result) for result in self.json("recognize", *sources)]


def verdict(result):
    return result["place"]["id"] if result["place"] else result["reason"]


def again(payload, **changes):
    """The same frame as a new query."""
    return with_capture(payload, structs.replace(unpack(payload).capture, query_id=new_query_id(), **changes))


class Server:
    """`waysight-hub serve`. Its output goes through a pipe, which a limit on files' sizes does not touch."""

    def __init__(self, data, *options, workers=1, quiet=False, wrapper=(), environment=None):
        self.data, self.lines, self._quiet = data, [], quiet
        options += ("--workers", str(workers)) if workers else ()
        command = [
            *wrapper,
            sys.executable,
            "-m",
            "waysight_hub",
            "serve",
            "--data",
            data,
            "--http",
            "127.0.0.1:0",
        ]
        self.process = subprocess.Popen(
            [*command, *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=environment,
        )
        threading.Thread(target=self.lines.extend, args=[self.process.stdout], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        if not self._quiet:
            print(self.log[-3000:])

    @property
    def log(self):
        return "".join(self.lines)

    def ready(self):
        def announcement():
            assert self.process.poll() is None, self.log
            return re.search(r"Answering on (\S+) and (\S+)", self.log)

        broker_url, self.http_url = wait_until(announcement, STARTING_S, "the hub").groups()
        self.broker = BrokerSettings.from_url(broker_url)
        return self

    def http(self):
        headers = {"authorization": f"Bearer {Commands(self.data)('token').strip()}"}
        return httpx.Client(base_url=self.http_url, headers=headers, timeout=120, trust_env=False)

    def workers(self):
        """Their process ids."""
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(pid) for path in lists for pid in path.read_text().split()]

    def kill(self):
        self.process.kill()
        self.process.wait()


class Device(Observer):
    def __init__(self, settings, name="van"):
        super().__init__(settings, f"waysight/device/{name}/result")
        self.name = name

    def send(self, payload, qos=1):
        assert self.publish(f"waysight/device/{self.name}/query", payload, qos=qos)

    def ask(self, payload):
        heard, query_id = len(self.messages), peek_query_id(payload)
        self.send(payload)

        def answers():
            results = (json.loads(message.payload) for message in self.messages[heard:])
            return [result for result in results if result.get("query_id") == query_id]

        return wait_until(answers, what="a result")[0]


def request(operator, action, **fields):
    """`operator` hears the hub's responses."""
    heard = len(operator.payloads(f"response/{action}"))
    operator.publish(f"waysight/hub/main/request/{action}", json.dumps(fields))
    return wait_until(lambda: operator.objects(f"response/{action}")[heard:], what="a response")[0]
