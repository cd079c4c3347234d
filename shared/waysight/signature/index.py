"""The default method's search: vote, check the votes' geometry, verify the best few, weigh."""

from collections.abc import Sequence

import numpy as np

from waysight.arrays import Floats
from waysight.frames import WORKING_SIDE
from waysight.query import Query
from waysight.search import Candidates, Finding, Postings
from waysight.signature.codec import read_body
from waysight.signature.evidence import needed_evidence, weigh
from waysight.signature.features import QueryFeatures, Reference, X, Y, receive_features
from waysight.signature.inverted_file import build_postings, vote
from waysight.signature.quantiser import Quantiser
from waysight.signature.shortlist import shortlist
from waysight.signature.verification import Verified, verify


class SignatureIndex:
    def __init__(self, quantiser: Quantiser) -> None:
        self._quantiser = quantiser

    def read(self, features: memoryview) -> Reference:
        return Reference.from_bytes(features, self._quantiser.vocabulary.size)

    def post(self, references: Sequence[Reference]) -> Postings:
        return build_postings(references, self._quantiser.vocabulary.size)

    def search(self, query: Query, candidates: Candidates) -> list[Finding]:
        features = self._features(query)
        if not candidates.total or not len(features.words):
            return []
        votes, hits = vote(features, candidates)
        slots = shortlist(features, votes, hits, candidates)
        verified = [_verify(features, reference) for reference in candidates.fetch(slots)]
        return weigh(slots, verified, votes, candidates) if slots else []

    def resemblance(self, query: Query, other: Query) -> float:
        reference = self.read(memoryview(Reference.of(self._features(other)).to_bytes()))
        verified = _verify(self._features(query), reference)
        return verified.trust * float(verified.evidence.sum()) / needed_evidence(1)

    def correspondences(self, query: Query, reference: Reference) -> Floats:
        features = self._features(query)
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
        return Verified(np.zeros_like(features.words), np.zeros(len(features.words), np.float32), 1.0)
    ours = features.descriptors, features.poses, features.size
    return verify(*ours, reference.blocks, reference.poses, reference.size)
