"""Telling pictures and sound by their first bytes. Anything else is tried as a document."""

import re

_IMAGE = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*", re.DOTALL)
_SOUND = re.compile(
    rb"(?P<ogg>OggS\0)|(?P<wav>RIFF....WAVE)|(?P<flac>fLaC)|(?P<mp3>ID3[\2-\4]|\xff[\xe3\xf2\xf3\xfa\xfb])"
    rb"|(?P<m4a>....ftyp)|(?P<webm>\x1a\x45\xdf\xa3)",
    re.DOTALL,
)
_ALSO_FOR_VIDEO = ("m4a", "webm")


def is_image(content: bytes) -> bool:
    return bool(_IMAGE.match(content))


def sound_format(content: bytes, media_type: str) -> str | None:
    """A name that both FFmpeg and transcription endpoints know."""
    found = match.lastgroup if (match := _SOUND.match(content)) else None
    is_called_sound = media_type.startswith("audio/") or content[8:11] == b"M4A"
    return found if is_called_sound or found not in _ALSO_FOR_VIDEO else None
