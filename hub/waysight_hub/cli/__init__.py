"""The `waysight-hub` command. Each command imports what it needs when it runs, so `--help` is quick."""

import gc

from waysight_io.terminal import run_app

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    # Imports make a great many objects and little garbage. Looking through them, now and at exit, would take
    # a third of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from waysight_hub.cli.app import app

    try:
        run_app(app)
    finally:
        gc.freeze()
