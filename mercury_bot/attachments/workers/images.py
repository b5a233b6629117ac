"""Converts an image to a small, upright JPEG, without metadata such as the camera's location."""

import io
import math

from PIL import Image, ImageOps

from mercury_bot.attachments.flaws import Flaw, Unreadable

FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF")
MOST_SOURCE_PIXELS = 64_000_000
LONGEST_SIDE = 1568
MOST_BYTES = 750_000
QUALITIES = (85, 60, 30, 10)

# `scaled` checks the size itself, after setting a JPEG to decode at reduced size.
Image.MAX_IMAGE_PIXELS = None


def scaled(content: bytes, most_pixels: int) -> bytes:
    source = Image.open(io.BytesIO(content), formats=FORMATS)
    source.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
    if (pixels := source.width * source.height) > MOST_SOURCE_PIXELS:
        raise Unreadable(Flaw.TOO_DEMANDING)
    side = min(LONGEST_SIDE, int(max(source.size) * math.sqrt(most_pixels / pixels)))
    ImageOps.exif_transpose(source, in_place=True)
    image = source.convert("RGBA")
    image.thumbnail((side, side))
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    for quality in QUALITIES:
        flat.save(jpeg := io.BytesIO(), "JPEG", quality=quality)
        if jpeg.tell() <= MOST_BYTES:
            return jpeg.getvalue()
    raise Unreadable(Flaw.TOO_DEMANDING)
