"""From answers to figures. `Report` is what `evaluate --json` prints."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from waysight_hub.evaluation.answers import Answer, Answers
from waysight_hub.evaluation.attempts import Setting
from waysight_hub.evaluation.diagnosis import Stage
from waysight_hub.evaluation.enrolled import Enrolled

VERSION = 1
RUN_NAMES = ("A", "B")
_MOST_CONFUSED = 10


class Figures(Struct, frozen=True):
    """Rates are per cent, and None where no photo counts towards one."""

    top1: float | None
    top5: float | None
    map: float | None
    named: float | None
    wrong: float | None
    wrong_if_not_enrolled: float | None
    top1_with_fix: float | None
    gps_only: float | None
    mean_bytes: int
    max_bytes: int


TITLES = {
    "top1": "top-1",
    "top5": "top-5",
    "map": "mAP",
    "named": "named",
    "wrong": "wrong",
    "wrong_if_not_enrolled": "wrong if not enrolled",
    "top1_with_fix": "top-1, photos with a fix",
    "gps_only": "GPS alone, the same photos",
    "mean_bytes": "bytes, mean",
    "max_bytes": "bytes, most",
}


class Confusion(Struct, frozen=True):
    label: str
    taken_for: str
    ranked_first: int
    named: int


class Run(Struct, frozen=True):
    setting: Setting
    figures: Figures
    lost_at: dict[Stage, int]
    confused: list[Confusion]
    answers: list[Answer]


class PlaceFigures(Struct, frozen=True):
    """Counts of photos, one for each run."""

    id: str
    name: str
    photos: int
    top1: list[int]
    named: list[int]
    wrong: list[int]

    @property
    def gain(self) -> int:
        """Of the last run over the first."""
        return self.named[-1] - self.named[0] - (self.wrong[-1] - self.wrong[0])


class Difference(Struct, frozen=True):
    """Photos that only one of two runs named."""

    only_first: int
    only_second: int
    p_value: float
    """The chance of so uneven a split if the two were equally good."""


class Report(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    photos: int
    of_enrolled_places: int
    left_out: int
    runs: list[Run]
    difference: Difference | None
    places: list[PlaceFigures]
    unknown_labels: list[str]
    unread: list[str]

    def figure_rows(self) -> list[list[str]]:
        """A title and each run's value, for the figures that have one."""
        rows = ((title, [getattr(run.figures, key) for run in self.runs]) for key, title in TITLES.items())
        return [
            [title, *(f"{value:.1f}%" if isinstance(value, float) else str(value) for value in values)]
            for title, values in rows
            if None not in values
        ]


def make_report(settings: Sequence[Setting], answers: Answers, enrolled: Enrolled) -> Report:
    runs = [_run(*pair) for pair in zip(settings, answers.by_contender, strict=True)]
    first = runs[0].answers
    labels = dict.fromkeys(answer.label for answer in first)
    return Report(
        photos=len(first),
        of_enrolled_places=sum(answer.enrolled for answer in first),
        left_out=sum(answer.left_out for answer in first),
        runs=runs,
        difference=_difference(first, runs[1].answers) if len(runs) > 1 else None,
        places=_places(answers.by_contender, enrolled),
        unknown_labels=[label for label in labels if label and label not in enrolled.names],
        unread=answers.unread,
    )


def sign_test(one_way: int, other_way: int) -> float:
    """McNemar's exact test, two-sided. In logarithms, since the binomials overflow."""
    count = one_way + other_way
    log_whole = math.lgamma(count + 1) - count * math.log(2)
    tail = range(min(one_way, other_way) + 1)
    return min(
        1.0, 2 * sum(math.exp(log_whole - math.lgamma(k + 1) - math.lgamma(count - k + 1)) for k in tail)
    )


def _per_cent(values: Iterable[float]) -> float | None:
    counted = list(values)
    return round(100 * sum(counted) / len(counted), 1) if counted else None


def _run(setting: Setting, answers: list[Answer]) -> Run:
    known = [answer for answer in answers if answer.enrolled]
    located = [answer for answer in known if answer.nearest_is_right is not None]
    figures = Figures(
        top1=_per_cent(answer.rank == 1 for answer in known),
        top5=_per_cent(answer.rank is not None and answer.rank <= 5 for answer in known),
        map=_per_cent(answer.average_precision for answer in known),
        named=_per_cent(answer.outcome == "named" for answer in known),
        wrong=_per_cent(answer.outcome == "wrong" for answer in answers),
        wrong_if_not_enrolled=_per_cent(answer.named_if_not_enrolled is not None for answer in answers),
        top1_with_fix=_per_cent(answer.rank == 1 for answer in located),
        gps_only=_per_cent(bool(answer.nearest_is_right) for answer in located),
        mean_bytes=round(sum(answer.bytes for answer in answers) / len(answers)),
        max_bytes=max(answer.bytes for answer in answers),
    )
    losses = Counter(answer.loss.stage for answer in known if answer.loss)
    lost_at: dict[Stage, int] = {stage: losses[stage] for stage in Stage if stage is not Stage.CATALOGUE}
    return Run(setting, figures, lost_at, _confused(answers), answers)


def _confused(answers: list[Answer]) -> list[Confusion]:
    """Wrong matches come before wrong rankings."""
    outcomes: dict[tuple[str, str], list[str]] = defaultdict(list)
    for answer in answers:
        is_confused = answer.outcome == "wrong" or (answer.enrolled and answer.rank != 1)
        if is_confused and answer.label and answer.first:
            outcomes[answer.label, answer.first].append(answer.outcome)
    pairs = (Confusion(*pair, len(seen), seen.count("wrong")) for pair, seen in outcomes.items())
    return sorted(pairs, key=lambda pair: (-pair.named, -pair.ranked_first))[:_MOST_CONFUSED]


def _difference(first: list[Answer], second: list[Answer]) -> Difference:
    split = Counter((a.outcome == "named", b.outcome == "named") for a, b in zip(first, second, strict=True))
    lost, gained = split[True, False], split[False, True]
    return Difference(lost, gained, round(sign_test(lost, gained), 4))


def _places(by_run: list[list[Answer]], enrolled: Enrolled) -> list[PlaceFigures]:
    """The most changed first, and among equals the worst."""
    rows: dict[str, list[int]] = defaultdict(list)
    for row, answer in enumerate(by_run[0]):
        if answer.label and answer.enrolled:
            rows[answer.label].append(row)
    places = [
        PlaceFigures(
            place,
            enrolled.names[place],
            len(own),
            top1=[sum(answers[row].rank == 1 for row in own) for answers in by_run],
            named=[sum(answers[row].outcome == "named" for row in own) for answers in by_run],
            wrong=[sum(answers[row].outcome == "wrong" for row in own) for answers in by_run],
        )
        for place, own in rows.items()
    ]
    return sorted(places, key=lambda p: (-abs(p.gain), -p.wrong[0], p.named[0] / p.photos, -p.photos, p.id))
