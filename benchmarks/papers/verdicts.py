"""Both papers always name a place. This measures how often their methods say `match` here, and how wrongly."""

from benchmarks.papers.corpus import Corpus
from benchmarks.papers.report import Outcome
from benchmarks.papers.scoring import trial_of
from waysight import Method
from waysight.histogram.model import MAX_WORDS, MIN_WORDS

_MOST_WRONG = {"buildings": 1.0, "covers": 1.5, "logos": 1.0, "streets": 1.0}


def verdicts(corpus: Corpus) -> Outcome:
    """For the shipped models, and for the extremes of what `train` builds."""
    settings = {method.value: (method,) for method in Method if method != Method.DEFAULT} | {
        "histogram, K = 32": (Method.HISTOGRAM, corpus.histogram_model(MIN_WORDS)),
        "histogram, K = 32K": (Method.HISTOGRAM, corpus.histogram_model(MAX_WORDS)),
        "gagcc, depth 6": (Method.GAGCC, corpus.deep_tree),
    }
    outcome = Outcome("method")
    for labelled in corpus.sets:
        for name, setting in settings.items():
            trial = trial_of(labelled, *setting)
            for gps in (False, True)[: 1 + trial.has_positions]:
                named, wrong = trial.named_and_wrong(gps)
                suffix = ", GPS" * gps
                outcome.record(labelled.name, name, {f"named{suffix}": named, f"wrong{suffix}": wrong})
                outcome.expect(f"{labelled.name}, {name}: wrong{suffix}", wrong, _MOST_WRONG[labelled.name])
            outcome.record(labelled.name, name, {"payload bytes": trial.mean_bytes})
    return outcome
