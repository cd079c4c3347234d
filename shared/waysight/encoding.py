"""Turn a frame into a query payload, and a reference photo into its description."""

import struct

from waysight.arrays import Grey
from waysight.errors import WaysightError
from waysight.frames import check_grey, fit_frame, frame_fault
from waysight.model import FeatureOptions, Model, default_model
from waysight.query import (
    DEFAULT_BUDGET_BYTES,
    MAX_PAYLOAD_BYTES,
    MIN_BUDGET_BYTES,
    Capture,
    Method,
    Query,
    Steering,
    envelope_bytes,
    pack,
)

_DESCRIPTION_VERSION = 1
# version, model, feature count
_DESCRIPTION_HEADER = struct.Struct("<B8s3xI")


def encode(
    grey: Grey,
    capture: Capture | None = None,
    *,
    model: Model | None = None,
    method: Method | None = None,
    budget_bytes: int = DEFAULT_BUDGET_BYTES,
    mask: Grey | None = None,
    steering: Steering = Steering.BOTH,
) -> bytes:
    """The query payload for a frame of any size. It is never longer than `budget_bytes`.

    `mask` is stretched over the frame, and features are taken only where it is not zero.
    """
    capture = capture or Capture()
    model = model or default_model(method or Method.DEFAULT)
    method = method or model.methods[0]
    if method not in model.methods:
        raise WaysightError(f"model {model.id} serves the method {' or '.join(model.methods)}, not {method}")
    if not MIN_BUDGET_BYTES <= budget_bytes <= MAX_PAYLOAD_BYTES:
        raise WaysightError(f"the budget must be {MIN_BUDGET_BYTES} to {MAX_PAYLOAD_BYTES} bytes")
    frame = fit_frame(grey)
    options = FeatureOptions(
        method=Method(method),
        budget_bytes=budget_bytes - envelope_bytes(capture),
        roll_deg=capture.roll_deg or 0.0,
        steering=Steering(steering),
        mask=None if mask is None else check_grey(mask, "mask"),
    )
    body = model.encode_features(frame, options)
    fault = frame_fault(frame)
    return pack(
        Query(capture=capture, model_id=model.id, method=options.method, frame_fault=fault, body=body)
    )


def describe(grey: Grey, model: Model | None = None) -> bytes:
    """What a `Recognizer` of that model needs of an upright reference photo."""
    model = model or default_model()
    count, features = model.describe_features(fit_frame(grey))
    return _DESCRIPTION_HEADER.pack(_DESCRIPTION_VERSION, bytes.fromhex(model.id), count) + features


def _read_header(description: bytes) -> tuple[str, int]:
    if len(description) < _DESCRIPTION_HEADER.size or description[0] != _DESCRIPTION_VERSION:
        raise WaysightError("this description is damaged or from a newer Waysight; describe the photo again")
    _, model_id, count = _DESCRIPTION_HEADER.unpack_from(description)
    return model_id.hex(), count


def feature_count(description: bytes) -> int:
    return _read_header(description)[1]


def described_features(description: bytes, model: Model) -> memoryview:
    model_id, _ = _read_header(description)
    if model_id != model.id:
        raise WaysightError(f"this description is for model {model_id}, not {model.id}")
    return memoryview(description)[_DESCRIPTION_HEADER.size :]
