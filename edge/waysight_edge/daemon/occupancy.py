"""One daemon at a time may use a device's state folder, and with it the camera and the login."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from waysight.errors import WaysightError


@contextlib.contextmanager
def occupying(state_dir: Path) -> Iterator[None]:
    """The folder itself is locked, which needs no room on the disk and ends with the process."""
    with contextlib.ExitStack() as held:
        try:
            state_dir.mkdir(parents=True, exist_ok=True)
            folder = os.open(state_dir, os.O_RDONLY)
            held.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise WaysightError(
                f"another waysight-edge is using {state_dir} and the camera. To take over from the service, "
                "run `sudo systemctl stop waysight-edge`, and start it again afterwards"
            ) from None
        except OSError:
            pass  # a broken disk is reported in `health`, and must not stop recognition
        yield
