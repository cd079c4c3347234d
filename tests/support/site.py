"""Real hub and edge processes around a real broker, with the generated street enrolled."""

import contextlib
import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys

import tomli_w

from tests.support.mosquitto import Mosquitto
from tests.support.network import wait_until
from tests.support.observer import Observer

STARTING_S = 90
"""Long enough to start on a busy machine, even with the default method's kernels to compile."""


def run_command(module, *arguments, check=True):
    outcome = subprocess.run(
        [sys.executable, "-m", module, *map(str, arguments)], capture_output=True, encoding="utf-8"
    )
    assert not check or outcome.returncode == 0, outcome.stdout + outcome.stderr
    assert "Traceback" not in outcome.stderr, outcome.stderr
    return outcome


class Process:
    def __init__(self, log, command, environment=None):
        self.log, self.command, self.environment = log, command, os.environ | (environment or {})
        self.popen = None

    def start(self):
        with self.log.open("a") as log:
            self.popen = subprocess.Popen(
                self.command, stdout=log, stderr=log, env=self.environment, start_new_session=True
            )
        return self

    def print_log(self):
        if self.popen:
            print(f"--- {self.log.stem}\n{self.log.read_text()[-3000:]}")

    def stop(self):
        self.popen.terminate()
        return self.popen.wait(30)

    def kill(self):
        if self.popen and self.popen.poll() is None:
            os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()


class Site(contextlib.ExitStack):
    """`catalogue` is a hub's data folder, which is copied. Unless `quiet`, logs are printed at the end."""

    def __init__(self, folder, catalogue, quiet=False):
        super().__init__()
        self._quiet, self._processes = quiet, []
        self.folder, self.data = folder, shutil.copytree(catalogue, folder / "hub")

    def __enter__(self):
        super().__enter__()
        self.broker = self.enter_context(Mosquitto())
        self.observer = self.enter_context(Observer(self.broker.settings, check=self._check_processes))
        serve = ["serve", "--data", self.data, "--broker", self.broker.url, "--http", "127.0.0.1:0"]
        serve += ["--workers", "1"]
        self.hub = self._process("hub", [sys.executable, "-m", "waysight_hub", *serve])
        return self

    def start_hub(self):
        self.hub.start()

        def is_online():
            self._check_processes()
            return self.observer.payloads("hub/main/availability")[-1:] == [b"online"]

        wait_until(is_online, STARTING_S, "the hub")

    def settings(self, name="van", **overrides):
        """The file of a vehicle that is parked before the first shop, unless told otherwise. None omits."""
        settings = {
            "id": "van",
            "broker": {"url": self.broker.url},
            "camera": {"source": "simulated"},
            "simulation": {"speed_mps": 0},
            "storage": {"state_dir": str(self.folder / name), "runtime_dir": str(self.folder / name / "run")},
        }
        path = self.folder / f"{name}.toml"
        path.write_text(tomli_w.dumps({key: value for key, value in (settings | overrides).items() if value}))
        return path

    def edge(self, name="van", *, command=("run",), wrapper=(), environment=None, **overrides):
        command = [*wrapper, sys.executable, "-m", "waysight_edge", *command, "--config"]
        return self._process(name, [*command, self.settings(name, **overrides)], environment).start()

    def wait_for_place(self, place_id):
        return self.observer.wait_for(
            "/state", lambda state: (state["place"] or {}).get("id") == place_id, STARTING_S
        )

    def wait_for_file(self, name, condition, device="van"):
        """Wait until `state` or `health` in the runtime folder meets the condition, and return it."""
        path = self.folder / device / "run" / f"{name}.json"

        def current():
            self._check_processes()
            return path.exists() and condition(found := json.loads(path.read_text())) and found

        return wait_until(current, STARTING_S, path.name)

    def wait_for_problem(self, part, present=True):
        return self.observer.wait_for("/health", lambda health: (part in health["problems"]) == present, 60)

    def events(self):
        return [(event["event_type"], event["place"]["id"]) for event in self.observer.objects("/event")]

    def sightings(self):
        path = self.folder / "sightings.csv"
        path.unlink(missing_ok=True)
        options = ["--data", self.data, "--format", "csv", "--output", path, "--all"]
        run_command("waysight_hub", "sightings", "export", *options)
        return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))

    def _check_processes(self):
        """What a crashed process was to do is not worth waiting for."""
        for process in self._processes:
            status = process.popen and process.popen.poll()
            assert status in (None, 0, -signal.SIGKILL), f"{process.log.stem} ended with status {status}"

    def _process(self, name, command, environment=None):
        process = Process(self.folder / f"{name}.log", command, environment)
        if not self._quiet:
            self.callback(process.print_log)
        self.callback(process.kill)
        self._processes.append(process)
        return process
