"""Remarks for the person at the terminal, kept apart from a command's results."""

import contextlib
import sys

from waysight_io.terminal import printable


def say(message: str) -> None:
    with contextlib.suppress(OSError):  # the field kit outlives its terminal
        print(printable(message), file=sys.stderr, flush=True)
