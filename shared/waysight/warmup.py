"""Compile ahead of the first frame."""

import numpy as np

from waysight.encoding import describe, encode
from waysight.geo import Fix
from waysight.model import default_model
from waysight.places import Place
from waysight.query import Capture, Method
from waysight.recognizer import Recognizer


def compile_kernels(method: Method = Method.DEFAULT) -> None:
    """Run every kernel that encoding and recognising use, so that numba compiles and caches it."""
    blocks = np.random.default_rng(0).integers(256, size=(30, 40), dtype=np.uint8)
    frame = blocks.repeat(16, axis=0).repeat(16, axis=1)
    model = default_model(method)
    recognizer = Recognizer(model)
    recognizer.set_place(Place("blocks", position=Fix(0, 0)))
    recognizer.add_reference(0, "blocks", describe(frame, model))
    recognizer.recognize(encode(frame, Capture(fix=Fix(0, 0)), method=method))
