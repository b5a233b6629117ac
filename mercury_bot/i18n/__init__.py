"""Translations, languages and time zones. Start with `catalogs.py`."""

from mercury_bot.i18n.catalogs import N_, Catalog, Catalogs, UserError
from mercury_bot.i18n.languages import accepted_languages, find_language, language_name
from mercury_bot.i18n.zones import find_zone, stamp, suggest_zone
