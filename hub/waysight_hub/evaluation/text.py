"""The report in words, and on a terminal."""

from waysight_hub.cli.common import print_table, say
from waysight_hub.evaluation.enrolled import Enrolled
from waysight_hub.evaluation.report import RUN_NAMES, Difference, Report
from waysight_hub.wording import counted

_LISTED = 10
_SIGNIFICANT_BELOW = 0.05


def headline(report: Report) -> str:
    left_out = f" {report.left_out} are in the catalogue, and each was left out of its own search."
    return f"{counted(report.photos, 'photo')}, {report.of_enrolled_places} of them of enrolled places." + (
        left_out if report.left_out else ""
    )


def warnings(report: Report) -> list[str]:
    found = []
    if report.unread:
        found.append(f"{len(report.unread)} files or rows could not be read, and are in no figure.")
    if labels := report.unknown_labels:
        listed = ", ".join(map(repr, labels[:_LISTED])) + ", …" * (len(labels) > _LISTED)
        found.append(
            f"These labels name no place of the catalogue, so any match for them is wrong: {listed}."
        )
    if not report.of_enrolled_places:
        found.append("No photo shows a place that has another photo, so only wrong matches were measured.")
    return found


def difference_in_words(difference: Difference) -> str:
    verdict = "is unlikely to be" if difference.p_value < _SIGNIFICANT_BELOW else "may be"
    p_value = f"= {difference.p_value:.3f}" if difference.p_value >= 0.001 else "< 0.001"
    return (
        f"Named by A alone: {difference.only_first}; by B alone: {difference.only_second}. "
        f"The difference {verdict} chance (p {p_value})."
    )


def print_report(report: Report, enrolled: Enrolled) -> None:
    names = RUN_NAMES[: len(report.runs)]
    say(headline(report))
    for name, run in zip(names, report.runs, strict=True):
        say(f"{name}: {run.setting}")
    losses = [
        [f"lost at {stage}", *counts]
        for stage in report.runs[0].lost_at
        if any(counts := [run.lost_at[stage] for run in report.runs])
    ]
    say("")
    print_table(["figure", *names], [*report.figure_rows(), *losses])
    for name, run in zip(names, report.runs, strict=True):
        if run.confused:
            say("")
            print_table(
                [f"most confused by {name}", "taken for", "ranked first", "named"],
                (
                    [enrolled.title(p.label), enrolled.title(p.taken_for), p.ranked_first, p.named]
                    for p in run.confused
                ),
            )
    _print_places(report, enrolled)
    if report.difference:
        say("")
        say(difference_in_words(report.difference))


def _print_places(report: Report, enrolled: Enrolled) -> None:
    names = RUN_NAMES[: len(report.runs)]
    telling = [p for p in report.places if (p.gain if report.difference else p.named[0] < p.photos)][:_LISTED]
    if telling:
        say("")
        counts = [f"{title} {name}" for title in ("top-1", "named", "wrong") for name in names]
        print_table(
            ["most changed" if report.difference else "worst places", "photos", *counts],
            ([enrolled.title(p.id), p.photos, *p.top1, *p.named, *p.wrong] for p in telling),
        )
