"""Pictures in the one form that every model takes: a JPEG of a modest size, showing what a reader sees."""

import base64
import io
from contextlib import suppress

from PIL import Image, ImageOps

Crop = tuple[float, float, float, float]
"""The shares that are cut off at the left, the top, the right and the bottom."""

MOST_PIXELS = 2000
"""On the longer side. Providers refuse or shrink more."""

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
_QUALITY = 90
_POINTS_A_PIXEL = 0.75
_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def opened(data: bytes, crop: Crop = (0, 0, 0, 0)) -> Image.Image | None:
    """Upright and cropped. None for what is damaged, is no bitmap, or has several pages or frames."""
    with suppress(*_UNREADABLE):
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if getattr(image, "n_frames", 1) == 1 or image.format == "MPO":  # a phone's photo has a preview too
            width, height = (image := ImageOps.exif_transpose(image)).size
            return image.crop((width * crop[0], height * crop[1], width * (1 - crop[2]), height * (1 - crop[3])))
    return None


def size_of(image: Image.Image | None) -> tuple[float, float] | None:
    """In points, as a screen shows it."""
    return (image.width * _POINTS_A_PIXEL, image.height * _POINTS_A_PIXEL) if image else None


def encoded(image: Image.Image | None) -> str | None:
    """On white paper, in base64, and without the metadata that may say where a photo was taken."""
    if not image or not min(image.size):
        return None
    if image.mode.startswith("I"):  # 16 bits of grey, which converting would clip to white
        image = image.point(lambda level: level / 256)
    image = image.convert("RGBA")
    image.thumbnail((MOST_PIXELS, MOST_PIXELS))
    paper = Image.new("RGB", image.size, "white")
    paper.paste(image, mask=image)
    paper.save(saved := io.BytesIO(), "JPEG", quality=_QUALITY)
    return base64.b64encode(saved.getvalue()).decode()
