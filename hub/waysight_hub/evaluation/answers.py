"""Put every sample to every contender, and keep a small record of each answer."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from waysight.errors import WaysightError
from waysight.results import Reason, Status
from waysight_hub.evaluation.attempts import RANKED_PLACES, Attempt, Contender, Outcome
from waysight_hub.evaluation.diagnosis import Loss, diagnose
from waysight_hub.evaluation.enrolled import Enrolled
from waysight_hub.evaluation.samples import Sample
from waysight_hub.work import Progress, in_parallel
from waysight_io.terminal import printable


class Answer(Struct, frozen=True, kw_only=True):
    source: str
    label: str | None
    enrolled: bool
    """Whether there was a right place to find."""
    left_out: bool
    """Whether the catalogue holds this very photo."""
    outcome: Outcome
    status: Status
    reason: Reason | None
    first: str | None
    """The place ranked first."""
    rank: int | None
    """Of the first right place."""
    average_precision: float
    nearest_is_right: bool | None
    """None with no fix, or no right place."""
    named_if_not_enrolled: str | None
    loss: Loss | None
    bytes: int


class Answers(NamedTuple):
    samples: list[Sample]
    """Those that could be read."""
    by_contender: list[list[Answer]]
    unread: list[str]


def average_precision(right_ranks: Sequence[int], right_places: int) -> float:
    precisions = (found / rank for found, rank in enumerate(right_ranks, 1))
    return sum(precisions) / min(right_places, RANKED_PLACES) if right_places else 0.0


def collect_answers(
    samples: Sequence[Sample],
    contenders: Sequence[Contender],
    enrolled: Enrolled,
    within_m: float,
    progress: Progress,
) -> Answers:
    def ask_each(sample: Sample) -> list[Answer] | str:
        try:
            shot = sample.load()
        except WaysightError as error:
            return printable(str(error))
        return [_record(sample.source, Attempt(each, enrolled, shot, within_m)) for each in contenders]

    answers = Answers([], [[] for _ in contenders], [])
    for done, (sample, heard) in enumerate(zip(samples, in_parallel(ask_each, samples), strict=True), 1):
        if isinstance(heard, str):
            answers.unread.append(heard)
        else:
            answers.samples.append(sample)
            for records, answer in zip(answers.by_contender, heard, strict=True):
                records.append(answer)
        progress(done, len(samples))
    if not answers.samples:
        cause = f"; {answers.unread[0]}" if answers.unread else ""
        raise WaysightError(f"there is no photo to evaluate{cause}")
    return answers


def _record(source: str, attempt: Attempt) -> Answer:
    result, fix, impostor = attempt.result, attempt.shot.capture.fix, attempt.as_if_not_enrolled().place
    nearest = attempt.enrolled.nearest_place(fix, attempt.left_out) if fix and attempt.right else None
    return Answer(
        source=source,
        label=attempt.shot.place,
        enrolled=bool(attempt.right),
        left_out=bool(attempt.left_out),
        outcome=attempt.outcome,
        status=result.status,
        reason=result.reason,
        first=result.ranking[0].id if result.ranking else None,
        rank=min(attempt.right_ranks, default=None),
        average_precision=round(average_precision(attempt.right_ranks, len(attempt.right)), 4),
        nearest_is_right=nearest in attempt.right if nearest else None,
        named_if_not_enrolled=impostor.id if impostor else None,
        loss=diagnose(attempt) if attempt.right else None,
        bytes=result.bytes,
    )
