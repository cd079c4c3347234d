"""Turn verified pairs into each place's evidence and merit. `docs/recognition.md` gives the reasoning."""

import math

import numpy as np

from waysight.arrays import Doubles, Flags, Floats, Longs
from waysight.atlas import distance_between
from waysight.search import Candidates, Finding
from waysight.signature.verification import Verified
from waysight.simd import inline, kernel

_NEEDED, _USUAL_CANDIDATES, _NEEDED_GROWTH = 4.7, 100, 0.21
_KIN_M = 60.0
"""Places this near each other share a view honestly, so they support each other rather than compete."""
_KIN_SHARE, _KIN_COUNT = 0.15, 2
_BACKGROUND_SHARE, _BACKGROUND_COUNT = 0.5, 3
_CHANCE = 1.5
"""What an unrelated reference scores. It stands in for rivals where the catalogue has too few."""
_LIKENESS_HANDICAP = 1.1
_EVIDENCE_POWER, _VOTE_POWER, _EVIDENCE_FLOOR = 3.0, 0.9, 0.3
_MERIT_OF_A_BARE_MATCH = 7.0
_DOUBT_SHARE = 0.3
"""Of a reference's lack of trust, what counts in the ranking. All of it counts in the verdict."""
_CONTESTING_SHARE = 0.35
"""Two photos of one sign can differ this much in how well they fit, whichever branch is in view."""


def needed_evidence(candidates: int) -> float:
    """The best of more candidates is more often good by chance."""
    return _NEEDED + _NEEDED_GROWTH * math.log(max(1, candidates / _USUAL_CANDIDATES))


@kernel
def _kinship(places: Longs, points: Doubles) -> Flags:
    kin = np.empty((len(places), len(places)), np.bool_)
    for row in range(len(places)):
        for other in range(len(places)):
            kin[row, other] = (
                places[row] == places[other] or distance_between(points, other, points[row]) < _KIN_M
            )
    return kin


@kernel
def _own_shares(pairs: Floats, kin: Flags, log_priors: Floats) -> Doubles:
    """A feature that several places show is divided among them, unless position sets them apart."""
    own = np.zeros(len(pairs))
    for row in range(len(pairs)):
        for feature in range(pairs.shape[1]):
            if pairs[row, feature] > 0:
                claims = pairs[row, feature]
                for other in range(len(pairs)):
                    if not kin[row, other] and pairs[other, feature] > 0:
                        odds = math.exp(min(0, log_priors[other] - log_priors[row]) / 2)
                        claims += odds * pairs[other, feature]
                own[row] += pairs[row, feature] ** 2 / claims
    return own


@inline
def _sum_of_largest(values: Doubles, count: int, least: float) -> float:
    """Uses up `values`."""
    total = 0.0
    for _ in range(count):
        largest = values.argmax()
        total += max(values[largest], least)
        values[largest] = 0
    return total


@kernel
def _support(own: Doubles, kin: Flags) -> Doubles:
    """What each reference gains from the lesser ones of its own place and its neighbours."""
    pooled, lesser = np.empty_like(own), np.empty_like(own)
    for row in range(len(own)):
        for other in range(len(own)):
            lesser[other] = own[other] * (kin[row, other] and other != row and own[other] <= own[row])
        pooled[row] = _KIN_SHARE * _sum_of_largest(lesser, _KIN_COUNT, 0.0)
    return pooled


@kernel
def _merits(pairs: Floats, trust: Floats, votes: Floats, kin: Flags, log_priors: Floats) -> Doubles:
    own = _own_shares(pairs, kin, log_priors)
    merits = own + _support(own, kin) + _EVIDENCE_FLOOR
    for row in range(len(merits)):
        merits[row] = _EVIDENCE_POWER * math.log(merits[row] * (1 - _DOUBT_SHARE * (1 - trust[row])))
        merits[row] += _VOTE_POWER * math.log(votes[row]) + log_priors[row] - _MERIT_OF_A_BARE_MATCH
    return merits


@kernel
def _judge(pairs: Floats, kin: Flags, log_priors: Floats, needed: float) -> tuple[Doubles, Doubles, Flags]:
    """Each reference's evidence and likeness, and whether it is contested."""
    count, own = len(pairs), _own_shares(pairs, kin, log_priors)
    pooled, raw = _support(own, kin), np.empty(count)
    for row in range(count):
        raw[row] = pairs[row].sum()
    evidence, likeness, background = np.empty(count), np.empty(count), np.empty(count)
    for row in range(count):
        for other in range(count):
            background[other] = raw[other] * (not kin[row, other])
        usual = _sum_of_largest(background, _BACKGROUND_COUNT, _CHANCE) / _BACKGROUND_COUNT
        evidence[row] = (own[row] + pooled[row] - _BACKGROUND_SHARE * usual) / needed
        likeness[row] = max(evidence[row], (raw[row] + pooled[row] - _LIKENESS_HANDICAP) / needed)
    contested = np.zeros(count, np.bool_)
    for row in range(count):
        for other in range(count):
            if not kin[row, other] and likeness[other] >= 1:
                claim = raw[other] * math.exp(log_priors[other] - log_priors[row])
                contested[row] |= claim > _CONTESTING_SHARE * raw[row]
    return evidence, likeness, contested


def weigh(slots: list[int], verified: list[Verified], votes: Floats, candidates: Candidates) -> list[Finding]:
    chosen = np.array(slots)
    places, log_priors = candidates.places[chosen], candidates.log_priors[chosen]
    pairs = np.array([each.evidence for each in verified])
    trust = np.array([each.trust for each in verified], np.float32)
    kin = _kinship(places, candidates.points[chosen])
    merit = _merits(pairs, trust, votes[chosen], kin, log_priors)
    needed = needed_evidence(candidates.total)
    evidence, likeness, contested = _judge(pairs * trust[:, None], kin, log_priors, needed)
    columns = merit, evidence, likeness, (pairs > 0).sum(axis=1), contested
    best: dict[int, Finding] = {}
    for place, *fields in zip(places.tolist(), slots, *(column.tolist() for column in columns), strict=True):
        finding = Finding(*fields)
        if place not in best or finding.merit > best[place].merit:
            best[place] = finding
    return list(best.values())
