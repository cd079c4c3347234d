"""The pictures that devices send."""

import io

from PIL import Image

from waysight.errors import WaysightError
from waysight_io.photos import decode_photo

_LEVEL_ENOUGH_DEG = 6


def check_jpeg(jpeg: bytes, limit_bytes: int) -> None:
    if len(jpeg) > limit_bytes:
        raise WaysightError(f"the picture is over the limit of {limit_bytes} bytes")
    if not jpeg.startswith(b"\xff\xd8\xff"):
        raise WaysightError("the picture is not a JPEG")
    decode_photo(jpeg)


def levelled(jpeg: bytes, roll_deg: float) -> bytes:
    """A reference is taken to be upright, and a frame is only as level as the camera was."""
    tilt_deg = abs((roll_deg + 180) % 360 - 180)
    if tilt_deg <= _LEVEL_ENOUGH_DEG:
        return jpeg
    image = decode_photo(jpeg, colour=True).image
    return to_jpeg(
        image.rotate(-roll_deg, Image.Resampling.BICUBIC, expand=tilt_deg > 45, fillcolor="grey"), 92
    )


def to_jpeg(image: Image.Image, quality: int) -> bytes:
    image.save(content := io.BytesIO(), "JPEG", quality=quality, comment=b"")
    return content.getvalue()
