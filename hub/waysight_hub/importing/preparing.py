"""From a photo's file to what the catalogue keeps of it."""

import hashlib
import io

import waysight
from waysight import Model
from waysight.places import Viewpoint
from waysight_hub.catalogue.photos import NewPhoto
from waysight_io.photos import decode_photo

_KEEP_AS_IS_BYTES = 400_000
_JPEG_START = b"\xff\xd8\xff"


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def prepare_photo(content: bytes, source: str, model: Model, digest: str | None = None) -> NewPhoto:
    """Its viewpoint and time are its EXIF's. `digest` spares hashing it again."""
    is_small_jpeg = len(content) <= _KEEP_AS_IS_BYTES and content.startswith(_JPEG_START)
    photo, jpeg = decode_photo(content, colour=not is_small_jpeg), content
    facts = photo.facts
    if not is_small_jpeg:
        photo.image.save(reduced := io.BytesIO(), "JPEG", quality=92, comment=b"")
        jpeg = reduced.getvalue()
        # Described from the copy, so that indexing it again gives the same answers.
        photo = decode_photo(jpeg)
    description = waysight.describe(photo.grey, model)
    return NewPhoto(
        source=source,
        digest=digest or digest_of(content),
        jpeg=jpeg,
        viewpoint=Viewpoint(facts.position, facts.heading_deg),
        taken=facts.taken.isoformat() if facts.taken else None,
        model_id=model.id,
        description=description,
        features=waysight.feature_count(description),
    )
