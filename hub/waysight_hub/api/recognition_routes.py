"""Recognising over HTTP, and the models behind it."""

import threading
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile

import waysight
from waysight import Model, TrainingOptions
from waysight.query import Capture, Method
from waysight_hub.api.common import Responses, TheCatalogue, TheHub, media
from waysight_hub.api.queries import answer_query, fix_of
from waysight_hub.api.uploads import uploaded_photo
from waysight_hub.catalogue import mistakes, models
from waysight_hub.errors import ConflictError
from waysight_hub.recognition.check import PlaceRating
from waysight_hub.recognition.describing import train_on_catalogue
from waysight_io.topics import check_name

router = APIRouter(tags=["recognition"])

_RESULT: Responses = {
    200: {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Result"}}}}
}
_BINARY = "application/octet-stream"
_BINARY_BODY = {"required": True, "content": {_BINARY: {"schema": {"type": "string", "format": "binary"}}}}
_TRAINING = threading.Lock()


@dataclass(frozen=True)
class Training:
    method: Method = Method.DEFAULT
    words: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class ModelId:
    id: str


@router.post(
    "/query", response_class=Response, responses=_RESULT, openapi_extra={"requestBody": _BINARY_BODY}
)
async def query(
    hub: TheHub,
    request: Request,
    lat: float | None = None,
    lon: float | None = None,
    accuracy_m: float | None = None,
    device: Annotated[str | None, Query(description="Record a sighting for this device")] = None,
) -> Response:
    """A query payload in, a ranking out. A position given here replaces the payload's own."""
    payload, fix = await request.body(), fix_of(lat, lon, accuracy_m)
    if device is not None:
        check_name(device, "the device's id")
    return _respond(await answer_query(hub, payload, fix, device))


@router.post("/recognize", response_class=Response, responses=_RESULT)
def recognize(
    hub: TheHub,
    photo: UploadFile,
    lat: Annotated[float | None, Form()] = None,
    lon: Annotated[float | None, Form()] = None,
    accuracy_m: Annotated[float | None, Form()] = None,
    method: Annotated[Method, Form()] = Method.DEFAULT,
) -> Response:
    """Recognise a photo as a device would. With no position given, its EXIF position is used."""
    fix, decoded = fix_of(lat, lon, accuracy_m), uploaded_photo(photo)
    capture = Capture(fix=fix or decoded.facts.position, heading_deg=decoded.facts.heading_deg)
    payload = waysight.encode(decoded.grey, capture, model=hub.model(method), method=method)
    return _respond(hub.answer(payload).to_json())


@router.post("/mistakes", status_code=201)
def mark_photo_wrong(
    catalogue: TheCatalogue, photo: UploadFile, place: Annotated[str, Form()]
) -> mistakes.Mistake:
    """Say that this photo does not show this place."""
    return mistakes.mark_photo_wrong(catalogue, place, uploaded_photo(photo).grey)


@router.get("/check")
def check(hub: TheHub) -> list[PlaceRating]:
    """Rate every enabled place, worst first. It takes about a query's time for each photo."""
    return hub.check()


@router.get("/models")
def list_models(catalogue: TheCatalogue) -> list[models.ModelRecord]:
    return models.list_models(catalogue)


@router.post("/models", status_code=201)
def add_model(catalogue: TheCatalogue, file: UploadFile) -> ModelId:
    model = Model.from_bytes(file.file.read())
    models.store_model(catalogue, model, "file")
    return ModelId(model.id)


@router.post("/trainings", status_code=201)
def train(catalogue: TheCatalogue, training: Training) -> ModelId:
    """Train a model on the catalogue's photos. The response comes when it is done, which may be minutes."""
    if not _TRAINING.acquire(blocking=False):
        raise ConflictError("a model is being trained already")
    try:
        return ModelId(train_on_catalogue(catalogue, TrainingOptions(**vars(training))).id)
    finally:
        _TRAINING.release()


@router.get("/models/{model_id}", response_class=Response, responses=media(_BINARY))
def download_model(catalogue: TheCatalogue, model_id: str) -> Response:
    return Response(models.stored_model(catalogue, model_id).to_bytes(), media_type=_BINARY)


@router.post("/models/{model_id}/rollout", status_code=202, response_class=Response)
def roll_out(catalogue: TheCatalogue, model_id: str) -> None:
    """Index for a model in the background, then give it to the devices. `shipped` is this release's own."""
    models.roll_out(catalogue, model_id)


@router.post("/models/{model_id}/retirement", status_code=204)
def retire_model(catalogue: TheCatalogue, model_id: str) -> None:
    models.retire_model(catalogue, model_id)


def _respond(json: str | bytes) -> Response:
    return Response(json, media_type="application/json")
