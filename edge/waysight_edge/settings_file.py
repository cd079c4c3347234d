"""Finds and reads the TOML file, and words each mistake as a key and its fix."""

import difflib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec import inspect

from waysight.errors import WaysightError
from waysight_edge.settings import Settings
from waysight_io.files import decode_text, read_limited

BOOT_FOLDER = Path("/boot/firmware")
SYSTEM_FILE = Path("/etc/waysight/edge.toml")
MAX_FILE_BYTES = 1_000_000
# Notepad adds ".txt", and Windows then hides it.
_BOOT_NAMES = ("waysight-edge.toml", "waysight-edge.toml.txt")

Table = dict[str, Any]


def find_settings(boot_folder: Path = BOOT_FOLDER, system_file: Path = SYSTEM_FILE) -> Path:
    """The boot partition wins: it is what someone holding the card can change."""
    for path in [*(boot_folder / name for name in _BOOT_NAMES), system_file]:
        if path.exists():
            return path
    raise WaysightError(
        f"no settings: save the file from `waysight-hub device add` as {system_file} "
        f"or {boot_folder / _BOOT_NAMES[0]}, or give --config"
    )


def load_settings(path: Path | None = None) -> Settings:
    path = path or find_settings()
    text = decode_text(read_limited(path, MAX_FILE_BYTES), str(path))
    try:
        return parse_settings(text)
    except WaysightError as error:
        raise WaysightError(f"{path}: {error}") from None


def parse_settings(text: str) -> Settings:
    text = re.sub("\r\n?", "\n", text)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise WaysightError(_syntax_message(str(error), text)) from None
    except RecursionError:
        raise WaysightError("its lists or tables are nested too deeply") from None
    return settings_from(table)


def settings_from(*tables: Table) -> Settings:
    """Each table's keys take the place of those before it."""
    merged: Table = {}
    for table in tables:
        for name, value in table.items():
            both_sections = isinstance(value, dict) and isinstance(merged.get(name), dict)
            merged[name] = merged[name] | value if both_sections else value
    return _convert_table(merged, inspect.type_info(Settings), "")  # type: ignore[no-any-return]


def as_table(settings: msgspec.Struct) -> Table:
    return {
        name: as_table(value) if isinstance(value, msgspec.Struct) else msgspec.to_builtins(value)
        for name, value in msgspec.structs.asdict(settings).items()
        if value is not None
    }


def parse_assignment(text: str) -> Table:
    """Read `frames.min_interval_s=1` from a command line, where text needs no quotes."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not re.fullmatch(r"\w+(\.\w+)?", key):
        raise WaysightError(f"{text[:100]!r} must be KEY=VALUE, such as visits.enter_matches=3")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        parsed = value
    section, _, name = key.rpartition(".")
    return {section: {name: parsed}} if section else {name: parsed}


def _syntax_message(error: str, text: str) -> str:
    """Names the line's key but never quotes the line, which may hold a password."""
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1 if number else -1]
    key = re.match(r"\s*([\w.]+)\s*[=:]", line)
    if "Cannot" in error:
        fix = "give each key and each [section] once"
    elif re.search("[“”‘’„]", line):  # noqa: RUF001
        fix = 'replace the curly quotes with straight ones (")'
    elif line.lstrip().startswith("```"):
        fix = "remove the ``` lines that were pasted with it"
    elif "\xa0" in line:
        fix = "the line holds a non-breaking space: type its spaces again"
    elif "\\" in line:
        fix = "put text that holds a backslash in 'single quotes'"
    else:
        fix = 'write key = value, with text in "quotes", a decimal point in numbers, and true or false'
    return f"{key[1] + ': ' if key else ''}{error}; {fix}"


def _convert_table(table: Table, shape: Any, prefix: str) -> Any:
    fields = {field.name: field for field in shape.fields}
    annotations = {field.name: field.type for field in msgspec.structs.fields(shape.cls)}
    values = {}
    for name, value in table.items():
        if name not in fields:
            raise WaysightError(f"{prefix}{name}: no such setting; {_suggestion(name, list(fields))}")
        kind = fields[name].type
        kind = kind.types[0] if isinstance(kind, inspect.UnionType) else kind
        if isinstance(kind, inspect.StructType) and isinstance(value, dict):
            values[name] = _convert_table(value, kind, f"{name}.")
            continue
        try:
            values[name] = msgspec.convert(value, annotations[name])
        except msgspec.ValidationError:
            raise WaysightError(f"{prefix}{name}: must be {_describe(kind)}") from None
    for name, field in fields.items():
        if field.required and name not in values:
            raise WaysightError(f"{prefix}{name}: missing; add it as {_describe(field.type)}")
    try:
        return shape.cls(**values)
    except WaysightError as error:
        raise WaysightError(f"[{prefix[:-1]}] {error}" if prefix else str(error)) from None


def _suggestion(name: str, siblings: list[str]) -> str:
    if close := difflib.get_close_matches(name.lower(), siblings, n=1, cutoff=0.7):
        return f"did you mean {close[0]}?"
    for section, key in all_keys():
        if key == name:
            return f"move it under [{section}]" if section else "move it above the first [section]"
    return f"the settings here are {', '.join(siblings)}"


def all_keys() -> Iterator[tuple[str | None, str]]:
    """Every setting, as its section and its name."""
    for field in msgspec.structs.fields(Settings):
        kind = next(iter(get_args(field.type)), field.type)
        names = getattr(kind, "__struct_fields__", None)
        yield from ((field.name, name) for name in names) if names else [(None, field.name)]


def _describe(kind: inspect.Type) -> str:
    match kind:
        case inspect.LiteralType(values=values):
            return f"one of {', '.join(msgspec.json.encode(value).decode() for value in values)}"
        case inspect.EnumType(cls=options):
            return _describe(inspect.LiteralType(tuple(option.value for option in options)))
        case inspect.IntType() | inspect.FloatType():
            bounds = {"above": kind.gt, "from": kind.ge, "to": kind.le}
            noun = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            limits = "".join(f" {word} {bound}" for word, bound in bounds.items() if bound is not None)
            return f"{noun}{limits}, without quotes"
        case inspect.TupleType(item_types=items):
            return f"a [list] of {len(items)} values, each {_describe(items[0])}"
        case inspect.VarTupleType(item_type=item):
            return f"a [list] in which each item is {_describe(item)}"
        case inspect.BoolType():
            return "true or false, without quotes"
        case inspect.StructType():
            return "a [section]"
    return 'text in "quotes"'
