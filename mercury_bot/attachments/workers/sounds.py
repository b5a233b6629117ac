"""A recording as the samples that Whisper takes: 16 bits, 16 kHz, one channel."""

import io
from array import array

import av

from mercury_bot.attachments.flaws import Flaw, Unreadable

RATE = 16_000
LONGEST_SECONDS = 600
# Whisper makes up words for silence.
QUIETEST_PEAK = 100


def samples_of(content: bytes, sound_format: str) -> bytes:
    samples, resampler = array("h"), av.AudioResampler("s16", "mono", RATE)
    # Left to guess the format, FFmpeg would also open playlists, and fetch what they name.
    with av.open(io.BytesIO(content), "r", format=sound_format) as recording:
        for frame in recording.decode(audio=0):
            for piece in resampler.resample(frame):
                samples.frombytes(bytes(piece.planes[0])[: piece.samples * samples.itemsize])
            if len(samples) > LONGEST_SECONDS * RATE:
                raise Unreadable(Flaw.TOO_LONG)
    if max(samples, default=0) < QUIETEST_PEAK:
        raise Unreadable(Flaw.NO_SPEECH)
    return samples.tobytes()
