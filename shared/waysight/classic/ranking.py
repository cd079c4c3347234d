"""From the papers' scores for references to the findings' order of places."""

import numpy as np

from waysight.arrays import Doubles, Floats, Longs


def best_of_each_place(scores: Floats, places: Longs) -> Longs:
    """Where each place has its highest score, the highest first."""
    order = np.argsort(-scores, kind="stable")
    return order[np.sort(np.unique(places[order], return_index=True)[1])]


def merits_in_order(log_scores: Doubles, leading_evidence: float) -> Doubles:
    """The order stays the paper's. The leader's evidence sets the level, so that a result's score says something."""
    merits: Doubles = log_scores - log_scores[0] + 4 * np.log(leading_evidence + 0.05)
    return merits
