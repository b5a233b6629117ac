"""Recognizes a language from a tag, a name or an `Accept-Language` header."""

import re
import unicodedata
from functools import cache, lru_cache

from babel import Locale, UnknownLocaleError, localedata

from mercury_bot.util.text import normalized

BUILT_IN = ("en", "it", "de", "fr", "es", "pt")

_TAG = r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8}){0,3}"
_WEIGHTED_TAG = re.compile(rf"\s*({_TAG})\s*(?:;\s*[qQ]\s*=\s*([01](?:\.[0-9]*)?)\s*)?")


@lru_cache(maxsize=256)
def accepted_languages(header: str) -> tuple[str, ...]:
    """Returns the header's language tags, most preferred first. Malformed entries are skipped."""
    matches = filter(None, map(_WEIGHTED_TAG.fullmatch, header.split(",")))
    weighted = [(float(match[2] or 1), match[1].replace("_", "-")) for match in matches]
    return tuple(tag for weight, tag in sorted(weighted, key=lambda pair: -pair[0]) if weight > 0)


def find_language(said: str) -> str | None:
    """Returns the tag for `it`, `it-IT`, `Italian` or `italiano`. This blocks: it reads Babel's files."""
    said = said.strip()
    if re.fullmatch(_TAG, said):
        try:
            locale = Locale.parse(said.replace("_", "-"), sep="-")
        except (ValueError, UnknownLocaleError):
            pass
        else:
            return locale.language if locale.language in BUILT_IN else str(locale).replace("_", "-")
    return _tags_by_name().get(_plain(said))


def language_name(tag: str, reader: Locale) -> str:
    return str(reader.languages.get(tag.replace("-", "_")) or reader.languages.get(tag.split("-")[0], tag))


@cache
def _tags_by_name() -> dict[str, str]:
    spoken = set(localedata.locale_identifiers())
    return {
        _plain(name): code.partition("_")[0] if code.partition("_")[0] in BUILT_IN else code.replace("_", "-")
        for reader in reversed(BUILT_IN)
        for code, name in Locale(reader).languages.items()
        if code in spoken
    }


def _plain(name: str) -> str:
    return "".join(c for c in normalized("NFKD", name.casefold()) if not unicodedata.combining(c))
