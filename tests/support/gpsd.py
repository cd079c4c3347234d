"""A real gpsd, reading from a pseudo-terminal that the test writes to as a receiver would."""

import functools
import operator
import os
import shutil
import subprocess
import threading
import tty
from datetime import UTC, datetime

from tests.support.network import free_port, is_listening, wait_until


class Gpsd:
    def __init__(self):
        self.port = free_port()
        self.position = None
        """While this is a (lat, lon), the receiver reports it five times a second."""
        self.speed_knots, self.course_deg = 0.0, 0.0
        self._receiver, self._port_end = os.openpty()
        tty.setraw(self._port_end)
        os.set_blocking(self._receiver, False)
        os.chmod(os.ttyname(self._port_end), 0o666)  # noqa: PTH101
        self._closing = threading.Event()
        self._reporter = threading.Thread(target=self._report)

    def __enter__(self):
        self.start()
        self._reporter.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._reporter.join()
        self.kill()
        os.close(self._receiver)
        os.close(self._port_end)

    def start(self):
        program = shutil.which("gpsd", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "gpsd is missing: apt-get install gpsd"
        command = [program, "-N", "-n", "-b", "-S", str(self.port), os.ttyname(self._port_end)]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port), what="gpsd")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def write(self, data):
        try:
            os.write(self._receiver, data)
        except BlockingIOError:
            return  # as on a serial line, what nobody reads is lost

    def _report(self):
        while not self._closing.wait(0.2):
            if position := self.position:
                now = datetime.now(UTC)
                time = f"{now:%H%M%S}.{now.microsecond // 10_000:02}"
                where = f"{_angle(position[0], 2, 'NS')},{_angle(position[1], 3, 'EW')}"
                motion = f"{self.speed_knots:.2f},{self.course_deg:.1f}"
                self.write(_sentence(f"GPRMC,{time},A,{where},{motion},{now:%d%m%y},,,A"))
                self.write(_sentence(f"GPGGA,{time},{where},1,08,1.0,40.0,M,46.0,M,,"))


def _angle(degrees, digits, signs):
    whole, fraction = divmod(abs(degrees), 1)
    return f"{int(whole):0{digits}}{fraction * 60:08.5f},{signs[degrees < 0]}"


def _sentence(body):
    return f"${body}*{functools.reduce(operator.xor, body.encode()):02X}\r\n".encode()
