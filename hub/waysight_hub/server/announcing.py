"""Telling the devices which model to use, once every worker of every hub can answer for it."""

from collections.abc import Callable

import msgspec

from waysight.query import Method
from waysight_hub.catalogue.models import model_file
from waysight_hub.fleet.status import hub_statuses
from waysight_hub.server.hub import Hub
from waysight_io.messages import CURRENT_MODEL, CurrentModels


def announce_models(hub: Hub, retain: Callable[[str, bytes], None], *, again: bool) -> None:
    before, topics = hub.announced, hub.settings.topics
    now = before | hub.workers.agreed_models()
    if now != before and not _others_answer_for(hub, now):
        now = before
    if not now or (now == before and not again):
        return
    for model_id, method in {model_id: method for method, model_id in now.items()}.items():
        retain(topics.model(model_id), model_file(hub.catalogue, model_id, method))
    retain(topics.model(CURRENT_MODEL), msgspec.json.encode(CurrentModels({m.value: now[m] for m in now})))
    for model_id in set(before.values()) - set(now.values()):
        retain(topics.model(model_id), b"")
    hub.announced = now


def _others_answer_for(hub: Hub, models: dict[Method, str]) -> bool:
    return all(
        set(models.values()) <= set(other.stats["models"])
        for other in hub_statuses(hub.catalogue)
        if other.running and other.name != hub.settings.name
    )
