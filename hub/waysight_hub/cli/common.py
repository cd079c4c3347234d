"""Options and output that the commands share."""

import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from waysight.errors import WaysightError
from waysight_io.terminal import printable

if TYPE_CHECKING:
    from waysight_hub.catalogue.database import Catalogue

DEFAULT_DATA = Path("waysight-data")
Data = Annotated[
    Path, typer.Option("--data", envvar="WAYSIGHT_DATA", metavar="DIR", help="The hub's folder.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
BrokerUrl = Annotated[
    str | None,
    typer.Option("--broker", envvar="WAYSIGHT_BROKER", metavar="URL", help="mqtt[s]://[USER@]HOST[:PORT]"),
]
CaFile = Annotated[
    Path | None, typer.Option("--ca", help="The authority that signed the broker's certificate.")
]


def group(parent: typer.Typer, name: str, help_text: str) -> typer.Typer:
    commands = typer.Typer(help=help_text, no_args_is_help=True)
    parent.add_typer(commands, name=name)
    return commands


def open_catalogue(data: Path, *, create: bool = False) -> "Catalogue":
    from waysight_hub.catalogue.database import Catalogue

    return Catalogue.open(data, create=create)


def output_file(path: Path, data: Path) -> AbstractContextManager[IO[bytes]]:
    """Private, and whole or not at all."""
    from waysight_hub.private_files import replacing

    check_output(path, data)
    return replacing(path)


def check_output(path: Path, data: Path) -> None:
    """A slip of the hand must not put it in the catalogue's place."""
    from waysight_hub.private_files import check_replaceable

    check_replaceable(path)
    is_hubs_own = path.name.startswith("catalogue.") or path.name in ("hub.toml", "broker.toml")
    if is_hubs_own and path.resolve().parent == data.resolve():
        raise WaysightError(f"{path} is one of the hub's own files")


def parse_time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise WaysightError(f"{text!r} is not a time such as 2026-07-14 or 2026-07-14T09:30+02:00") from None


def say(text: str) -> None:
    print(printable(text), flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def print_json(record: Any) -> None:
    print(msgspec.json.encode(record).decode(), flush=True)


def print_records(records: Iterable[Any], columns: Sequence[str], as_json: bool) -> None:
    """Whole as JSON, or these attributes of each as a table."""
    if as_json:
        for record in records:
            print_json(record)
    else:
        print_table(columns, ([getattr(record, column) for column in columns] for record in records))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    lines = [[title.upper() for title in header], *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(
            "  ".join(
                cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True)
            ).rstrip()
        )


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """On standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda _done, _total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return printable(", ".join(value))
    return "-" if value is None else printable(f"{value:.9g}" if isinstance(value, float) else str(value))


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
