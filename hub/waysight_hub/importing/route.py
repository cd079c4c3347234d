"""A video and its track as a route: a place every few metres, with that frame as its reference."""

import math
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2

from waysight.errors import WaysightError
from waysight.places import Viewpoint
from waysight_hub.catalogue.place_edits import PlaceEdit, clean_place_id
from waysight_hub.importing.entries import Entry, ImportOptions, Outcome
from waysight_hub.importing.geotag import Geotagger
from waysight_io.photos import LONG_SIDE_PX, MAX_PHOTO_PIXELS
from waysight_io.tracks import describe_span

MAX_VIDEO_S = 12 * 3600
_MAX_FPS = 1000
_SAME_LENGTH_S = 3
# FFmpeg would also open a playlist under a video's name, and fetch whatever it lists.
_CONTAINER = re.compile(
    rb".{4}(ftyp|moov|mdat|wide|free)|RIFF.{4}AVI |\x1a\x45\xdf\xa3|(.{4})?G.{187}(.{4})?G", re.DOTALL
)


class Route:
    def __init__(self, path: Path, label: str, geotagger: Geotagger, options: ImportOptions) -> None:
        if not options.spacing_m >= 1:
            raise WaysightError("--spacing must be at least 1 metre")
        self._path, self._label = path, label
        self._name = clean_place_id(options.place or path.stem)
        self._stem = clean_place_id(path.stem)
        frames, self._fps = _measure(path)
        self._stops: dict[int, Viewpoint] = {}
        self._unplaced = 0
        start_s = _start_s(frames / self._fps, geotagger, options)
        video_span = describe_span(start_s, start_s + frames / self._fps)
        self._spans = f"the video is {video_span} and the track {geotagger.track.span}"
        last = None
        for frame in range(frames):
            try:
                viewpoint = geotagger.track.at(start_s + frame / self._fps)
            except WaysightError:
                self._unplaced += 1
                continue
            if viewpoint.position and (not last or last.distance_m(viewpoint.position) >= options.spacing_m):
                self._stops[frame], last = viewpoint, viewpoint.position
        if not self._stops:
            raise WaysightError(f"no frame lies on the track: {self._spans}")

    def __len__(self) -> int:
        return len(self._stops) + (self._unplaced > self._fps)

    def __iter__(self) -> Iterator[Entry | Outcome]:
        """Frames are decoded as they are asked for."""
        video = cv2.VideoCapture(str(self._path.resolve()), cv2.CAP_FFMPEG)
        try:
            reached = 0
            for frame, viewpoint in self._stops.items():
                while reached <= frame and video.grab():
                    reached += 1
                source = f"{self._label} at {frame / self._fps:.2f} s"
                is_read, image = video.retrieve() if reached > frame else (False, None)
                if is_read and image is not None:
                    yield self._entry(source, frame, viewpoint, _jpeg(image))
                else:
                    yield Outcome(source, "failed", message="the video ends early, or is damaged")
        finally:
            video.release()
        if self._unplaced > self._fps:
            message = f"{self._unplaced / self._fps:.0f} s are off the track or in a gap: {self._spans}"
            yield Outcome(self._label, "skipped", message=message)

    def _entry(self, source: str, frame: int, viewpoint: Viewpoint, jpeg: bytes) -> Entry:
        edit = PlaceEdit(data={"route": self._name, "video_s": round(frame / self._fps, 2)})
        # A dashcam cuts one drive into many files, so the file's name is part of the id.
        place_id = "-".join([*dict.fromkeys([self._name[:90], self._stem[:90]]), f"{frame:06}"])
        return Entry(source, place_id, edit, partial(bytes, jpeg), viewpoint)


def _measure(path: Path) -> tuple[int, float]:
    with path.open("rb") as file:
        if not _CONTAINER.match(file.read(256)):
            raise WaysightError("not an MP4, MOV, AVI, Matroska or MPEG-TS video")
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    frames, fps = video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)
    pixels = video.get(cv2.CAP_PROP_FRAME_WIDTH) * video.get(cv2.CAP_PROP_FRAME_HEIGHT)
    video.release()
    if not (0 < frames < math.inf and 0 < fps <= _MAX_FPS):
        raise WaysightError("the video is damaged, or in a format that cannot be decoded")
    if frames / fps > MAX_VIDEO_S or pixels > MAX_PHOTO_PIXELS:
        raise WaysightError(f"over the limit of {MAX_VIDEO_S // 3600} hours, or of a photo's size")
    return int(frames), fps


def _start_s(duration_s: float, geotagger: Geotagger, options: ImportOptions) -> float:
    """A video's own date is not used: cameras disagree on its zone, and on whether it is the start or end."""
    track = geotagger.track
    if options.video_start:
        return geotagger.true_time_s(options.video_start)
    if abs(track.end_s - track.start_s - duration_s) > _SAME_LENGTH_S:
        raise WaysightError(
            f"the video lasts {duration_s:.0f} s and the track is {track.span}: "
            "say when the video begins, with --video-start"
        )
    return track.start_s


def _jpeg(image: cv2.typing.MatLike) -> bytes:
    if (factor := max(image.shape) // LONG_SIDE_PX) > 1:
        image = cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
