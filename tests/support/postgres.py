"""A real PostgreSQL cluster of its own, on a free loopback port."""

import itertools
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.network import free_port, wait_until


class Postgres:
    """Unless `durable`, it never waits for the disk."""

    def __init__(self, *, durable=False):
        self.port, self.password = free_port(), secrets.token_hex(12)
        self.process = None
        self._durable = durable
        self._numbers = itertools.count()
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        # It refuses to run as root.
        self._as_user = {"user": "postgres", "cwd": self._folder} if os.geteuid() == 0 else {}

    def __enter__(self):
        (self._folder / "password").write_text(self.password)
        if self._as_user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, "postgres")
        command = [
            _program("initdb"),
            "--no-sync",
            "--username=waysight",
            "--auth=password",
            "--encoding=UTF8",
        ]
        command += ["--locale=C.UTF-8", f"--pwfile={self._folder / 'password'}", self._folder / "data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as_user)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def url(self, database):
        return f"postgresql://waysight:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, copy_of=None):
        """Its URL. `copy_of` is the URL of one that nothing is using."""
        name, template = f"catalogue_{next(self._numbers)}", (copy_of or "/template1").rpartition("/")[2]
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def start(self):
        settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        settings["fsync"] = "on" if self._durable else "off"
        command = [_program("postgres"), "-D", self._folder / "data"]
        command += [f"--{name}={value}" for name, value in settings.items()]
        with (self._folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_user)
        wait_until(self._is_ready, 120, "PostgreSQL")

    def stop(self):
        self.process.send_signal(signal.SIGINT)  # without waiting for clients to leave
        self.process.wait()

    def _is_ready(self):
        assert self.process.poll() is None, (self._folder / "log").read_text()
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True


def _program(name):
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    assert found, "PostgreSQL is missing: apt-get install postgresql"
    return found
