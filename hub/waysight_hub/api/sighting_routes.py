"""Sightings and the mistakes among them."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse

from waysight_hub.api.common import Limit, Offset, SerialId, TheCatalogue, media
from waysight_hub.catalogue import mistakes, sightings
from waysight_hub.catalogue.exports import ExportFormat, export_sightings

router = APIRouter(tags=["sightings"])

Wanted = Annotated[sightings.SightingFilter, Depends()]
_MEDIA_TYPES = {ExportFormat.CSV: "text/csv", ExportFormat.GEOJSON: "application/geo+json"}


@router.get("/sightings")
def list_sightings(
    catalogue: TheCatalogue, wanted: Wanted, limit: Limit = 100, offset: Offset = 0
) -> list[sightings.Sighting]:
    """Newest first. Only the matches that stand, unless `all` is true."""
    return sightings.latest_sightings(catalogue, wanted, limit, offset)


@router.get("/sightings/export", response_class=StreamingResponse, responses=media(*_MEDIA_TYPES.values()))
def export(
    catalogue: TheCatalogue,
    wanted: Wanted,
    export_format: Annotated[ExportFormat, Query(alias="format")] = ExportFormat.CSV,
) -> Response:
    chunks = export_sightings(sightings.all_sightings(catalogue, wanted), export_format)
    headers = {"content-disposition": f'attachment; filename="sightings.{export_format}"'}
    return StreamingResponse(chunks, media_type=_MEDIA_TYPES[export_format], headers=headers)


@router.get("/sightings/{device}/{query_id}")
def get_result(catalogue: TheCatalogue, device: str, query_id: str) -> dict[str, Any]:
    """The result as it was sent, with its ranking."""
    return sightings.sighting_result(catalogue, device, query_id)


@router.post("/sightings/{device}/{query_id}/wrong", status_code=201)
def mark_wrong(
    catalogue: TheCatalogue, device: str, query_id: str, place: str | None = None
) -> mistakes.Mistake:
    """Views like this one will not match that place again. Name the place if the result was ambiguous."""
    return mistakes.mark_sighting_wrong(catalogue, device, query_id, place)


@router.get("/mistakes")
def list_mistakes(catalogue: TheCatalogue) -> list[mistakes.Mistake]:
    return mistakes.list_mistakes(catalogue)


@router.delete("/mistakes/{mistake_id}", status_code=204)
def remove_mistake(catalogue: TheCatalogue, mistake_id: SerialId) -> None:
    mistakes.remove_mistake(catalogue, mistake_id)
