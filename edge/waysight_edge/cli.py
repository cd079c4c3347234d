"""The `waysight-edge` command. Heavy modules load inside the commands, so that `--help` is quick."""

import contextlib
import json
import logging
import time
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from waysight.errors import WaysightError
from waysight.query import DEFAULT_BUDGET_BYTES, MAX_PAYLOAD_BYTES, Method, Steering
from waysight_edge.profiles import ProfileName
from waysight_edge.settings import MIN_BUDGET_BYTES, Settings
from waysight_edge.settings_file import (
    BOOT_FOLDER,
    SYSTEM_FILE,
    Table,
    as_table,
    load_settings,
    parse_assignment,
    settings_from,
)
from waysight_edge.terminal import say
from waysight_io.service import configure_logging, stop_on_signals
from waysight_io.terminal import printable, run_app
from waysight_io.topics import DEFAULT_PREFIX

app = typer.Typer(
    help="Recognise places from a camera, by asking a Waysight hub over MQTT or from a pack.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Config = Annotated[
    Path | None,
    typer.Option(help="The TOML file. Otherwise the boot partition's, then /etc/waysight/edge.toml."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Write one JSON object a line.")]
Timeout = Annotated[float, typer.Option(min=0.1, help="Seconds to wait for an answer.")]


Listen = Annotated[
    str | None,
    typer.Option(help="HOST:PORT of the page.", show_default="this device's local address, port 8765"),
]
Changes = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a setting for this run, such as profile=handheld."
    ),
]


@app.command()
def run(config: Config = None) -> None:
    """Run the daemon until it is stopped."""
    configure_logging("waysight-edge")
    stop = stop_on_signals()
    settings = load_settings(config)
    from waysight_edge.daemon.loop import Daemon
    from waysight_edge.daemon.state_lock import occupying
    from waysight_edge.sensors.rig import Rig

    with occupying(settings.state_dir):
        Daemon(settings, Rig(settings)).run(stop)


@app.command()
def field(config: Config = None, listen: Listen = None, changes: Changes = None) -> None:
    """Run the daemon with a page for a phone: preview, recognise, enrol and record."""
    configure_logging("waysight-edge", logging.WARNING)
    stop = stop_on_signals()
    settings = _changed(load_settings(config), changes)
    from waysight_edge.field.serve import serve

    serve(settings, listen, stop)


@app.command()
def record(
    file: Annotated[
        Path | None,
        typer.Argument(help="A new file.", show_default="recordings/TIME.wsr in the state folder"),
    ] = None,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
    config: Config = None,
    listen: Listen = None,
    changes: Changes = None,
) -> None:
    """Save frames, GPS, accelerometer and the field page's taps, on one clock."""
    configure_logging("waysight-edge", logging.WARNING)
    stop = stop_on_signals()
    settings = _changed(load_settings(config), changes)
    from waysight_edge.field.kit import new_recording_path
    from waysight_edge.field.serve import serve

    serve(settings, listen, stop, file or new_recording_path(settings.state_dir, time.time()), seconds)


@app.command()
def replay(
    sources: Annotated[list[Path], typer.Argument(help="Photos, folders, query CSVs, videos or recordings.")],
    broker: Annotated[str | None, typer.Option(help="mqtt://HOST:PORT, or mqtts://.")] = None,
    pack: Annotated[Path | None, typer.Option(help="Answer from this pack, with no hub.")] = None,
    device: Annotated[str | None, typer.Option(help="The id to ask under.")] = None,
    config: Annotated[
        Path | None, typer.Option(help="A device's TOML, for its id, login and settings.")
    ] = None,
    ca: Annotated[Path | None, typer.Option(help="The CA certificate of an mqtts:// broker.")] = None,
    prefix: Annotated[str, typer.Option(help="The topic prefix, with --broker.")] = DEFAULT_PREFIX,
    profile: Annotated[ProfileName | None, typer.Option(help="How frames are chosen.")] = None,
    method: Annotated[Method | None, typer.Option(help="How a frame is described.")] = None,
    budget: Annotated[
        int | None,
        typer.Option(
            min=MIN_BUDGET_BYTES,
            max=MAX_PAYLOAD_BYTES,
            help="The most bytes in a query.",
            show_default=str(DEFAULT_BUDGET_BYTES),
        ),
    ] = None,
    steering: Annotated[Steering | None, typer.Option(help="What turns a feature's tests.")] = None,
    changes: Changes = None,
    model: Annotated[
        Path | None, typer.Option(help="A model file, in place of the hub's current one.")
    ] = None,
    track: Annotated[list[Path] | None, typer.Option(help="A video's GPX or NMEA track.")] = None,
    start: Annotated[
        str | None,
        typer.Option(
            help="When the video began, as 2027-05-01T14:03:20+02:00.", show_default="with the track"
        ),
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report on this replay.")] = None,
    timeout: Timeout = 30,
    as_json: AsJson = False,
) -> None:
    """Ask a hub or a pack about photos, a video or a recording as a device would, and print the results."""
    logging.basicConfig(level=logging.ERROR)
    if not (broker or pack or config) or (broker and pack):
        raise WaysightError("say who is to answer, with one of --broker URL, --pack FILE and --config FILE")
    configured = as_table(load_settings(config)) if config else {}
    named: Table = {
        "id": device,
        "profile": profile,
        "method": method,
        "budget_bytes": budget,
        "steering": steering,
    }
    if broker:
        configured.pop("pack", None)
        configured["broker"] = {"url": broker, "prefix": prefix} | ({"ca": str(ca)} if ca else {})
    if pack:
        named["pack"] = {"file": str(pack.absolute()), "use": "always"}
    from waysight_edge.replay import ReplayOptions
    from waysight_edge.replay import replay as send

    options = ReplayOptions(
        base={"id": "replay", "profile": ProfileName.HANDHELD},
        chosen=[
            configured,
            {key: value for key, value in named.items() if value},
            *map(parse_assignment, changes or []),
        ],
        model_file=model,
        tracks=track or [],
        start_unix_s=_start_time(start) if start else None,
        report=report and _report_path(report),
        as_json=as_json,
        timeout_s=timeout,
    )
    send(sources, options)


@app.command()
def report(
    recording: Annotated[Path, typer.Argument(help="A file from `record` or the field page.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The page.", show_default="beside the recording")
    ] = None,
) -> None:
    """Make one HTML page on how a recording went: track, visits, latency and bytes."""
    from waysight_edge.trials.recording import Recording
    from waysight_edge.trials.report import write_report

    film = Recording(recording, say)
    page = _report_path(output or recording.with_suffix(".html"))
    print(printable(write_report(page, recording.name, "as recorded", film.header, film.entries())))


@app.command()
def benchmark(
    photos: Annotated[
        list[Path] | None, typer.Argument(help="Photos or folders.", show_default="a generated street")
    ] = None,
    pack: Annotated[Path | None, typer.Option(help="Time this pack's answers too.")] = None,
    seconds: Annotated[float, typer.Option(min=0, max=600, help="For each row.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Time this machine's work on a frame, beside OpenCV's ORB."""
    from waysight_edge.benchmark import describe_machine, timings

    machine = describe_machine()
    if not as_json:
        print(f"{machine}; median CPU time, one thread\n")
        print(f"{'':<30}{'Waysight':>10}{'ORB alone':>12}{'faster by':>11}{'query':>9}")
    for row in timings(photos or [], pack, seconds):
        line = f"{row.job:<30}{row.waysight_ms:>7.2f} ms"
        if row.opencv_ms:
            line += f"{row.opencv_ms:>9.2f} ms{row.opencv_ms / row.waysight_ms:>10.1f}×{row.bytes:>7} B"
        print(json.dumps(row._asdict() | {"machine": machine}) if as_json else line, flush=True)


@app.command()
def doctor(config: Config = None, timeout: Timeout = 10, as_json: AsJson = False) -> None:
    """Check camera, GPS, accelerometer, clock, storage, pack, broker and hub."""
    logging.basicConfig(level=logging.ERROR)
    settings = load_settings(config)
    from waysight_edge.doctor import Doctor

    is_installed = config is None or config == SYSTEM_FILE or config.parent == BOOT_FOLDER
    service_dir = settings.runtime_dir
    if is_installed and not settings.storage.runtime_dir:
        service_dir = Path("/run/waysight-edge")
    healthy = True
    for finding in Doctor(settings, timeout, service_dir).examine():
        line = f"{'ok' if finding.ok else 'FAIL':<5}{finding.part:<15}{printable(finding.detail)}"
        print(json.dumps(finding._asdict()) if as_json else line, flush=True)
        healthy &= finding.ok
    raise typer.Exit(0 if healthy else 1)


@app.command()
def calibrate(config: Config = None) -> None:
    """Find how the accelerometer sits relative to the camera, from two poses."""
    settings = load_settings(config)
    from waysight_edge.sensors.calibration import Calibration, read_at_rest
    from waysight_edge.sensors.rig import Rig

    poses = (
        "Hold the camera still, looking at the horizon with its picture upright",
        "Now tip it to look at the floor, without turning it sideways",
    )
    readings = []
    with contextlib.closing(Rig(settings).open_accelerometer()) as accelerometer:
        print(f"Found: {accelerometer.name}")
        for pose in poses:
            typer.prompt(f"{pose}, and press Enter", default="", show_default=False)
            readings.append(read_at_rest(accelerometer))
    Calibration.from_poses(*readings).save(settings.state_dir)
    print(f"Saved in {settings.state_dir}. Run `sudo systemctl restart waysight-edge` to use it.")


def _changed(settings: Settings, changes: list[str] | None) -> Settings:
    return settings_from(as_table(settings), *map(parse_assignment, changes or []))


def _start_time(text: str) -> float:
    with contextlib.suppress(ValueError, OverflowError):
        start = datetime.fromisoformat(text.strip())
        if start.tzinfo and start.year > 1970:
            return start.timestamp()
    raise WaysightError("--start needs a date, a time and its UTC offset, as in 2027-05-01T14:03:20+02:00")


def _report_path(path: Path) -> Path:
    """A slip of the hand must not put a page in the place of a recording."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise WaysightError(f"{path}: a report's name must end in .html")
    return path


def main() -> None:
    run_app(app)
