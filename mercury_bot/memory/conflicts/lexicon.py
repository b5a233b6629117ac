"""Loads `words/*.toml` into a lexicon that maps the words of six languages to shared senses."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import Any

import Stemmer

from mercury_bot.memory import word_lists
from mercury_bot.memory.word_lists import LANGUAGES

# A meaning is a kind and a sense, such as ("person", "sister").
Meaning = tuple[str, str]

# Inflections of these kinds are found by their stem. For other kinds the ending matters: "lives", "lived".
_INFLECTED = {"word", "verb", "many", "slight"}
_PLURAL_IN_S = _INFLECTED | {"person", "choice", "unit", "attribute", "narrowing"}


@dataclass
class Language:
    code: str
    meanings: dict[str, tuple[Meaning, ...]] = field(default_factory=dict)
    by_stem: dict[str, tuple[Meaning, ...]] = field(default_factory=dict)
    # Maps the first word of listed phrases to the number of words in the longest of them.
    phrase_lengths: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._stemmer = Stemmer.Stemmer(self.code, 0)

    def stem(self, word: str) -> str:
        stem: str = self._stemmer.stemWord(word)
        return stem.rstrip("aeio") if len(stem) > 4 else stem

    def add_word(self, spelling: str, meanings: tuple[Meaning, ...]) -> None:
        self.meanings.setdefault(spelling, meanings)
        if "_" in spelling:
            first, *rest = spelling.split("_")
            self.phrase_lengths[first] = max(self.phrase_lengths.get(first, 0), len(rest) + 1)
        elif (kind := meanings[0][0]) in _INFLECTED and len(spelling) > 3:
            stem = self.stem(spelling)
            # A short stem of a noun is too often that of some verb as well.
            if len(stem) > 4 or kind in ("verb", "many"):
                self.by_stem.setdefault(stem, meanings)

    def look_up(self, word: str) -> tuple[Meaning, ...] | None:
        if found := self.meanings.get(word):
            return found
        if word.endswith("s") and (found := self.meanings.get(word[:-1])) and found[0][0] in _PLURAL_IN_S:
            return found
        return self.by_stem.get(self.stem(word))


@dataclass
class Lexicon:
    languages: dict[str, Language]
    # Maps a sense to its family of mutually exclusive choices: "red" belongs to "hue".
    families: dict[str, str] = field(default_factory=dict)
    # Maps a place to itself and all places that contain it.
    places: dict[str, frozenset[str]] = field(default_factory=dict)
    # These places may contain towns that are not listed.
    areas: set[str] = field(default_factory=set)
    regions: set[str] = field(default_factory=set)


@cache
def lexicon() -> Lexicon:
    known = Lexicon({code: Language(code) for code in LANGUAGES})
    tables: dict[str, Any] = {}
    for name in ("values", "grammar", "verbs", "nouns"):
        tables |= word_lists.read("conflicts/words", name)
    choices, compounds = tables.pop("choice"), tables.pop("compound")
    known.families = {sense: family for family, senses in choices.items() for sense in senses}
    tables["choice"] = {sense: text for senses in choices.values() for sense, text in senses.items()}
    kinds = {sense: kind for kind, senses in tables.items() for sense in senses} | {"every": "filler"}
    for senses, text in compounds.items():
        _add_words(known, text, tuple((kinds[sense], sense) for sense in senses.split()))
    for kind, senses in tables.items():
        for sense, text in senses.items():
            _add_words(known, text, ((kind, sense),))
    _add_places(known)
    _add_joined_numerals(known, tables["numeral"])
    return known


def family_of(sense: str) -> str:
    """Returns the family of a choice, such as "hue" for "red", or an empty string for any other sense."""
    return lexicon().families.get(sense, "")


def _add_words(known: Lexicon, text: str, meanings: tuple[Meaning, ...]) -> None:
    columns = text.split("|") if "|" in text else [text] * len(LANGUAGES)
    for language, column in zip(known.languages.values(), columns, strict=True):
        for spelling in _spellings(column):
            language.add_word(spelling, meanings)


def _spellings(column: str) -> Iterator[str]:
    for entry in column.split():
        if "/" not in entry:
            yield entry
            continue
        words = (word.split("/") for word in entry.split("_"))
        forms = ([root + ending for ending in endings or [""]] for root, *endings in words)
        yield from map("_".join, product(*forms))


def _add_places(known: Lexicon) -> None:
    def add_word(spellings: str, within: frozenset[str]) -> str:
        place, *_ = names = spellings.split("=")
        known.places[place] = within | {place}
        for language, name in product(known.languages.values(), names):
            language.add_word(name, (("place", place),))
        return place

    tables = word_lists.read("conflicts/words", "places")
    for heading, cities in tables["cities"].items():
        spellings, *country = heading.split()
        area = add_word(spellings, frozenset(country))
        known.areas.add(area)
        for city in cities.split():
            add_word(city, known.places[area])
    for country, regions in tables["regions"].items():
        known.regions.update(add_word(region, known.places[country]) for region in regions.split())
    known.areas |= known.regions


def _add_joined_numerals(known: Lexicon, numerals: dict[str, str]) -> None:
    """Italian, German and Spanish write numbers such as 28 as one word."""
    words = {
        int(number): [column.split()[:1] for column in text.split("|")] for number, text in numerals.items()
    }
    for tens, ones in product(range(20, 100, 10), range(1, 10)):
        (it_tens,), (de_tens,) = words[tens][1:3]
        it, de, es = ("uno", "ein", "uno") if ones == 1 else (words[ones][column][0] for column in (1, 2, 4))
        number = (("numeral", str(tens + ones)),)
        known.languages["it"].add_word((it_tens[:-1] if it[0] in "uo" else it_tens) + it, number)
        known.languages["de"].add_word(f"{de}und{de_tens}", number)
        if tens == 20:
            known.languages["es"].add_word(f"veinti{es}", number)
