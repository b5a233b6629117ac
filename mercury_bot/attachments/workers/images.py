"""Opens pictures, upright and within a bound on their size."""

import io
import math
from collections.abc import Callable, Iterator
from functools import partial

from PIL import Image, ImageOps

from mercury_bot.attachments.errors import FileProblem, UnreadableFile

IMAGE_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "HEIF")
MOST_SOURCE_PIXELS = 64_000_000
LONGEST_SIDE = 1568
MOST_JPEG_BYTES = 750_000
JPEG_QUALITIES = (85, 60, 30, 10)


def scale_image(content: bytes, most_pixels: int) -> bytes:
    """Converts an image to a small, upright JPEG, without metadata such as the camera's location."""
    source = _opened(content, LONGEST_SIDE)
    side = int(max(source.size) * math.sqrt(most_pixels / (source.width * source.height)))
    flat = _flattened(source, 0, min(LONGEST_SIDE, side))
    for quality in JPEG_QUALITIES:
        flat.save(jpeg := io.BytesIO(), "JPEG", quality=quality)
        if jpeg.tell() <= MOST_JPEG_BYTES:
            return jpeg.getvalue()
    raise UnreadableFile(FileProblem.TOO_DEMANDING)


def pages(content: bytes, longest_side: int) -> Iterator[Callable[[], Image.Image]]:
    """Yields a function that decodes each page. Only a TIFF file's frames are pages."""
    source = _opened(content, longest_side)
    for frame in range(getattr(source, "n_frames", 1) if source.format == "TIFF" else 1):
        yield partial(_flattened, source, frame, longest_side)


def _opened(content: bytes, longest_side: int) -> Image.Image:
    import pi_heif

    pi_heif.register_heif_opener()
    Image.MAX_IMAGE_PIXELS = None  # The size is checked later, after a JPEG is set to decode at reduced size.
    source = Image.open(io.BytesIO(content), formats=IMAGE_FORMATS)
    source.draft("RGB", (longest_side, longest_side))
    return source


def _flattened(source: Image.Image, frame: int, side: int) -> Image.Image:
    if frame:
        source.seek(frame)
    if source.width * source.height > MOST_SOURCE_PIXELS:
        raise UnreadableFile(FileProblem.TOO_DEMANDING)
    image = source.convert("RGBA")
    image.thumbnail((side, side))
    ImageOps.exif_transpose(image, in_place=True)
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    return flat
