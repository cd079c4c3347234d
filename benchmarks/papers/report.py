"""An experiment's outcome, as a Markdown table and a plot, put in its place in `papers.md`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

Step = int | str
"""A value of what an experiment varies."""


@dataclass
class Outcome:
    varied: str
    plotted: Sequence[str] = ()
    """The series to draw, with a panel for each set."""
    unit: str = "per cent"
    logarithmic: bool = False
    values: dict[str, dict[str, dict[Step, float]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(dict))
    )
    """By set, series and step."""
    levels: Sequence[str] = ()
    """Series with a single value, drawn as a line across the panel."""
    shortfalls: list[str] = field(default_factory=list)

    def expect(self, what: str, value: float, at_most: float) -> None:
        if value > at_most:
            self.shortfalls.append(f"{what} is {value:.2f}, over {at_most}")

    def record(self, set_name: str, step: Step, figures: dict[str, float]) -> None:
        for series, value in figures.items():
            self.values[set_name][series][step] = value

    @property
    def steps(self) -> list[Step]:
        panels = self.values.values()
        return list(dict.fromkeys(step for panel in panels for row in panel.values() for step in row))


def _cell(series: str, value: float | None) -> str:
    if value is None:
        return ""
    decimals = 0 if "bytes" in series else 2 if "÷" in series or "ms" in series.split() else 1
    return f"{value:,.{decimals}f}"


def _label(step: Step) -> str:
    return f"{step // 1024}K" if isinstance(step, int) and step >= 1024 and not step % 1024 else str(step)


def table(outcome: Outcome) -> str:
    steps = outcome.steps
    rows = [["Set", f"{outcome.varied}:", *map(_label, steps)], ["---", "---", *["--:"] * len(steps)]]
    for set_name, panel in outcome.values.items():
        for number, (series, row) in enumerate(panel.items()):
            rows.append(["" if number else set_name, series, *(_cell(series, row.get(s)) for s in steps)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def plot(outcome: Outcome, path: Path) -> None:
    figure = Figure(figsize=(2.9 * len(outcome.values), 3.1), layout="constrained")
    panels = figure.subplots(1, len(outcome.values), sharey=True, squeeze=False)[0]
    legend = {}
    for axes, (set_name, panel) in zip(panels, outcome.values.items(), strict=True):
        steps = list(panel[outcome.plotted[0]])
        for number, series in enumerate([*outcome.plotted, *outcome.levels]):
            if series in outcome.levels:
                legend[series] = axes.axhline(*panel[series].values(), color=f"C{number}", linestyle="--")
            elif series in panel:
                across = [steps.index(step) for step in panel[series]]
                (legend[series],) = axes.plot(across, list(panel[series].values()), f"C{number}.-")
        shown = range(0, len(steps), 1 + len(steps) // 9)
        axes.set_xticks(shown, [_label(steps[at]) for at in shown])
        axes.set(title=set_name, xlabel=outcome.varied)
        axes.grid(alpha=0.3)
    panels[0].set(ylabel=outcome.unit, **{"yscale": "log"} if outcome.logarithmic else {"ylim": (0, 100)})
    figure.legend(
        legend.values(), legend.keys(), loc="outside lower center", ncols=len(legend), frameon=False
    )
    # Text stays text and ids stay put, so that the file is small and changes only with the results.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, metadata={"Date": None})


def publish(name: str, outcome: Outcome, docs: Path) -> str:
    """Replace what stands between the page's `<!-- NAME -->` and `<!-- end -->`, and return the table."""
    content = table(outcome)
    (docs / "plots").mkdir(parents=True, exist_ok=True)
    if outcome.plotted:
        plot(outcome, docs / "plots" / f"{name}.svg")
        content = f"![{', '.join(outcome.plotted)} against {outcome.varied}](plots/{name}.svg)\n\n{content}"
    page = docs / "papers.md"
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    section = f"<!-- {name} -->\n{content}\n<!-- end -->"
    text, found = re.subn(f"<!-- {name} -->.*?<!-- end -->", lambda _: section, text, flags=re.DOTALL)
    page.write_text(text if found else f"{text}\n{section}\n", encoding="utf-8")
    return table(outcome)
