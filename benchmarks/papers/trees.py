"""The experiments of Gui et al.: figures 9, 11 and 12."""

import math

from benchmarks.papers.corpus import Corpus
from benchmarks.papers.report import Outcome
from benchmarks.papers.scoring import Trial, trial_of
from waysight import Method
from waysight.tree.consistency import Constraint
from waysight.tree.model import TreeModel

_RADII = (3, 6, 12, 18, 24)
_ANGLES_DEG = (5, 15, 30, 45, 90, 180)


def _top1(trial: Trial, constraint: Constraint) -> dict[str, float]:
    shipped = trial.enrolment.model
    assert isinstance(shipped, TreeModel)
    return {"top-1": trial.top1(trial.enrolment.recognizer(model=TreeModel(shipped.vocabulary, constraint)))}


def trees(corpus: Corpus) -> Outcome:
    """Figure 12, with the shipped tree and with one of the paper's size."""
    outcome = Outcome("method", ["depth 4", "depth 6", "depth 4, GPS", "depth 6, GPS"], "top-1, per cent")
    for labelled in corpus.sets:
        for method in TreeModel.methods:
            trials = {
                "depth 4": trial_of(labelled, method),
                "depth 6": trial_of(labelled, method, corpus.deep_tree),
            }
            for name, trial in trials.items():
                outcome.record(labelled.name, method, {name: trial.top1()})
                if trial.has_positions:
                    outcome.record(labelled.name, method, {f"{name}, GPS": trial.top1(gps=True)})
    return outcome


def radius(corpus: Corpus) -> Outcome:
    """Figure 9."""
    outcome = Outcome("R ÷ scale", ["top-1"])
    for labelled in corpus.sets:
        for scales in _RADII:
            constraint = Constraint(radius_scales=float(scales))
            outcome.record(labelled.name, scales, _top1(trial_of(labelled, Method.FGCC), constraint))
    return outcome


def angle(corpus: Corpus) -> Outcome:
    """Figure 11. At 180° the threshold never applies, which leaves only the steering by gravity."""
    outcome = Outcome("angle, degrees", ["top-1"])
    for labelled in corpus.sets:
        for degrees in _ANGLES_DEG:
            constraint = Constraint(angle_rad=math.radians(degrees))
            outcome.record(labelled.name, degrees, _top1(trial_of(labelled, Method.GAGCC), constraint))
    return outcome
