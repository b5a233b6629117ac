"""Loads time words from `words/*.toml` and Babel, and builds patterns of them. The first use blocks."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import product

from babel import Locale

from mercury_bot.util.text import normalized

_FOLDER = files("mercury_bot.reminders") / "words"
_PLAIN_PUNCTUATION = str.maketrans("’ʼ–—‑", "''---")
_SPACE = r"(?:\s+|(?<=['@]))"
"""No space is needed after an apostrophe, as in "all'una"."""

Entry = tuple[str, str, str]
"""An entry is a word's class, the word, and its meaning if the class has several meanings."""


def fold(text: str) -> str:
    """Returns the text in lower case without accents. Each character stays at its position."""
    letters = (normalized("NFD", character)[0].lower()[0] for character in text)
    return "".join(letters).translate(_PLAIN_PUNCTUATION)


def squeeze(words: str) -> str:
    """Returns the lookup key of folded words, which ignores spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", words)


@cache
def languages() -> list[str]:
    return sorted(
        file.name.removesuffix(".toml") for file in _FOLDER.iterdir() if file.name.endswith(".toml")
    )


class Vocabulary:
    """The words of one language, with those of English and of the person's own language."""

    def __init__(self, language: str, own: str) -> None:
        self.language, self.own = language, own
        self.languages = list(dict.fromkeys(("en", own, language)))
        self._words: dict[str, dict[str, str]] = defaultdict(dict)
        self._meanings: dict[tuple[str, str], str] = {}
        self._patterns: dict[str, re.Pattern[str]] = {}
        for each in self.languages:
            # A third language's abbreviations are too often plain words, such as "do", "set" and "ago".
            for kind, word, meaning in _entries(each, with_abbreviations=each in ("en", own)):
                self._words[kind][word] = self._meanings[kind, squeeze(word)] = meaning

    def words(self, kind: str) -> dict[str, str]:
        return self._words.get(kind, {})

    def has(self, kind: str, word: str) -> bool:
        return (kind, squeeze(word)) in self._meanings

    def meaning(self, kind: str, word: str) -> str:
        return self._meanings[kind, squeeze(word)]

    def pattern(self, template: str) -> re.Pattern[str]:
        """In a template, `{kind}` is any word of that class, a space is any spacing, and ` ?` may be none."""
        if template not in self._patterns:
            spaced = template.replace(" ?", r"\s*").replace(" ", _SPACE)
            self._patterns[template] = re.compile(re.sub(r"\{([a-z_]+)\}", self._any_of, spaced))
        return self._patterns[template]

    def _any_of(self, placeholder: re.Match[str]) -> str:
        words = sorted(self.words(placeholder[1]), key=len, reverse=True)
        choices = "|".join(re.escape(word).replace(r"\ ", r"[\s-]+") for word in words)
        return f"(?:{choices or '(?!)'})"


@cache
def _vocabulary(language: str, own: str) -> Vocabulary:
    return Vocabulary(language, own)


def vocabularies_for(folded: str, own: str) -> list[Vocabulary]:
    """Returns the person's language, English, and each language that knows a further word of the text."""
    unknown = set(re.findall(r"[^\W\d]+", folded)) - _single_words(own) - _single_words("en")
    others = [each for each in languages() if unknown & _single_words(each)]
    return [_vocabulary(each, own) for each in dict.fromkeys((own, "en", *others))]


@cache
def _single_words(language: str) -> set[str]:
    return {each for _, word, _ in _entries(language, False) for each in re.findall(r"\w+", word)}


@cache
def _entries(language: str, with_abbreviations: bool) -> list[Entry]:
    written = [*_from_babel(language, with_abbreviations), *_from_file(language)]
    return [(kind, fold(word).replace("-", " ").strip(), meaning) for kind, word, meaning in written]


def _from_file(language: str) -> Iterator[Entry]:
    if language not in languages():
        return
    classes = tomllib.loads((_FOLDER / f"{language}.toml").read_text(encoding="utf-8"))
    yield from _numbers(classes.pop("numbers"), classes.pop("tens"), classes.pop("compound"))
    for kind, content in classes.items():
        for meaning, words in (content if isinstance(content, dict) else {"": content}).items():
            yield from ((kind, word, meaning) for word in words.split(","))


def _numbers(to_nineteen: str, tens: str, compound: str) -> Iterator[Entry]:
    small = {1 + index: word.strip() for index, word in enumerate(to_nineteen.split(","))}
    round_numbers = {20 + 10 * index: word.strip() for index, word in enumerate(tens.split(","))}
    for value, word in (small | round_numbers).items():
        yield "number", word, str(value)
    for ten, one in product((20, 30, 40, 50), range(1, 10)):
        yield "number", compound.format(ten=round_numbers[ten], one=small[one]), str(ten + one)


def _from_babel(language: str, with_abbreviations: bool) -> Iterator[Entry]:
    """Yields the names of weekdays and months. Monday is 0, and January is 1."""
    locale = Locale.parse(language)
    days, months = locale.days["format"], locale.months["format"]
    for number, name in days["wide"].items():
        for spelling in (name, name.partition("-")[0]):  # Portuguese may drop "-feira"
            yield "weekday", spelling, str(number)
            yield "weekday_plural", spelling.replace("-", "s-") + "s", str(number)
    yield from (("month", name, str(number)) for number, name in months["wide"].items())
    if with_abbreviations:
        for kind, names in (("short_weekday", days), ("month", months)):
            yield from ((kind, name.rstrip("."), str(n)) for n, name in names["abbreviated"].items())
