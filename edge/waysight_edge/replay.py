"""`waysight-edge replay`: photos, videos and recordings in place of a camera."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec import structs

import waysight
from waysight import Model
from waysight.errors import WaysightError
from waysight.results import Reason, Result
from waysight_edge.daemon.state_lock import is_occupied
from waysight_edge.delivery.asking import ask_in_order
from waysight_edge.delivery.link import HubLink
from waysight_edge.delivery.local import open_pack, warm_up
from waysight_edge.delivery.models import ModelStore
from waysight_edge.settings import Settings
from waysight_edge.settings_file import Table, settings_from
from waysight_edge.terminal import say
from waysight_edge.trials.recording import Crossing, Entry, Recording, is_recording, pipeline_settings
from waysight_edge.trials.rerun import rerun
from waysight_edge.trials.video import Video, is_video
from waysight_io.sources import read_queries
from waysight_io.terminal import print_result
from waysight_io.tracks import read_tracks

Queries = Iterable[tuple[str, bytes | Result]]


@dataclass(frozen=True, kw_only=True)
class ReplayOptions:
    base: Table
    """Settings that a recording's own replace."""
    chosen: Sequence[Table]
    """Settings that replace a recording's own."""
    model_file: Path | None
    tracks: Sequence[Path]
    start_unix_s: float | None
    report: Path | None
    as_json: bool
    timeout_s: float


@dataclass(frozen=True)
class _Answerer:
    name: str
    model: Model
    answer: Callable[[Queries], Iterator[tuple[str, Result]]]


def replay(sources: Sequence[Path], options: ReplayOptions) -> None:
    """Print a result for each photo and for each chosen frame of a video or recording, in order."""
    for source in sources:
        source.stat()
    if options.report and (len(sources) > 1 or not (is_video(sources[0]) or is_recording(sources[0]))):
        raise WaysightError("--report takes one recording or one video")
    if (options.tracks or options.start_unix_s is not None) and (
        len(sources) > 1 or not is_video(sources[0])
    ):
        raise WaysightError("--track and --start go with one video")
    recordings = {source: Recording(source, say) for source in sources if is_recording(source)}
    track = read_tracks(options.tracks) if options.tracks else None

    def settings_for(source: Path) -> Settings:
        own = recordings[source].header.settings if source in recordings else {}
        return settings_from(options.base, own, *options.chosen)

    with _answerer(settings_for(sources[0]), options) as answerer:
        for source in sources:
            settings = settings_for(source)
            if source in recordings:
                _replay_film(source, recordings[source], settings, answerer, options)
            elif is_video(source):
                video = Video(source, max(settings.camera.size), track, options.start_unix_s, say)
                _replay_film(source, video, settings, answerer, options)
            else:
                for label, result in answerer.answer(_encode_photos(source, settings, answerer.model)):
                    print_result(label, result, options.as_json)


@contextlib.contextmanager
def _answerer(settings: Settings, options: ReplayOptions) -> Iterator[_Answerer]:
    if (path := settings.pack.path) and settings.pack.use == "always":
        if options.model_file:
            raise WaysightError("a pack holds its own model, so --model cannot go with it")
        with open_pack(path, settings.method) as pack:
            if options.report:
                warm_up(pack, settings.method)  # or the first latencies would be the index's

            def from_pack(queries: Queries) -> Iterator[tuple[str, Result]]:
                for label, query in queries:
                    yield label, pack.recognize(query) if isinstance(query, bytes) else query

            yield _Answerer(f"the pack {path.name}", pack.model, from_pack)
        return
    assert settings.broker
    if settings.broker.connection().username == settings.id and is_occupied(settings.state_dir):
        raise WaysightError(
            "the service is running, and a second use of its login would throw it off the broker; "
            "use --pack, or first run `sudo systemctl stop waysight-edge`"
        )
    models = None if options.model_file else ModelStore(settings.method)
    with HubLink(settings.broker, settings.id, models) as link:
        link.wait_for_hub(options.timeout_s)
        model = models.current if models else Model.load(options.model_file or "")
        yield _Answerer("the hub", model, partial(ask_in_order, link, timeout_s=options.timeout_s))


def _encode_photos(source: Path, settings: Settings, model: Model) -> Queries:
    for query in read_queries([source]):
        try:
            grey, capture = query.load()
        except WaysightError as error:
            yield query.label, Result.error(Reason.UNREADABLE_INPUT, str(error))
            continue
        payload = waysight.encode(
            grey,
            capture,
            model=model,
            method=settings.method,
            budget_bytes=settings.budget_bytes,
            steering=settings.steering or settings.traits.steering,
        )
        yield query.label, payload


def _replay_film(
    path: Path, film: Recording | Video, settings: Settings, answerer: _Answerer, options: ReplayOptions
) -> None:
    entries = _announcing_visits(
        rerun(
            film.header,
            film.entries(),
            settings,
            answerer.model,
            ask=lambda payload: next(answerer.answer([("", payload)]))[1],
            on_result=lambda time_s, result: print_result(f"{path}@{time_s:.2f}s", result, options.as_json),
        )
    )
    if options.report:
        from waysight_edge.trials.report import write_report

        header = structs.replace(film.header, settings=pipeline_settings(settings))
        say(write_report(options.report, path.name, f"replayed with {answerer.name}", header, entries))
    else:
        deque(entries, maxlen=0)


def _announcing_visits(entries: Iterable[Entry]) -> Iterator[Entry]:
    for entry in entries:
        if isinstance(entry, Crossing):
            say(f"{entry.time_s:.2f}s: {entry.kind} {entry.place.name}")
        yield entry
