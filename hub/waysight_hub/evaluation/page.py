"""The report as one HTML file that needs no network and runs no script."""

import base64
from collections.abc import Sequence
from typing import NamedTuple

import jinja2

from waysight.errors import WaysightError
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.evaluation.answers import Answer
from waysight_hub.evaluation.attempts import Attempt, Contender
from waysight_hub.evaluation.drawing import Pairing, draw, encoded, pairings
from waysight_hub.evaluation.enrolled import Enrolled
from waysight_hub.evaluation.plots import plots
from waysight_hub.evaluation.report import RUN_NAMES, Report
from waysight_hub.evaluation.samples import Sample
from waysight_hub.evaluation.text import difference_in_words, headline, warnings
from waysight_hub.work import in_parallel

_PANEL_PX = 340


class Failure(NamedTuple):
    run: int
    answer: Answer
    pairings: list[Pairing]
    jpeg: bytes


def pictured_failures(
    catalogue: Catalogue,
    enrolled: Enrolled,
    report: Report,
    samples: Sequence[Sample],
    contenders: Sequence[Contender],
    within_m: float,
    most: int,
) -> list[Failure]:
    """Only those shown are read and asked again, so memory does not grow with the photos."""

    def picture(failed: tuple[int, int]) -> Failure | None:
        run, row = failed
        try:
            attempt = Attempt(contenders[run], enrolled, samples[row].load(), within_m)
            shown = pairings(attempt)
            image = draw(catalogue, attempt.shot.grey, shown, _PANEL_PX)
        except WaysightError:  # removed since it was asked about
            return None
        return Failure(run, report.runs[run].answers[row], shown, encoded(image, "JPEG"))

    return list(filter(None, in_parallel(picture, _worst_first(report)[:most])))


def render_page(report: Report, enrolled: Enrolled, failures: list[Failure]) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("waysight_hub.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["place"] = enrolled.title
    page = environment.get_template("page.html").render(
        report=report,
        names=RUN_NAMES[: len(report.runs)] if report.difference else [""],
        headline=headline(report),
        warnings=warnings(report),
        difference=report.difference and difference_in_words(report.difference),
        plots=plots(report),
        failures=failures,
        failure_count=len(_worst_first(report)),
    )
    return page.encode()


def _worst_first(report: Report) -> list[tuple[int, int]]:
    """The run and row of each failure: wrong matches, then misses that the other run named, then the rest.

    Within each kind the places take turns, so that one bad place does not fill the page.
    """
    order = []
    turns: dict[str | None, int] = {}
    for row, answers in enumerate(zip(*(run.answers for run in report.runs), strict=True)):
        outcomes = [answer.outcome for answer in answers]
        if worst := next((outcome for outcome in ("wrong", "missed") if outcome in outcomes), None):
            turn = turns[answers[0].label] = turns.get(answers[0].label, 0) + 1
            order.append((worst != "wrong", "named" not in outcomes, turn, row, outcomes.index(worst)))
    return [(run, row) for *_, row, run in sorted(order)]
