"""A real mosquitto on a free loopback port."""

import getpass
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.network import free_port, is_listening, wait_until
from waysight_io.broker import BrokerSettings


class Mosquitto:
    """`extra_config` follows the listener's lines; `anonymous=False` makes it ask for a login."""

    def __init__(self, extra_config="", *, anonymous=True, port=None):
        self.port = port or free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.settings = BrokerSettings.from_url(self.url)
        self.process = None
        self._folder = Path(tempfile.mkdtemp(prefix="mosquitto-"))
        self._config = self._folder / "mosquitto.conf"
        self._config.write_text(
            f"user {getpass.getuser()}\n"  # as root it would change user, and lose the tests' files
            "set_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\n"
            f"allow_anonymous {str(anonymous).lower()}\n"
            f"{extra_config}\n"
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "mosquitto is missing: apt-get install mosquitto"
        with (self._folder / "log").open("a") as log:
            self.process = subprocess.Popen([program, "-c", self._config], stdout=log, stderr=log)
        wait_until(lambda: is_listening(self.port) or self.process.poll() is not None, what="mosquitto")
        assert self.process.poll() is None, self.log

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self):
        self.kill()
        self.start()
