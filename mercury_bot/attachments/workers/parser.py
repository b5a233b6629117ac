"""A worker process that parses the file on its standard input, with limits on memory and CPU.

The first line of its output names the error, or is empty if the result follows.
"""

import io
import math
import sys
from array import array
from contextlib import suppress

from mercury_bot.attachments.errors import FileProblem, UnreadableFile
from mercury_bot.attachments.workers.documents import extract_text
from mercury_bot.util.processes import reserve_stdout

IMAGE_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF")
MOST_SOURCE_PIXELS = 64_000_000
LONGEST_SIDE = 1568
MOST_JPEG_BYTES = 750_000
JPEG_QUALITIES = (85, 60, 30, 10)
SAMPLE_RATE = 16_000
LONGEST_SECONDS = 600
# Quieter recordings are refused, because Whisper invents words for silence.
QUIETEST_PEAK = 100
MOST_MEMORY_BYTES = 2**30
# The server normally kills this process sooner. This limit matters if the server itself was killed.
MOST_CPU_SECONDS = 60
LXML_NO_MEMORY = 2


def scale_image(content: bytes, most_pixels: int) -> bytes:
    """Converts an image to a small, upright JPEG, without metadata such as the camera's location."""
    from PIL import Image, ImageOps

    Image.MAX_IMAGE_PIXELS = None  # The size is checked below, after a JPEG is set to decode at reduced size.
    source = Image.open(io.BytesIO(content), formats=IMAGE_FORMATS)
    source.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
    if (pixels := source.width * source.height) > MOST_SOURCE_PIXELS:
        raise UnreadableFile(FileProblem.TOO_DEMANDING)
    side = min(LONGEST_SIDE, int(max(source.size) * math.sqrt(most_pixels / pixels)))
    ImageOps.exif_transpose(source, in_place=True)
    image = source.convert("RGBA")
    image.thumbnail((side, side))
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    for quality in JPEG_QUALITIES:
        flat.save(jpeg := io.BytesIO(), "JPEG", quality=quality)
        if jpeg.tell() <= MOST_JPEG_BYTES:
            return jpeg.getvalue()
    raise UnreadableFile(FileProblem.TOO_DEMANDING)


def decode_audio(content: bytes, sound_format: str) -> bytes:
    """Decodes a recording into the samples that Whisper takes: 16-bit, 16 kHz, mono."""
    import av

    samples, resampler = array("h"), av.AudioResampler("s16", "mono", SAMPLE_RATE)
    # The format is explicit, because FFmpeg would otherwise open playlists and fetch the URLs in them.
    with av.open(io.BytesIO(content), "r", format=sound_format) as recording:
        for frame in recording.decode(audio=0):
            for piece in resampler.resample(frame):
                samples.frombytes(bytes(piece.planes[0])[: piece.samples * samples.itemsize])
            if len(samples) > LONGEST_SECONDS * SAMPLE_RATE:
                raise UnreadableFile(FileProblem.TOO_LONG)
    if max(samples, default=0) < QUIETEST_PEAK:
        raise UnreadableFile(FileProblem.NO_SPEECH)
    return samples.tobytes()


def limit_resources() -> None:
    with suppress(ImportError, ValueError):  # Only Linux supports all of these limits.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY_BYTES, MOST_MEMORY_BYTES))


def ran_out_of_memory(error: Exception) -> bool:
    """Recognises running out of memory, which lxml reports as a syntax error."""
    return isinstance(error, MemoryError) or getattr(error, "code", None) == LXML_NO_MEMORY


def parse(job: str, argument: str, content: bytes) -> bytes:
    if job == "image":
        return scale_image(content, most_pixels=int(argument))
    if job == "sound":
        return decode_audio(content, sound_format=argument)
    return extract_text(content, most_chars=int(argument)).encode(errors="replace")


if __name__ == "__main__":
    limit_resources()
    output = reserve_stdout()
    try:
        output.write(b"\n" + parse(sys.argv[1], sys.argv[2], sys.stdin.buffer.read()))
    except UnreadableFile as unreadable:
        output.write(unreadable.problem.name.encode())
    except Exception as error:
        if not ran_out_of_memory(error):
            raise
        output.write(FileProblem.TOO_DEMANDING.name.encode())
    output.flush()
