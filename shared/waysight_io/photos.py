"""Read JPEG, PNG, WebP and HEIC photos, whatever their names say, upright and no larger than needed."""

import io
import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pi_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageStat, UnidentifiedImageError

from waysight.errors import WaysightError
from waysight_io.exif import PhotoFacts, read_facts
from waysight_io.files import read_limited

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".hif"})
MAX_PHOTO_BYTES = 50_000_000
MAX_PHOTO_PIXELS = 65_000_000
LONG_SIDE_PX = 640
"""Features are found at this size, so decoding more than this is wasted."""

_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF")
_TURN_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pi_heif.register_heif_opener()
# Pillow warns of damaged metadata and of huge images. Here the first is ignored and the second refused.
warnings.filterwarnings("ignore", module=r"PIL\.")


@dataclass(frozen=True)
class Photo:
    image: Image.Image
    """Upright, in mode L or RGB."""
    facts: PhotoFacts

    @cached_property
    def grey(self) -> NDArray[np.uint8]:
        return np.array(self.image.convert("L"))


def read_photo(path: Path) -> Photo:
    content = read_limited(path, MAX_PHOTO_BYTES)
    try:
        return decode_photo(content)
    except WaysightError as error:
        raise WaysightError(f"{path}: {error}") from error


def decode_photo(content: bytes, *, colour: bool = False) -> Photo:
    try:
        return _decode(content, "RGB" if colour else "L")
    except UnidentifiedImageError as error:
        raise WaysightError("not a JPEG, PNG, WebP or HEIC photo") from error
    except Image.DecompressionBombError as error:
        raise WaysightError(f"over the limit of {MAX_PHOTO_PIXELS // 10**6} megapixels") from error
    except Exception as error:  # The decoders share no error type for a damaged file.
        raise WaysightError(f"the photo is damaged: {str(error).strip()}") from error


def _decode(content: bytes, mode: str) -> Photo:
    image: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
    if image.width * image.height > MAX_PHOTO_PIXELS:
        raise Image.DecompressionBombError
    scale = LONG_SIDE_PX / max(image.size)
    image.draft(mode, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
    image.load()
    exif = _exif(image)
    image = _opaque(image).convert(mode)
    if (factor := max(image.size) // LONG_SIDE_PX) > 1:
        image = image.reduce(factor)
    if (turn := _TURN_UPRIGHT.get(exif.get(ExifTags.Base.Orientation, 1))) is not None:
        image = image.transpose(turn)
    return Photo(image, read_facts(exif))


def _exif(image: Image.Image) -> Image.Exif:
    try:
        return image.getexif()
    except (SyntaxError, ValueError, OSError):
        return Image.Exif()


def _opaque(image: Image.Image) -> Image.Image:
    """Eight bits a channel, on a background against which a transparent logo shows."""
    if image.mode.startswith("I"):
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return image
    image = image.convert("RGBA")
    alpha = image.getchannel("A")
    is_light = ImageStat.Stat(image.convert("L"), alpha).mean[0] > 200
    background = Image.new("RGB", image.size, "black" if is_light else "white")
    background.paste(image, mask=alpha)
    return background
