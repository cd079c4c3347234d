"""What the two command lines share: how they fail, and how they print a result."""

import io
import re
import sys
from collections.abc import Callable

import msgspec

from waysight.errors import WaysightError
from waysight.results import Result, Status

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def run_app(app: Callable[[], object]) -> None:
    """Run a Typer app. Bad input and file errors end it with one line and status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app()
    except WaysightError as error:
        sys.exit(f"error: {printable(str(error))}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {printable(where + (error.strerror or str(error)))}")


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor, and that encodes even if a file's name did not."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def print_result(label: str, result: Result, as_json: bool) -> None:
    if as_json:
        message = result.message and printable(result.message)
        fields = {**msgspec.structs.asdict(result), "message": message, "source": printable(label)}
        print(msgspec.json.encode(fields).decode(), flush=True)
    else:
        print(printable(f"{label}: {summarize(result)}"), flush=True)


def summarize(result: Result) -> str:
    """A result in a few words."""
    if result.status is Status.ERROR:
        return f"error ({result.reason})" + (f": {result.message}" if result.message else "")
    if place := result.place:
        name = place.name if place.name == place.id else f"{place.name} [{place.id}]"
        return f"match {name}" + "".join(f", {best.inliers} inliers" for best in result.ranking[:1])
    if result.status is Status.AMBIGUOUS:
        return f"ambiguous between {' and '.join(entry.id for entry in result.ranking[:2])}"
    return f"unknown ({result.reason})"
