"""`waysight-edge field` and `record`: the whole daemon, with the field page beside it."""

import contextlib
import signal
import socket
import threading
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import segno
import uvicorn
from starlette.applications import Starlette

from waysight.errors import WaysightError
from waysight_edge.daemon.loop import Daemon
from waysight_edge.daemon.state_lock import occupying
from waysight_edge.field.address import listen
from waysight_edge.field.follower import Follower
from waysight_edge.field.kit import FieldKit
from waysight_edge.field.login import Login
from waysight_edge.field.web import field_app
from waysight_edge.sensors.rig import Rig
from waysight_edge.settings import Settings
from waysight_edge.terminal import say
from waysight_edge.trials.recorder import Recorder

IDLE_S = 1800


def serve(
    settings: Settings,
    where: str | None,
    stop: threading.Event,
    record_to: Path | None = None,
    seconds: float | None = None,
) -> None:
    """With `record_to`, it records from the first frame and ends with that recording."""
    # A phone drops its SSH connection soon after its user turns to the browser.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with contextlib.ExitStack() as running:
        running.enter_context(occupying(settings.state_dir))
        listener, host = listen(where)
        running.enter_context(listener)
        rig = Rig(settings)
        follower = Follower(settings, rig.roll_tracker, on_recorded=_report)
        running.callback(follower.stop_recording)
        if record_to:
            follower.start_recording(record_to)
            say(f"Recording to {record_to}")
        recorder = follower.recorder
        login = Login(partial(_announce, host, listener.getsockname()[1]))
        app = field_app(FieldKit(settings, follower, rig.locator, stop.set), login)
        login.issue_code()
        running.enter_context(_serving(app, listener))
        threading.Thread(
            target=_stop_when_done, args=[follower, recorder, seconds, stop], daemon=True
        ).start()
        Daemon(settings, rig, follower).run(stop)
    if recorder and (recorder.problem or not recorder.bytes):
        raise WaysightError(
            recorder.problem
            or "nothing was recorded, as the camera sent no frame; run `waysight-edge doctor`"
        )


def _stop_when_done(
    follower: Follower, recorder: Recorder | None, seconds: float | None, stop: threading.Event
) -> None:
    while not stop.wait(0.1):
        is_recording = follower.recorder is not None and not follower.recorder.problem
        if recorder:
            is_long_enough = seconds is not None and _seconds_tried(follower, recorder) >= seconds
            if is_long_enough or not is_recording:
                stop.set()
        elif not is_recording and time.monotonic() - follower.looked_s > IDLE_S:
            say(f"Stopping, as nobody has looked at the page for {IDLE_S // 60} minutes.")
            stop.set()


def _seconds_tried(follower: Follower, recorder: Recorder) -> float:
    """With no camera, a recording's own time stands still."""
    is_blind = follower.state.reason in ("camera_fault", "paused")
    return follower.health.uptime_s if is_blind and follower.health else recorder.seconds


@contextlib.contextmanager
def _serving(app: Starlette, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        limit_concurrency=64,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)


def _announce(host: str, port: int, code: str) -> None:
    """The code is in the fragment, which a scanner's link preview does not send, and so cannot use up."""
    address = f"http://{host}:{port}/"
    with contextlib.suppress(OSError):
        if host.startswith("127."):
            print(
                "\nOnly this machine can reach the page. For a phone, join its Wi-Fi first, or give --listen."
            )
        print()
        segno.make_qr(f"{address}#{code}").terminal(compact=True, border=2)
        print(f"\nScan this, or open {address} and type {code}")
        print("The code logs in one browser. Finish on the page, or with Ctrl-C.", flush=True)


def _report(recorder: Recorder) -> None:
    if recorder.bytes:
        say(
            f"Saved {recorder.path}: {recorder.seconds:.0f} s, {recorder.bytes / 1e6:.1f} MB, {recorder.taps} taps"
        )
        if recorder.skipped_frames:
            say(f"The card was too slow for {recorder.skipped_frames} frames; lower camera.fps.")
