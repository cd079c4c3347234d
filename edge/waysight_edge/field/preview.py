"""A frame as the page draws it."""

from msgspec import Struct

from waysight.frames import fit_frame, frame_fault, sharpness
from waysight.orb.extract import Scene, frame_points
from waysight.signature.features import QUERY_LEVELS
from waysight_edge.explanations import explain_reason
from waysight_edge.pictures import outgoing_jpeg
from waysight_edge.pipeline.chooser import View
from waysight_edge.pipeline.scene import region_mask
from waysight_edge.settings import Settings

_LONG_SIDE_PX, _QUALITY = 560, 65
_FEATURES = 300


class Preview(Struct, kw_only=True):
    jpeg: bytes
    features: list[list[int]]
    """The worthiest corners, as x and y in thousandths of the width and height."""
    roll_deg: float | None
    sharpness: float
    fault: str | None


def preview_of(view: View, settings: Settings) -> Preview:
    frame, ignored = fit_frame(view.frame.grey), settings.camera.ignore
    corners = Scene(frame, _FEATURES, QUERY_LEVELS, region_mask(ignored) if ignored else None).corners
    fault = frame_fault(frame)
    return Preview(
        jpeg=outgoing_jpeg(view.frame.grey, ignored, _QUALITY, _LONG_SIDE_PX),
        features=(frame_points(corners) * 1000 / frame.shape[::-1]).astype(int).tolist(),
        roll_deg=view.roll_deg,
        sharpness=sharpness(frame),
        fault=fault and explain_reason(fault),
    )
