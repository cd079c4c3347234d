"""Place and sign recognition. `docs/library.md` describes this API."""

import importlib
from typing import TYPE_CHECKING, Any

from waysight.errors import WaysightError
from waysight.geo import Fix, Position
from waysight.places import Place, Viewpoint
from waysight.query import Capture, Method, Steering
from waysight.results import Reason, Result, Status

if TYPE_CHECKING:
    from waysight.encoding import describe, encode, feature_count
    from waysight.model import Model, TrainingOptions, default_model, train
    from waysight.recognizer import Recognizer
    from waysight.warmup import compile_kernels

__all__ = [
    "Capture",
    "Fix",
    "Method",
    "Model",
    "Place",
    "Position",
    "Reason",
    "Recognizer",
    "Result",
    "Status",
    "Steering",
    "TrainingOptions",
    "Viewpoint",
    "WaysightError",
    "compile_kernels",
    "default_model",
    "describe",
    "encode",
    "feature_count",
    "train",
]

# These load numpy, OpenCV or numba, which a command that only lists or prints should not wait for.
_LAZY = {
    "encoding": ("describe", "encode", "feature_count"),
    "model": ("Model", "TrainingOptions", "default_model", "train"),
    "recognizer": ("Recognizer",),
    "warmup": ("compile_kernels",),
}


def __getattr__(name: str) -> Any:
    for module, names in _LAZY.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
