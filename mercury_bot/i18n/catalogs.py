"""Translates the strings that people read. `.po` files are read directly, so nothing is compiled."""

import gettext
import io
import re
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from datetime import datetime
from functools import lru_cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any
from zoneinfo import ZoneInfo

from babel import Locale
from babel.dates import format_date, format_datetime
from babel.messages.pofile import read_po
from babel.numbers import format_decimal

from mercury_bot.util import clock

SOURCE_LANGUAGE = "en"
# Every prompt dates each of its facts.
_day_in_words = lru_cache(maxsize=4096)(format_date)
_COMMAND_START = re.compile(r"(?<![^\s`“„«(])/(?=[a-z{])")


def N_(message: str) -> str:  # noqa: N802 - the name that Babel's extractor looks for
    """Marks a string that is translated later, once its reader is known."""
    return message


class UserError(Exception):
    """An error with a translatable message. The model reads it in English, a person in their language."""

    def __init__(self, message: str, /, **values: object) -> None:
        super().__init__(message.format_map(values) if values else message)
        self._message = message
        self._values = values

    def said_in(self, catalog: "Catalog") -> str:
        return catalog.say(self._message, **self._values)

    def as_json(self) -> dict[str, Any]:
        """Returns a form to store, so that the error can later be shown in any reader's language."""
        values = {name: each if isinstance(each, int) else str(each) for name, each in self._values.items()}
        return {"message": self._message, "values": values}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "UserError":
        return UserError(stored["message"], **stored["values"])


@lru_cache(maxsize=32)
def _parsed(content: bytes) -> tuple[dict[str, tuple[str, ...]], Callable[[int], int]]:
    """Returns the complete, non-fuzzy translations in a `.po` file, and its rule for plural forms."""
    entries, translations = read_po(io.BytesIO(content)), {}
    for entry in entries:
        source = entry.id if isinstance(entry.id, str) else entry.id[0]
        forms = (entry.string,) if isinstance(entry.string, str) else tuple(entry.string or ())
        if source and forms and all(forms) and not entry.fuzzy:
            translations[source] = forms
    return translations, gettext.c2py(entries.plural_expr)


class Catalog:
    def __init__(self, language: str) -> None:
        self.language = language
        self.locale = Locale.parse(language)
        self.command_prefix = "/"
        self._forms: dict[str, tuple[str, ...]] = {}
        self._plural_rules: dict[str, Callable[[int], int]] = {}
        self.locale.decimal_formats  # noqa: B018 - reads Babel's data file now, not in a turn

    def add(self, file: Traversable) -> None:
        translations, plural_rule = _parsed(file.read_bytes())
        self._forms |= translations
        self._plural_rules |= dict.fromkeys(translations, plural_rule)

    @property
    def strings(self) -> Mapping[str, tuple[str, ...]]:
        """Maps each source string to its translation, or to its plural forms."""
        return self._forms

    def with_command_prefix(self, prefix: str) -> "Catalog":
        """Returns a catalog whose strings name each command as it is typed in one app, such as
        `/mercury link` for `/link`. The values that are filled in stay as they are."""
        if prefix == self.command_prefix:
            return self
        changed = copy(self)
        changed.command_prefix = prefix
        return changed

    def say(self, message: str, /, **values: object) -> str:
        return self._fill(self._forms.get(message, (message,))[0], values)

    def say_count(self, singular: str, plural: str, count: int, /, **values: object) -> str:
        forms = self._forms.get(singular)
        template = forms[self._plural_rules[singular](count)] if forms else singular if count == 1 else plural
        return self._fill(template, {"count": count, **values})

    def local_time(self, moment: int, zone: str) -> str:
        local = datetime.fromtimestamp(moment / clock.SECOND, ZoneInfo(zone))
        return format_datetime(local, "short", locale=self.locale)

    def local_date(self, moment: int, zone: str) -> str:
        return _day_in_words(
            datetime.fromtimestamp(moment / clock.SECOND, ZoneInfo(zone)).date(), locale=self.locale
        )

    def _fill(self, template: str, values: dict[str, object]) -> str:
        if self.command_prefix != "/":
            template = _COMMAND_START.sub(lambda _: self.command_prefix, template)
        if not values:
            return template
        numbers = {
            key: format_decimal(n, locale=self.locale) for key, n in values.items() if isinstance(n, int)
        }
        return template.format_map(values | numbers)


class Catalogs:
    """Mercury's own catalogs, extended by any folders laid out as `LANGUAGE/LC_MESSAGES/messages.po`."""

    def __init__(self, extra_folders: Iterable[Traversable] = ()) -> None:
        self._by_language: dict[str, Catalog] = {}
        for folder in (files("mercury_bot.locales"), *extra_folders):
            for child in folder.iterdir():
                if (file := child / "LC_MESSAGES" / "messages.po").is_file():
                    self._by_language.setdefault(child.name, Catalog(child.name)).add(file)

    @property
    def languages(self) -> list[str]:
        return sorted(self._by_language)

    def best(self, wanted: Iterable[str | None]) -> Catalog:
        """Returns the catalog of the first wanted language that has one, or English. `it-IT` finds `it`."""
        for tag in filter(None, wanted):
            if catalog := self._by_language.get(tag.partition("-")[0].lower()):
                return catalog
        return self._by_language[SOURCE_LANGUAGE]
