"""One daemon at a time may use a device's state folder, and with it the camera and the login.

The folder itself is locked, which needs no room on the disk and ends with the process.
"""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from waysight.errors import WaysightError


@contextlib.contextmanager
def occupying(state_dir: Path) -> Iterator[None]:
    with contextlib.suppress(OSError):
        state_dir.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as held:
        if _is_taken(state_dir, held):
            raise WaysightError(
                f"another waysight-edge is using {state_dir} and the camera. To take over from the service, "
                "run `sudo systemctl stop waysight-edge`, and start it again afterwards"
            )
        yield


def is_occupied(state_dir: Path) -> bool:
    with contextlib.ExitStack() as held:
        return _is_taken(state_dir, held)


def _is_taken(state_dir: Path, held: contextlib.ExitStack) -> bool:
    try:
        folder = os.open(state_dir, os.O_RDONLY)
        held.callback(os.close, folder)
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # A broken disk is reported in `health`, and must not stop recognition.
        return isinstance(error, BlockingIOError)
    return False
