"""Decides who answers each question, the hub or the pack, and sees that the hub hears of it either way."""

from typing import Literal

from waysight.results import Result
from waysight_edge.daemon.memory import DataBudget
from waysight_edge.delivery.courier import Courier
from waysight_edge.delivery.link import Link
from waysight_edge.delivery.local import PackSlot
from waysight_edge.pipeline.core import Pipeline, Question
from waysight_edge.settings import Settings

Answerer = Literal["hub", "pack"]


class Answers:
    def __init__(
        self, settings: Settings, link: Link, courier: Courier, budget: DataBudget, pipeline: Pipeline
    ) -> None:
        self.slot = PackSlot(settings)
        self._prefers_pack = settings.pack.use == "always"
        self._link, self._courier, self._budget, self._pipeline = link, courier, budget, pipeline

    def hub_problem(self, now_s: float) -> str | None:
        if not self._link.hub_online:
            return self._link.problem or "no hub is online; start `waysight-hub serve`"
        if self._courier.hub_is_silent(now_s):
            return "the hub answers no queries; see its log, and check that id matches broker.username"
        return None

    def answerer(self, now_s: float) -> Answerer | None:
        has_hub = not (self._budget.spent or self.hub_problem(now_s))
        if self.slot.pack and (self._prefers_pack or not has_hub):
            return "pack"
        return "hub" if has_hub else None

    def ask(self, question: Question, now_s: float) -> Result | None:
        """The pack's answer, if it is the one to answer. The hub's comes later, over the link."""
        pack = self.slot.pack if self.answerer(now_s) == "pack" else None
        # A silent hub is still asked, or the end of its silence would never be noticed.
        if pack and (self._prefers_pack or self._budget.spent):
            self._courier.keep(question)
        else:
            self._courier.submit(question, now_s)
        return self.slot.answer(self._pipeline.payload_for(question, pack.model)) if pack else None
