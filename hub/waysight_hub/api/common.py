"""What the routes share."""

import json
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request, Response

from waysight_hub.catalogue.database import Catalogue
from waysight_hub.server.hub import Hub

Responses = dict[int | str, dict[str, Any]]


@dataclass(frozen=True)
class Problem:
    detail: str


PROBLEMS: Responses = {
    "4XX": {"model": Problem, "description": "The request was refused; `detail` says why"},
    503: {"model": Problem, "description": "The database is full, locked or out of reach"},
}


async def _hub(request: Request) -> Hub:
    hub: Hub = request.app.state.hub
    return hub


async def _catalogue(request: Request) -> Catalogue:
    return (await _hub(request)).catalogue


TheHub = Annotated[Hub, Depends(_hub)]
TheCatalogue = Annotated[Catalogue, Depends(_catalogue)]
SerialId = Annotated[int, Path(ge=1, le=2**53)]
Limit = Annotated[int, Query(ge=1, le=20_000)]
Offset = Annotated[int, Query(ge=0, le=2**53)]


def problem_response(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    # Escaped to ASCII, since the detail may quote input that is not valid Unicode.
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


def media(*types: str) -> Responses:
    return {200: {"content": {media_type: {} for media_type in types}}}
