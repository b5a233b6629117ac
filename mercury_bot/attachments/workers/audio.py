"""Decodes a recording for the local Whisper model."""

import io
from array import array

import av

from mercury_bot.attachments.errors import FileProblem, UnreadableFile

SAMPLE_RATE = 16_000
LONGEST_SECONDS = 600
# Quieter recordings are refused, because Whisper invents words for silence.
QUIETEST_PEAK = 100


def decode_audio(content: bytes, sound_format: str) -> bytes:
    """Returns the samples that Whisper takes: 16-bit, 16 kHz, mono."""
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
