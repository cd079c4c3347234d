"""The experiments of Gui et al.: figures 9 to 13."""

import math
import time
from functools import cache

import waysight
from benchmarks.papers.corpus import Corpus
from benchmarks.papers.report import Outcome
from benchmarks.papers.scoring import Enrolment, Trial
from benchmarks.sets import LabelledSet
from waysight import Method, Model
from waysight.tree.consistency import Constraint
from waysight.tree.model import MAX_WORDS, TreeModel

_RADII = (3, 6, 12, 18, 24)
_ANGLES_DEG = (5, 15, 30, 45, 90, 180)


@cache
def _shipped_enrolment(labelled: LabelledSet, model: Model) -> Enrolment:
    return Enrolment(labelled, model)


@cache
def shipped_trial(labelled: LabelledSet, method: Method) -> Trial:
    return Trial(_shipped_enrolment(labelled, waysight.default_model(method)), method)


def _top1_and_time(trial: Trial, constraint: Constraint) -> dict[str, float]:
    shipped = trial.enrolment.model
    assert isinstance(shipped, TreeModel)
    recognizer = trial.enrolment.recognizer(model=TreeModel(shipped.vocabulary, constraint))
    started_s = time.process_time()
    top1 = trial.top1(recognizer)
    seconds = (time.process_time() - started_s) / len(trial.enrolment.labelled.known_queries)
    return {"top-1": top1, "ms a search": 1000 * seconds}


def trees(corpus: Corpus) -> Outcome:
    """Figure 12, with the shipped tree and with one of the paper's size."""
    outcome = Outcome("method", ["depth 4", "depth 6", "depth 4, GPS", "depth 6, GPS"], "top-1, per cent")
    deep = corpus.tree_model(MAX_WORDS)
    for labelled in corpus.sets:
        enrolment = Enrolment(labelled, deep)
        for method in TreeModel.methods:
            trials = {"depth 4": shipped_trial(labelled, method), "depth 6": Trial(enrolment, method)}
            for name, trial in trials.items():
                outcome.record(labelled.name, method, {name: trial.top1()})
                if trial.has_positions:
                    outcome.record(labelled.name, method, {f"{name}, GPS": trial.top1(gps=True)})
    return outcome


def radius(corpus: Corpus) -> Outcome:
    """Figures 9 and 10."""
    outcome = Outcome("R ÷ scale", ["top-1"])
    for labelled in corpus.sets:
        for scales in _RADII:
            figures = _top1_and_time(
                shipped_trial(labelled, Method.FGCC), Constraint(radius_scales=float(scales))
            )
            outcome.record(labelled.name, scales, figures)
    return outcome


def angle(corpus: Corpus) -> Outcome:
    """Figure 11. At 180° the threshold never applies, which leaves only the steering by gravity."""
    outcome = Outcome("angle, degrees", ["top-1"])
    for labelled in corpus.sets:
        for degrees in _ANGLES_DEG:
            constraint = Constraint(angle_rad=math.radians(degrees))
            top1 = _top1_and_time(shipped_trial(labelled, Method.GAGCC), constraint)["top-1"]
            outcome.record(labelled.name, degrees, {"top-1": top1})
    return outcome
