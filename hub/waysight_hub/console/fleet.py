"""Fleet: every device, worst first."""

from collections import Counter
from typing import Any

from fastapi import APIRouter, Response

from waysight_hub.api.common import TheCatalogue, TheHub
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.models import current_model_ids
from waysight_hub.console.rendering import PageNumber, Paging, render, render_page
from waysight_hub.fleet.status import fleet_status
from waysight_hub.settings import read_managed_broker

router = APIRouter()

_WORST_FIRST = ("fault", "offline", "degraded", "unknown", "ok", "revoked")
_PAGE_SIZE = 50


@router.get("/fleet")
def fleet_page(hub: TheHub, search: str = "", page: PageNumber = 1) -> Response:
    return render_page(hub, "fleet.html", **_listing(hub.catalogue, search, page))


@router.get("/fleet/list")
def fleet_list(catalogue: TheCatalogue, search: str = "", page: PageNumber = 1) -> Response:
    return render("device_list.html", **_listing(catalogue, search, page))


def _listing(catalogue: Catalogue, search: str, page: int) -> dict[str, Any]:
    fleet = fleet_status(catalogue)
    devices = sorted(
        (device for device in fleet.devices if search.strip().lower() in device.id.lower()),
        key=lambda device: (_WORST_FIRST.index(device.status), -(device.health or {}).get("spooled", 0)),
    )
    paging = Paging(page, _PAGE_SIZE, len(devices))
    return {
        "search": search,
        "paging": paging,
        "devices": devices[paging.start : paging.end],
        "counts": Counter(device.status for device in devices),
        "is_cut_off": not any(hub.running and hub.stats["connected"] for hub in fleet.hubs),
        "current_models": {method.value: key for method, key in current_model_ids(catalogue).items()},
        "manages_logins": read_managed_broker(catalogue.folder) is not None,
    }
