"""Which files a backup may hold. No name that passes leads out of its folder."""

import re

from mercury_bot.memory import instructions
from mercury_bot.settings import config
from mercury_bot.store.sealing import KEY_FILE
from mercury_bot.store.vault import CURATED, CURATED_VERSIONS, Area
from mercury_bot.util.text import mend

SETTINGS = (config.FILE_NAME, ".env")
HOME_FILES = (*SETTINGS, KEY_FILE, *instructions.NAMES)
SKILLS = "skills"
_PAGE = re.compile(rf"({CURATED}|{CURATED_VERSIONS}|spaces/[^/]+/(?:{'|'.join(Area)}))/(.+)", re.DOTALL)


def is_plain(name: str) -> bool:
    """No part of it is empty or hidden, which rules out `..` and a leading slash."""
    return all(part and part[0] != "." for part in name.split("/")) and mend(name) == name


def in_vault(name: str) -> tuple[str, str] | None:
    """One of the vault's folders, and the path in it."""
    found = _PAGE.fullmatch(name)
    return (found[1], found[2]) if found and is_plain(name) else None


def is_in_home(name: str) -> bool:
    return name in HOME_FILES or (name.startswith(f"{SKILLS}/") and is_plain(name))
