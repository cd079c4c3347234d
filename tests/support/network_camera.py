"""An MJPEG camera on loopback, showing whatever the test puts before it."""

import contextlib
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2

from waysight_io.street.drive import with_sensor_noise


class NetworkCamera:
    def __init__(self, picture):
        self.picture = picture
        self.fault = None
        """Or "blocked", which sends nothing, or "frozen", which sends one frame again and again."""
        self.connections = 0
        self._closing = threading.Event()
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                camera.connections += 1
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                with contextlib.suppress(OSError):
                    camera._stream(self.wfile)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/stream"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _stream(self, output):
        chance = random.Random(0)
        while not self._closing.wait(0.05):
            if self.fault != "blocked":
                frame = self.picture if self.fault == "frozen" else with_sensor_noise(self.picture, chance)
                jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
                header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                output.write(header.encode() + jpeg + b"\r\n")
