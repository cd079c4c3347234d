"""Pictures at the size of the page, and upright."""

from fastapi import APIRouter, Response

from waysight_hub.api.common import SerialId, TheCatalogue
from waysight_hub.catalogue.photos import photo_jpeg
from waysight_hub.review.pictures import to_jpeg
from waysight_io.photos import decode_photo

router = APIRouter()

_THUMBNAIL_PX, _PHOTO_PX = 240, 960


@router.get("/pictures/{photo_id}")
def reference_photo(catalogue: TheCatalogue, photo_id: SerialId, small: bool = False) -> Response:
    image = decode_photo(photo_jpeg(catalogue, photo_id), colour=True).image
    image.thumbnail((_THUMBNAIL_PX if small else _PHOTO_PX,) * 2)
    # Varying by cookie keeps the cached copy from anyone who is not logged in.
    headers = {"cache-control": "private, max-age=600", "vary": "cookie"}
    return Response(to_jpeg(image, 80), headers=headers, media_type="image/jpeg")
