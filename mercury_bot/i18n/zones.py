"""Looks up IANA time zones, and formats the timestamp that tells the model when a message was written."""

from datetime import datetime
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from mercury_bot.util import clock

# The names are listed here because strftime follows the machine's locale.
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_NAMES = {name.lower(): name for name in (files("tzdata") / "zones").read_text().split() if name != "Factory"}
_ZONE_TABLE = (files("tzdata") / "zoneinfo" / "zone.tab").read_text("utf-8")
_BY_CITY = {key.rpartition("/")[2]: name for key, name in _NAMES.items() if not key.startswith("etc/")}

_zone = cache(ZoneInfo)


def find_zone(said: str) -> str | None:
    return _NAMES.get(said.strip().lower().replace(" ", "_"))


def current_zones() -> list[str]:
    """Returns each region's zone under today's name. Browsers list some under old ones, such as Calcutta."""
    return sorted(line.split("\t")[2] for line in _ZONE_TABLE.splitlines() if not line.startswith("#"))


def suggest_zone(said: str) -> str | None:
    city = said.strip().lower().replace(" ", "_").rpartition("/")[2][:40]
    if any(character.isdigit() for character in city):
        return None  # an offset says nothing about daylight saving
    return next((_BY_CITY[close] for close in get_close_matches(city, _BY_CITY, n=1, cutoff=0.75)), None)


def stamp(moment: int, zone: str) -> str:
    local = datetime.fromtimestamp(moment / clock.SECOND, _zone(zone))
    return f"[{_WEEKDAYS[local.weekday()]} {local:%Y-%m-%d %H:%M} {zone}]"
