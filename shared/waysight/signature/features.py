"""Which features a query sends and a reference keeps, and the one form in which both are matched."""

from typing import NamedTuple

import numpy as np

from waysight.arrays import Descriptors, Grey, Ints, Shorts, UnsignedInts
from waysight.errors import DescriptionError
from waysight.hamming import BLOCK, PARTS, to_blocks
from waysight.model import FeatureOptions
from waysight.orb.extract import Scene, firmest, frame_points
from waysight.orb.fast import LEVEL
from waysight.orb.patches import FULL_TURN
from waysight.query import Steering
from waysight.signature import codec
from waysight.signature.quantiser import Quantiser

X, Y, SCALE, ANGLE = range(4)
"""The rows of `poses`: pixels from the frame's centre, pyramid level and angle, all as if upright."""

QUERY_LEVELS = range(1, 1 + codec.LEVELS)
REFERENCE_LEVELS = range(10)
MAX_REFERENCE_FEATURES = 4096
_SIZE_BYTES = 4
_UPRIGHT_PER_REFERENCE = 1330
_TURNED_PER_REFERENCE = 462
_TURNED_SHARE = {Steering.GRAVITY: 0.0, Steering.BOTH: 0.25, Steering.OWN: 1.0}
_ANGLE_STEP = FULL_TURN // codec.ANGLE_STEPS


class QueryFeatures(NamedTuple):
    descriptors: Descriptors
    poses: Shorts
    words: Ints
    signatures: UnsignedInts
    size: Shorts
    """The frame's width and height."""


class Reference(NamedTuple):
    blocks: Descriptors
    """Descriptors as `to_blocks` lays them out."""
    poses: Shorts
    """Padded like `blocks`."""
    words: Descriptors
    signatures: UnsignedInts
    size: Shorts

    def to_bytes(self) -> bytes:
        parts = self.blocks, self.poses, self.signatures, self.words, self.size
        return b"".join(array.tobytes() for array in parts)

    @classmethod
    def from_bytes(cls, content: memoryview, words: int) -> "Reference":
        """Views of `content`, with no copy."""
        padded_bytes, plain_bytes = 2 * PARTS + 2 * 4, 4 + 2
        padded = -(-(len(content) - _SIZE_BYTES) // (BLOCK * (padded_bytes + plain_bytes))) * BLOCK
        count, odd = divmod(len(content) - _SIZE_BYTES - padded * padded_bytes, plain_bytes)
        if odd or not max(padded - BLOCK, -1) < count <= min(padded, MAX_REFERENCE_FEATURES):
            raise DescriptionError
        reference = cls(
            blocks=np.frombuffer(content, np.uint16, padded * PARTS).reshape(-1, PARTS, BLOCK),
            poses=np.frombuffer(content, np.int16, 4 * padded, padded * 2 * PARTS).reshape(4, padded),
            signatures=np.frombuffer(content, np.uint32, count, padded * padded_bytes),
            words=np.frombuffer(content, np.uint16, count, padded * padded_bytes + 4 * count),
            size=np.frombuffer(content, np.int16, 2, len(content) - _SIZE_BYTES),
        )
        if reference.words.max(initial=0) >= words or reference.size.min() < 1:
            raise DescriptionError
        return reference

    @classmethod
    def of(cls, features: QueryFeatures) -> "Reference":
        blocks = to_blocks(features.descriptors)
        poses = features.poses.take(
            np.minimum(np.arange(len(blocks) * BLOCK), len(features.words) - 1), axis=1
        )
        return cls(blocks, poses, features.words.astype(np.uint16), features.signatures, features.size)


def send_features(frame: Grey, quantiser: Quantiser, options: FeatureOptions) -> codec.SentFeatures:
    """The worthiest features that fit the budget.

    Steering by gravity tells more apart, but only a feature's own angle finds a card held askew. So
    some of the best corners, those whose angle is firmest, are turned by it.
    """
    share = _TURNED_SHARE[options.steering]
    count = codec.capacity(options.budget_bytes, quantiser.vocabulary.size, share)
    scene = Scene(frame, count, QUERY_LEVELS, options.mask)
    corners = scene.corners
    table = np.zeros((len(corners), 6), np.int64)

    upright = round(-options.roll_deg % 360 / 360 * FULL_TURN)
    angles = np.full(len(corners), upright, np.int32)
    turned_count = int(len(corners) * share)
    own = scene.orientations(2 * turned_count)
    turned = firmest(own, turned_count)
    angles[turned] = own.angles[turned]
    table[turned, codec.TURN] = 1 + (angles[turned] - upright + _ANGLE_STEP // 2) % FULL_TURN // _ANGLE_STEP

    height, width = frame.shape
    _, table[:, codec.WORD], table[:, codec.SIGNATURE] = quantiser.quantise(
        scene.responses(corners, angles, quantiser.tests)
    )
    table[:, codec.COLUMN : codec.ROW + 1] = frame_points(corners) * (codec.GRID / np.array([width, height]))
    table[:, codec.LEVEL] = corners[:, LEVEL] - QUERY_LEVELS.start
    return codec.SentFeatures(width, height, table)


def receive_features(sent: codec.SentFeatures, quantiser: Quantiser, roll_deg: float) -> QueryFeatures:
    table = sent.table
    x = (table[:, codec.COLUMN] + 0.5 - codec.GRID / 2) * (sent.width / codec.GRID)
    y = (table[:, codec.ROW] + 0.5 - codec.GRID / 2) * (sent.height / codec.GRID)
    levelled = (x + 1j * y) * np.exp(1j * np.radians(roll_deg))
    poses = np.empty((4, len(table)), np.int16)
    poses[X], poses[Y] = levelled.real.round(), levelled.imag.round()
    poses[SCALE] = table[:, codec.LEVEL] + QUERY_LEVELS.start
    poses[ANGLE] = np.maximum(table[:, codec.TURN] - 1, 0) * _ANGLE_STEP
    words, signatures = table[:, codec.WORD].astype(np.int32), table[:, codec.SIGNATURE].astype(np.uint32)
    size = np.array([sent.width, sent.height], np.int16)
    return QueryFeatures(quantiser.rebuild(words, signatures), poses, words, signatures, size)


def reference_patches(frame: Grey, upright: int, turned: int) -> tuple[Scene, Ints, Ints]:
    """A photo's corners and their angles: all upright, then the best again by their own angle."""
    scene = Scene(frame, upright, REFERENCE_LEVELS)
    own = scene.orientations(turned * 13 // 10)
    chosen = firmest(own, turned)
    angles = np.concatenate([np.zeros(len(scene.corners), np.int32), own.angles[chosen]])
    return scene, np.vstack([scene.corners, scene.corners[chosen]]), angles


def describe_reference(frame: Grey, quantiser: Quantiser) -> Reference:
    scene, corners, angles = reference_patches(frame, _UPRIGHT_PER_REFERENCE, _TURNED_PER_REFERENCE)
    descriptors, words, signatures = quantiser.quantise(scene.responses(corners, angles, quantiser.tests))
    size = np.array(frame.shape[::-1], np.int16)
    centred = (frame_points(corners) - size / 2).round()
    poses = np.vstack([centred.T, corners[:, LEVEL], angles]).astype(np.int16)
    return Reference.of(QueryFeatures(descriptors, poses, words, signatures, size))
