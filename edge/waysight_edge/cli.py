"""The `waysight-edge` command. Heavy modules load inside the commands, so that `--help` is quick."""

import contextlib
import json
import logging
from pathlib import Path
from typing import Annotated, Any

import typer
from msgspec import structs

from waysight.errors import WaysightError
from waysight.query import DEFAULT_BUDGET_BYTES, MAX_PAYLOAD_BYTES, Method, Steering
from waysight_edge.profiles import ProfileName
from waysight_edge.settings import MIN_BUDGET_BYTES, BrokerSection, Settings
from waysight_edge.settings_file import BOOT_FOLDER, SYSTEM_FILE, load_settings
from waysight_io.service import configure_logging, stop_on_signals
from waysight_io.terminal import printable, run_app
from waysight_io.topics import DEFAULT_PREFIX

app = typer.Typer(
    help="Recognise places from a camera, by asking a Waysight hub over MQTT.",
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


@app.command()
def run(config: Config = None) -> None:
    """Run the daemon until it is stopped."""
    configure_logging("waysight-edge")
    stop = stop_on_signals()
    settings = load_settings(config)
    from waysight_edge.daemon.loop import Daemon
    from waysight_edge.sensors.rig import Rig

    Daemon(settings, Rig(settings)).run(stop)


@app.command()
def replay(
    sources: Annotated[list[Path], typer.Argument(help="Photos, folders, query CSVs or videos.")],
    broker: Annotated[str | None, typer.Option(help="mqtt://HOST:PORT, or mqtts://.")] = None,
    device: Annotated[str | None, typer.Option(help="The id to ask under.")] = None,
    config: Annotated[
        Path | None, typer.Option(help="A device's TOML, for its id, login and settings.")
    ] = None,
    ca: Annotated[Path | None, typer.Option(help="The CA certificate of an mqtts:// broker.")] = None,
    prefix: Annotated[str, typer.Option(help="The topic prefix, with --broker.")] = DEFAULT_PREFIX,
    profile: Annotated[ProfileName | None, typer.Option(help="How a video's frames are chosen.")] = None,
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
    model: Annotated[
        Path | None, typer.Option(help="A model file, in place of the hub's current one.")
    ] = None,
    timeout: Timeout = 30,
    as_json: AsJson = False,
) -> None:
    """Send photos or a video to a hub as a device would, and print the results."""
    logging.basicConfig(level=logging.ERROR)
    section = BrokerSection(url=broker, ca=str(ca) if ca else None, prefix=prefix) if broker else None
    if config:
        settings = load_settings(config)
    elif section:
        settings = Settings(id="replay", broker=section, profile=ProfileName.HANDHELD)
    else:
        raise WaysightError("say where the hub is, with --broker URL or --config FILE")
    chosen: dict[str, Any] = {
        "id": device,
        "broker": section,
        "profile": profile,
        "method": method,
        "budget_bytes": budget,
        "steering": steering,
    }
    settings = Settings(**structs.asdict(settings) | {name: value for name, value in chosen.items() if value})
    from waysight_edge.replay import replay as send

    send(sources, settings, model, as_json, timeout)


@app.command()
def doctor(config: Config = None, timeout: Timeout = 10, as_json: AsJson = False) -> None:
    """Check camera, GPS, accelerometer, clock, storage, broker and hub."""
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


def main() -> None:
    run_app(app)
