"""From the evidence for each place to `match`, `ambiguous` or `unknown`."""

from collections.abc import Sequence

from waysight.results import Reason, Status
from waysight.search import Finding

RIVAL_MARGIN = 0.6
"""The lead in merit, a log-odds, below which a second convincing place makes the answer ambiguous."""


def decide(findings: Sequence[Finding]) -> tuple[Status, Reason | None]:
    """`findings` come in order of merit. Position has reordered them, but only the picture makes a match."""
    if not findings or findings[0].likeness < 1:
        return Status.UNKNOWN, Reason.WEAK_EVIDENCE
    best, *others = findings
    close = (other for other in others if other.merit > best.merit - RIVAL_MARGIN)
    if best.is_contested or any(other.likeness >= 1 for other in close):
        return Status.AMBIGUOUS, Reason.LOOK_ALIKE
    return (Status.MATCH, None) if best.evidence >= 1 else (Status.UNKNOWN, Reason.WEAK_EVIDENCE)
