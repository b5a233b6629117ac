"""Reads the packaged TOML word lists, and normalizes text so that typed words match their entries."""

import re
import tomllib
from importlib.resources import files
from typing import Any

from mercury_bot.util.text import normalized

LANGUAGES = ("en", "it", "de", "fr", "es", "pt")
# Only accents on Latin letters are removed, because in other scripts a mark can be a whole vowel.
_ACCENTS = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")
_VARIANTS = str.maketrans(
    dict.fromkeys("’‘ʼ´", "'")
    | dict.fromkeys("‐‑−", "-")
    | dict.fromkeys("\u200b\u2060\ufeff\u00ad", "")
    | {"ß": "ss", "œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "：": ":", "\u00a0": " ", "\u202f": " "}
)


def read(folder: str, name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / folder / f"{name}.toml").read_text("utf-8"))


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    return _ACCENTS.sub("", normalized("NFD", text)).translate(_VARIANTS)


def folded(text: str) -> str:
    """Returns the text in lower case, without accents, repeated spaces or empty lines."""
    lines = (" ".join(line.split()) for line in unaccented(text).lower().splitlines())
    return "\n".join(filter(None, lines))
