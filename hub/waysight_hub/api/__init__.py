"""The HTTP face. Each route only calls an operation that the command line also uses."""

from importlib.metadata import version
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST

from waysight.errors import WaysightError
from waysight.results import Result
from waysight_hub.api import catalogue_routes, fleet_routes, recognition_routes, sighting_routes
from waysight_hub.api.common import PROBLEMS, media, problem_response
from waysight_hub.api.guard import LIVENESS_PATH, Guard
from waysight_hub.console.app import add_console
from waysight_hub.console.rendering import render, wants_page
from waysight_hub.errors import ConflictError, NotFoundError, StorageError, describe_invalid
from waysight_hub.review import routes as review_routes
from waysight_hub.server.hub import Hub

_STATUS_OF = {NotFoundError: 404, ConflictError: 409, StorageError: 503}


def create_app(hub: Hub) -> FastAPI:
    app = FastAPI(
        title="Waysight hub",
        version=version("waysight"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # These pages would fetch their scripts from the internet.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.hub = hub
    app.add_middleware(Guard, catalogue=hub.catalogue, tile_url=hub.settings.tile_url)
    for routes in (recognition_routes, catalogue_routes, sighting_routes, fleet_routes, review_routes):
        app.include_router(routes.router, prefix="/api", responses=PROBLEMS)
    add_console(app)

    @app.exception_handler(WaysightError)
    def refuse(request: Request, error: WaysightError) -> Response:
        return _refusal(request, _STATUS_OF.get(type(error), 400), str(error))

    @app.exception_handler(RequestValidationError)
    def refuse_invalid(request: Request, error: RequestValidationError) -> Response:
        return _refusal(request, 422, describe_invalid(error.errors()))

    @app.exception_handler(404)
    def refuse_unknown(request: Request, _: Exception) -> Response:
        return _refusal(request, 404, "there is nothing at this address")

    @app.get(LIVENESS_PATH, openapi_extra={"security": []})
    async def healthz() -> dict[str, str]:
        """Liveness. The only route that needs no token."""
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response, responses=PROBLEMS | media("text/plain"))
    def metrics() -> Response:
        """Counters for Prometheus."""
        return Response(hub.metrics.exposition(), media_type=CONTENT_TYPE_LATEST)

    describe_routes = app.openapi
    app.openapi = lambda: _completed(describe_routes())  # type: ignore[method-assign]
    return app


def _refusal(request: Request, status: int, detail: str) -> Response:
    return (
        render("error.html", status, detail=detail)
        if wants_page(request)
        else problem_response(status, detail)
    )


def _completed(document: dict[str, Any]) -> dict[str, Any]:
    """Add what FastAPI cannot see: the guard's token, and the result, which is a msgspec type."""
    _, schemas = msgspec.json.schema_components([Result], ref_template="#/components/schemas/{name}")
    document["components"]["schemas"].update(schemas)
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]
    return document
