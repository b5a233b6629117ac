"""Recognizes time zones as people write them: "CET", "UTC+2", "Rome time". The first use blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from itertools import islice

from babel import Locale
from babel.core import get_global

from mercury_bot.i18n import find_zone
from mercury_bot.reminders.vocabulary import Vocabulary, fold, squeeze

MOST_WORDS = 7

# Maps a zone to its CLDR metazone and its abbreviations for the whole year, for winter and for summer.
_REGIONS = {
    "America/New_York": ("America_Eastern", "et", "est", "edt"),
    "America/Chicago": ("America_Central", "", "", "cdt"),
    "America/Denver": ("America_Mountain", "", "", "mdt"),
    "America/Los_Angeles": ("America_Pacific", "pt", "pst", "pdt"),
    "America/Sao_Paulo": ("Brasilia", "brt", "", ""),
    "Europe/London": ("", "", "", "bst"),
    "Europe/Lisbon": ("Europe_Western", "", "", ""),
    "Europe/Berlin": ("Europe_Central", "", "cet mez", "cest mesz"),
    "Europe/Athens": ("Europe_Eastern", "", "eet", "eest"),
    "Europe/Moscow": ("Moscow", "msk", "", ""),
    "Asia/Kolkata": ("India", "", "", ""),
    "Asia/Shanghai": ("China", "", "", ""),
    "Asia/Hong_Kong": ("Hong_Kong", "hkt", "", ""),
    "Asia/Singapore": ("Singapore", "sgt", "", ""),
    "Asia/Seoul": ("Korea", "kst", "", ""),
    "Asia/Tokyo": ("Japan", "jst", "", ""),
    "Australia/Sydney": ("Australia_Eastern", "aet", "aest", "aedt"),
    "Pacific/Auckland": ("New_Zealand", "nzt", "nzst", "nzdt"),
    "UTC": ("GMT", "utc gmt zulu", "", ""),
}
_AMBIGUOUS = "cst ist mst ast adt gst sst ct mt"
# These abbreviations are rejected like the ambiguous ones, but only in capitals: several are also words.
_UNSUPPORTED = re.compile(
    "Z|WET|WEST|CAT|EAT|WAT|SAST|ART|CLT|COT|PET|VET|HST|AK[SD]T|N[SD]T|AC[SD]T|AWST|ICT|IDT|PHT|PKT|NPT|TRT|WIB"
)
_OFFSET = re.compile(r"(?:(?:utc|gmt)\s*[+-]\s*\d\d?(?::?\d\d)?|\+\d\d:?\d\d)(?![\w:])")
_WORD = re.compile(r"[\w/+]+")
_AFTER_AM_OR_PM = re.compile(r"\d\s*[ap]\.?m\.?\s+\(?$")
_CONTINENTS = ("Africa", "America", "Asia", "Australia", "Europe")


@dataclass(frozen=True)
class NamedZone:
    """A time zone mentioned in a message. If it has neither a name nor an offset, it is ambiguous."""

    said: str = ""
    name: str = ""
    offset: timedelta | None = None
    is_summer: bool | None = None
    """This is set for a name such as EST, which applies for only part of the year."""
    is_own: bool = False


@dataclass(frozen=True)
class ZoneMatch:
    zone: NamedZone
    end: int
    is_weak: bool = False
    """True if the words may be ordinary text, as in "PT appointment"."""


def zone_of_offset(said: str) -> NamedZone:
    """Parses an offset such as "Z", "+02:00" or "UTC-5"."""
    found = re.search(r"([+-])\s*(\d\d?):?(\d\d)?$", said)
    sign, hours, minutes = found.groups("0") if found else ("+", "0", "0")
    if int(hours) > 14 or int(minutes) > 59:
        return NamedZone(said)
    offset = timedelta(hours=int(sign + hours), minutes=int(sign + minutes))
    # The sign in these names is the reverse of the usual one. They exist for whole hours only.
    name = find_zone(f"Etc/GMT{-int(sign + hours):+}") if int(minutes) == 0 else None
    return NamedZone(said, "UTC" if not offset else name or "", offset)


def match_zone(text: str, folded: str, start: int, vocabulary: Vocabulary) -> ZoneMatch | None:
    """Matches the longest name of a zone that begins at `start`."""
    if found := _OFFSET.match(folded, start):
        return ZoneMatch(replace(zone_of_offset(found[0]), said=text[start : found.end()]), found.end())
    names = _names(vocabulary)
    follows_am_or_pm = bool(_AFTER_AM_OR_PM.search(folded[max(0, start - 12) : start]))
    for word in reversed(list(islice(_WORD.finditer(folded, start), MOST_WORDS))):
        end = word.end()
        said, key = text[start:end], squeeze(folded[start:end])
        if "/" in key and (name := find_zone(said)):
            return ZoneMatch(NamedZone(said, name), end)
        if key in names and (len(key) > 4 or said.isalpha()):
            is_common_word = vocabulary.has("topic", key) or vocabulary.has("and", key)  # "ist", "est", "et"
            if is_common_word and not (said.isupper() or follows_am_or_pm):
                return None
            is_loose = len(key) == 2 or (said.isalpha() and vocabulary.has("zone", key))
            return ZoneMatch(replace(names[key], said=said), end, is_loose and not follows_am_or_pm)
    return _match_unclear(text, folded, start, vocabulary)


def _match_unclear(text: str, folded: str, start: int, vocabulary: Vocabulary) -> ZoneMatch | None:
    """Matches text that looks like a zone but is not a known one: "Springfield time", "Europe/Rom", "WAT"."""
    found = vocabulary.pattern(
        r"(?:{zone_before} (?P<after>\w+)|(?P<before>\w+)(?:'s)?(?: (?P<second>\w+))? {zone_after})\b"
    ).match(folded, start)
    if found and all(text[found.start(name)].isupper() for name, word in found.groupdict().items() if word):
        return ZoneMatch(NamedZone(text[start : found.end()]), found.end())
    if word := _WORD.match(text, start):
        continent, slash, _ = word[0].partition("/")
        if _UNSUPPORTED.fullmatch(word[0]) or (slash and continent.title() in (*_CONTINENTS, "Pacific")):
            return ZoneMatch(NamedZone(word[0]), word.end())
    return None


def place_at(text: str, vocabulary: Vocabulary) -> str | None:
    """Returns the zone of the city or country that the text starts with."""
    places, folded = _places(vocabulary), fold(text)
    ends = [word.end() for word in islice(_WORD.finditer(folded), 3)]
    zone = next((places[key] for end in ends if (key := squeeze(folded[:end])) in places), None)
    # In lower case only the best-known count, since "wake" and "reunion" are places too.
    return zone if text[:1].isupper() or zone in _REGIONS else None


@cache
def _names(vocabulary: Vocabulary) -> dict[str, NamedZone]:
    names: dict[str, NamedZone] = {}
    for place, name in _places(vocabulary).items():
        zone = NamedZone(name=name)
        names |= {squeeze(word) + place: zone for word in vocabulary.words("zone_before")}
        names |= {place + squeeze(word): zone for word in vocabulary.words("zone_after")}
    names |= {squeeze(fold(words)): zone for words, zone in _regional_names(vocabulary)}
    names |= dict.fromkeys(_AMBIGUOUS.split(), NamedZone())
    names |= {squeeze(words): NamedZone(name=name) for words, name in vocabulary.words("zone").items()}
    return names | {squeeze(words): NamedZone(is_own=True) for words in vocabulary.words("local_zone")}


def _regional_names(vocabulary: Vocabulary) -> Iterator[tuple[str, NamedZone]]:
    seasons = {"generic": None, "standard": False, "daylight": True}
    for name, (region, *abbreviations) in _REGIONS.items():
        for (variant, is_summer), short in zip(seasons.items(), abbreviations, strict=True):
            zone = NamedZone(name=name, is_summer=is_summer)
            yield from ((each, zone) for each in short.split())
            for language in vocabulary.languages:
                if words := Locale.parse(language).meta_zones.get(region, {}).get("long", {}).get(variant):
                    yield words, zone


@cache
def _places(vocabulary: Vocabulary) -> dict[str, str]:
    """Maps to its zone each city that a zone is named after, and each country that has only one zone."""
    places = {}
    for locale in map(Locale.parse, vocabulary.languages):
        for country, zones in get_global("territory_zones").items():
            for zone in filter(find_zone, zones):
                city = zone.rpartition("/")[2]
                places[city] = places[locale.time_zones.get(zone, {}).get("city", city)] = zone
                if len(zones) == 1 and country in locale.territories:
                    places[locale.territories[country]] = zone
    return {squeeze(fold(place)): zone for place, zone in (places | vocabulary.words("place")).items()}
