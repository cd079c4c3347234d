"""The default method against its byte budget, and against faiss voting."""

import faiss
import numpy as np

import waysight
from benchmarks.papers.corpus import Corpus
from benchmarks.papers.report import Outcome
from benchmarks.papers.scoring import Trial, enrolment_of
from benchmarks.peers import faiss_voting
from benchmarks.sets import LabelledSet, grey
from waysight import Method

_BUDGETS = (300, 1000, 3000, 8000)
_PEER = "faiss voting"


def _score_peer(labelled: LabelledSet, lists: faiss.IndexBinaryIVF) -> dict[str, float]:
    references = [faiss_voting.describe(grey(reference.path)) for reference in labelled.references]
    peer = faiss_voting.FaissVoting(lists, references)
    hits, sizes = [], []
    for query in labelled.known_queries:
        descriptors = faiss_voting.describe(grey(query.path))
        hits.append(labelled.references[peer.votes(descriptors).argmax()].place in query.right)
        sizes.append(descriptors.nbytes)
    return {f"{_PEER}, top-1": 100 * float(np.mean(hits)), "sent bytes": float(np.mean(sizes))}


def budget(corpus: Corpus) -> Outcome:
    outcome = Outcome("budget, bytes", ["top-1", "named"], levels=[f"{_PEER}, top-1"])
    lists = faiss_voting.train_lists([faiss_voting.describe(grey(path)) for path in corpus.training])
    for labelled in corpus.sets:
        enrolment = enrolment_of(labelled, waysight.default_model())
        for budget_bytes in _BUDGETS:
            trial = Trial(enrolment, Method.DEFAULT, budget_bytes)
            named, wrong = trial.named_and_wrong()
            figures = {"top-1": trial.top1(), "named": named, "wrong": wrong, "sent bytes": trial.mean_bytes}
            outcome.record(labelled.name, budget_bytes, figures)
        outcome.record(labelled.name, "none", _score_peer(labelled, lists))
    return outcome
