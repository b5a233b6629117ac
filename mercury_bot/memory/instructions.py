"""The instruction files: the operator's in the home folder, and a person's among their notes."""

import os
from dataclasses import dataclass

from mercury_bot.i18n import N_
from mercury_bot.memory.visit import Visit
from mercury_bot.store import Area
from mercury_bot.text import clip, mend

NAMES = ("MERCURY.md", "AGENTS.md", "MERCURY.local.md")
LONGEST_INSTRUCTIONS = 20_000
_LONGEST_READ = 2**20


@dataclass(frozen=True)
class Instructions:
    path: str
    is_operators: bool
    text: str
    flaw: str | None = None
    """Why it is not read, as a catalog's source string."""


def instruction_files(visit: Visit) -> list[Instructions]:
    """This blocks."""
    memory = visit.memory
    places = [(str(memory.shared.home), "")]
    if not visit.caller.room:
        places.append((f"{memory.vault.folder(memory.space, Area.WIKI).root}/notes", "personal/notes/"))
    return [
        _read(f"{folder}/{name}", prefix + name, is_operators=not prefix)
        for folder, prefix in places
        for name in NAMES
        if os.path.isfile(f"{folder}/{name}") and not (prefix and os.path.islink(f"{folder}/{name}"))  # noqa: PTH113, PTH114
    ]


def _read(file: str, path: str, is_operators: bool) -> Instructions:
    try:
        with open(file, encoding="utf-8-sig") as stream:  # noqa: PTH123 - on every turn, and pathlib is slow
            text = stream.read(_LONGEST_READ).strip()
        return Instructions(path, is_operators, clip(mend(text), LONGEST_INSTRUCTIONS))
    except UnicodeDecodeError:
        return Instructions(
            path, is_operators, "", N_("That page is not UTF-8 text. Save it again with that encoding.")
        )
    except OSError:
        return Instructions(path, is_operators, "", N_("That file cannot be read."))
