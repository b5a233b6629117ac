"""Reads instruction files: the operator's from the home folder, and a person's from their notes."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mercury_bot.i18n import N_, UserError
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.store import Area
from mercury_bot.store.vault_folder import NOT_UTF8, NotUtf8
from mercury_bot.util.text import clip, sanitize

NAMES = ("MERCURY.md", "AGENTS.md", "MERCURY.local.md")
LONGEST_INSTRUCTIONS = 20_000
_LONGEST_READ = 2**20


@dataclass(frozen=True)
class InstructionFile:
    path: str
    is_operators: bool
    text: str
    is_cut: bool = False
    """True if the file is longer than the part that the model reads."""
    error: str | None = None
    """Why the file could not be read, as an untranslated catalog string."""


def instruction_files(memory: MemoryAccess) -> list[InstructionFile]:
    """Reads the instruction files that this audience may see. It blocks, so call it on a thread."""
    store, home = memory.store, memory.store.parent.home
    found = [
        _instructions(name, partial(_beginning, home / name), is_operators=True)
        for name in NAMES
        if os.path.isfile(f"{home}/{name}")  # noqa: PTH113 - on every turn, and pathlib is slow
    ]
    if memory.audience.is_private:
        wiki = store.vault.folder(store.space, Area.WIKI)
        found += [
            _instructions(f"personal/{path}", partial(wiki.read, path), is_operators=False)
            for path in wiki.among(f"notes/{name}" for name in NAMES)
        ]
    return found


def _beginning(file: Path) -> str:
    with file.open(encoding="utf-8-sig") as stream:
        return stream.read(_LONGEST_READ)


def _instructions(path: str, read: Callable[[], str], is_operators: bool) -> InstructionFile:
    try:
        text = sanitize(read().strip())
        return InstructionFile(
            path, is_operators, clip(text, LONGEST_INSTRUCTIONS), len(text) > LONGEST_INSTRUCTIONS
        )
    except (UnicodeDecodeError, NotUtf8):
        return InstructionFile(path, is_operators, "", error=NOT_UTF8)
    except (OSError, UserError):
        return InstructionFile(path, is_operators, "", error=N_("That file cannot be read."))
