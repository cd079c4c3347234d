"""The default method's search: vote, check the votes' geometry, verify the best few, weigh."""

import numpy as np

from waysight.arrays import Floats
from waysight.frames import WORKING_SIDE
from waysight.query import Query
from waysight.search import Candidates, Finding
from waysight.signature.codec import read_body
from waysight.signature.evidence import needed_evidence, weigh
from waysight.signature.features import QueryFeatures, Reference, X, Y, receive_features
from waysight.signature.inverted_file import Segment, build_segment, vote
from waysight.signature.matching import Verified, verify
from waysight.signature.quantiser import Quantiser
from waysight.signature.shortlist import shortlist

_MOST_PER_SEGMENT = 8192
"""Bounds the pause of a merge."""


class SignatureIndex:
    def __init__(self, quantiser: Quantiser) -> None:
        self._quantiser = quantiser
        self._references: dict[int, Reference] = {}
        self._segments: list[Segment] = []
        self._unposted: list[int] = []
        self._removed = 0

    def add(self, slot: int, features: bytes) -> None:
        self._references[slot] = Reference.from_bytes(features, self._quantiser.vocabulary.size)
        self._unposted.append(slot)

    def remove(self, slot: int) -> None:
        del self._references[slot]
        self._removed += 1

    def prepare(self) -> None:
        """New references form a segment, which swallows the small ones before it, so few are ever searched."""
        if self._removed > len(self._references):
            self._segments, self._unposted, self._removed = [], list(self._references), 0
        slots, self._unposted = self._unposted, []
        while self._segments and len(self._segments[-1].slots) <= min(
            2 * len(slots), _MOST_PER_SEGMENT - len(slots)
        ):
            slots = self._segments.pop().slots.tolist() + slots
        slots = [slot for slot in slots if slot in self._references]
        for first in range(0, len(slots), _MOST_PER_SEGMENT):
            references = {slot: self._references[slot] for slot in slots[first : first + _MOST_PER_SEGMENT]}
            self._segments.append(build_segment(references, self._quantiser.vocabulary.size))

    def search(self, query: Query, candidates: Candidates) -> list[Finding]:
        features = self._features(query)
        if not candidates.count or not len(features.words):
            return []
        votes, hits = vote(self._segments, features, candidates.places)
        slots = shortlist(features, votes, hits, candidates, self._references)
        verified = [_verify(features, self._references[slot]).evidence for slot in slots]
        return weigh(slots, np.array(verified), votes, candidates) if slots else []

    def resemblance(self, query: Query, other: Query) -> float:
        stand_in = Reference.of(self._features(other)).to_bytes()
        reference = Reference.from_bytes(stand_in, self._quantiser.vocabulary.size)
        return float(_verify(self._features(query), reference).evidence.sum()) / needed_evidence(1)

    def correspondences(self, query: Query, slot: int) -> Floats:
        features, reference = self._features(query), self._references[slot]
        verified = _verify(features, reference)
        inliers = np.flatnonzero(verified.evidence)
        as_seen = (features.poses[X] + 1j * features.poses[Y])[inliers]
        as_seen *= np.exp(-1j * np.radians(query.capture.roll_deg or 0.0))
        theirs = reference.poses[X : Y + 1, verified.partners[inliers]]
        return (np.vstack([as_seen.real, as_seen.imag, theirs]).T / WORKING_SIDE).astype(np.float32)

    def _features(self, query: Query) -> QueryFeatures:
        sent = read_body(query.body, self._quantiser.vocabulary.size)
        return receive_features(sent, self._quantiser, query.capture.roll_deg or 0.0)


def _verify(features: QueryFeatures, reference: Reference) -> Verified:
    if not len(reference.words):
        return Verified(np.zeros_like(features.words), np.zeros(len(features.words), np.float32))
    return verify(features.descriptors, features.poses, reference.blocks, reference.poses)
