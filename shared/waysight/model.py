"""A model: one small file of learned data, named by its hash, and the method that it serves."""

import hashlib
import importlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from importlib import resources
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from waysight.arrays import Grey
from waysight.errors import WaysightError
from waysight.query import Method, Query, Steering
from waysight.search import Index

MAX_MODEL_BYTES = 64 * 2**20
_MAGIC = b"WSMODEL"
_VERSION = 1

# Imported on demand, so that a device compiles and loads only the method that it uses.
_FAMILIES = {
    "signature": "waysight.signature.model:SignatureModel",
    "histogram": "waysight.histogram.model:HistogramModel",
    "tree": "waysight.tree.model:TreeModel",
}
_FAMILY_OF_METHOD = {
    Method.DEFAULT: "signature",
    Method.HISTOGRAM: "histogram",
    Method.TREE: "tree",
    Method.FGCC: "tree",
    Method.GAGCC: "tree",
}

PhotoReader = Callable[[], Grey]
Progress = Callable[[int, int], None]
"""Told how many steps of how many are done."""


class TrainingOptions(Struct, frozen=True, kw_only=True):
    method: Method = Method.DEFAULT
    words: int | None = None
    """The vocabulary's size. None is the shipped model's."""
    seed: int = 0


class FeatureOptions(Struct, frozen=True, kw_only=True):
    """What a model needs to know, besides the frame, to code a query's features."""

    method: Method
    budget_bytes: int
    """For the body alone."""
    roll_deg: float
    steering: Steering
    mask: Grey | None


class _StoredArray(Struct, array_like=True):
    element: Literal["<i1", "<u1", "<i2", "<u2", "<i4", "<f4"]
    shape: tuple[int, ...]
    content: bytes


class _StoredModel(Struct):
    family: str
    arrays: dict[str, _StoredArray]


class Arrays:
    """A model file's arrays. The kernels check no bounds, so each is checked as it is taken."""

    def __init__(self, stored: dict[str, _StoredArray]) -> None:
        self._stored = stored

    def take(self, name: str, element: type[np.generic], *shape: int | None) -> NDArray[Any]:
        """None in `shape` stands for any length."""
        stored = self._stored.get(name)
        if (
            stored is None
            or np.dtype(stored.element) != element
            or len(stored.shape) != len(shape)
            or any(
                found < 1 or wanted not in (None, found)
                for wanted, found in zip(shape, stored.shape, strict=True)
            )
            or len(stored.content) != math.prod(stored.shape) * np.dtype(element).itemsize
        ):
            raise WaysightError(f"the model is damaged: its {name} are missing or misshapen")
        return np.frombuffer(stored.content, element).reshape(stored.shape).copy()


class Model(ABC):
    family: ClassVar[str]
    methods: ClassVar[tuple[Method, ...]]

    @cached_property
    def id(self) -> str:
        """The first 16 hex digits of the file's SHA-256."""
        return hashlib.sha256(self.to_bytes()).hexdigest()[:16]

    def to_bytes(self) -> bytes:
        arrays = {
            name: _StoredArray("<" + array.dtype.str[1:], array.shape, array.tobytes())  # type: ignore[arg-type]
            for name, array in self.arrays().items()
        }
        return _MAGIC + bytes([_VERSION]) + msgspec.msgpack.encode(_StoredModel(self.family, arrays))

    @staticmethod
    def from_bytes(content: bytes) -> "Model":
        if len(content) > MAX_MODEL_BYTES:
            raise WaysightError(f"a model may not be over {MAX_MODEL_BYTES >> 20} MiB")
        if not content.startswith(_MAGIC) or len(content) == len(_MAGIC):
            raise WaysightError("this is not a Waysight model")
        if (version := content[len(_MAGIC)]) != _VERSION:
            raise WaysightError(f"this model has format {version}: it needs a newer Waysight")
        try:
            stored = msgspec.msgpack.decode(memoryview(content)[len(_MAGIC) + 1 :], type=_StoredModel)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise WaysightError(f"the model is damaged: {error}") from error
        if stored.family not in _FAMILIES:
            raise WaysightError(f"this model is of the kind {stored.family!r}: it needs a newer Waysight")
        return _family_class(stored.family).from_arrays(Arrays(stored.arrays))

    @staticmethod
    def load(path: str | PathLike[str]) -> "Model":
        with Path(path).open("rb") as file:
            content = file.read(MAX_MODEL_BYTES + 1)
        try:
            return Model.from_bytes(content)
        except WaysightError as error:
            raise WaysightError(f"{path}: {error}") from error

    @abstractmethod
    def arrays(self) -> dict[str, NDArray[Any]]: ...

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays) -> Self: ...

    @classmethod
    @abstractmethod
    def train(cls, photos: Sequence[PhotoReader], options: TrainingOptions, progress: Progress) -> Self: ...

    @abstractmethod
    def encode_features(self, frame: Grey, options: FeatureOptions) -> bytes:
        """A query's body, from a frame at the working size."""

    @abstractmethod
    def describe_features(self, frame: Grey) -> tuple[int, bytes]:
        """How many features a reference photo has, and what the index needs of them."""

    @abstractmethod
    def new_index(self) -> Index[Any]: ...

    def translate(self, query: Query, source: "Model") -> Query | None:
        """A query of the `source` model as this one would have coded it, if that can be worked out."""
        return query if source.id == self.id else None


def _family_class(family: str) -> type[Model]:
    module, name = _FAMILIES[family].split(":")
    found: type[Model] = getattr(importlib.import_module(module), name)
    return found


def _family_of(method: Method) -> str:
    if method not in _FAMILY_OF_METHOD:
        raise WaysightError(f"there is no method {str(method)!r}; choose from {', '.join(_FAMILY_OF_METHOD)}")
    return _FAMILY_OF_METHOD[method]


@cache
def _shipped(family: str) -> Model:
    return Model.from_bytes((resources.files("waysight") / "models" / f"{family}.model").read_bytes())


def default_model(method: Method = Method.DEFAULT) -> Model:
    """The model that ships for a method."""
    return _shipped(_family_of(method))


def train(
    read_photos: Sequence[PhotoReader],
    options: TrainingOptions | None = None,
    progress: Progress | None = None,
) -> Model:
    """Learn a model from unlabelled photos. The same photos, in order, and seed give the same model."""
    options = options or TrainingOptions()
    if not read_photos:
        raise WaysightError("there are no photos to train on")
    if options.seed < 0:
        raise WaysightError("the seed may not be negative")
    return _family_class(_family_of(options.method)).train(
        read_photos, options, progress or (lambda *_: None)
    )
