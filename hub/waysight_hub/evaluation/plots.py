"""The page's plots, as SVG. None holds any text of the user's."""

import io
from collections.abc import Callable, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from waysight_hub.evaluation.attempts import RANKED_PLACES
from waysight_hub.evaluation.report import RUN_NAMES, Report, Run


def plots(report: Report) -> dict[str, bytes]:
    """By title."""
    kinds = {"Right place among the first k": _ranks, "Where places were lost": _stages}
    kinds = (kinds if report.of_enrolled_places else {}) | {"Size of a query": _sizes}
    return {title: _svg(report.runs, fill) for title, fill in kinds.items()}


def _svg(runs: Sequence[Run], fill: Callable[[Axes, Sequence[Run]], None]) -> bytes:
    figure = Figure(figsize=(4.2, 2.8), layout="constrained")
    axes = figure.subplots()
    fill(axes, runs)
    axes.spines[["top", "right"]].set_visible(False)
    if len(runs) > 1 or axes.get_legend_handles_labels()[1][1:]:
        axes.legend(frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(content := io.BytesIO(), format="svg", metadata={"Date": None})
    return content.getvalue()


def _ranks(axes: Axes, runs: Sequence[Run]) -> None:
    depths = np.arange(1, RANKED_PLACES + 1)
    for name, run in zip(RUN_NAMES, runs, strict=False):
        ranks = np.array([answer.rank or np.inf for answer in run.answers if answer.enrolled])
        axes.plot(depths, 100 * (ranks[:, None] <= depths).mean(axis=0), ".-", label=name, clip_on=False)
    if (gps_only := runs[0].figures.gps_only) is not None:
        axes.axhline(gps_only, color="grey", linestyle="--", label="GPS alone, k = 1")
    axes.set(xlabel="k", ylabel="per cent of photos", ylim=(0, 100), xticks=[1, *depths[4::5]])


def _stages(axes: Axes, runs: Sequence[Run]) -> None:
    stages, width = list(runs[0].lost_at), 0.8 / len(runs)
    for number, run in enumerate(runs):
        across = np.arange(len(stages)) + (number - (len(runs) - 1) / 2) * width
        axes.bar_label(axes.bar(across, list(run.lost_at.values()), width, label=RUN_NAMES[number]))
    axes.set_xticks(range(len(stages)), stages)
    axes.set(ylabel="photos", ylim=(0, 1.15 * max(1, *(max(run.lost_at.values()) for run in runs))))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def _sizes(axes: Axes, runs: Sequence[Run]) -> None:
    sizes = [[answer.bytes for answer in run.answers] for run in runs]
    axes.hist(sizes, 24, range=(0, max(map(max, sizes))), label=RUN_NAMES[: len(runs)])
    axes.set(xlabel="bytes", ylabel="photos")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
