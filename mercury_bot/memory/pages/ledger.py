"""The ledger of past sessions: one page each, with its record in the front matter and its note as body."""

import logging
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum
from pathlib import PurePosixPath
from typing import Annotated

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, ValidationError

from mercury_bot.i18n import UserError
from mercury_bot.memory.pages.markdown import key_from
from mercury_bot.store.vault_folder import Folder, Version
from mercury_bot.util import clock
from mercury_bot.util.long_work import in_steps
from mercury_bot.util.text import sanitize

log = logging.getLogger(__name__)

_PAGE = re.compile(r"---\n(.*?)\n---(?:\n|$)(.*)", re.DOTALL)


def _as_time(value: object) -> object:
    value = datetime.fromisoformat(value) if isinstance(value, str) else value
    return clock.of(value) if isinstance(value, datetime) else value


Moment = Annotated[int, BeforeValidator(_as_time), Field(ge=0, lt=clock.LATEST), PlainSerializer(clock.iso)]
Text = Annotated[str, BeforeValidator(lambda value: sanitize(value) if isinstance(value, str) else value)]


class SessionEnd(StrEnum):
    IDLE = "idle"
    NEW = "new"
    RUN = "run"
    CRASH = "crash"
    OFF = "off"
    UNKNOWN = "unknown"


class LedgerEntry(BaseModel):
    """One finished session. It refers to facts by key, so that it never keeps the text of an erased fact."""

    model_config = ConfigDict(frozen=True)

    key: Annotated[str, Field(pattern="^[0-9a-f]{12}$")]
    number: Annotated[int, Field(ge=0, lt=2**31)]
    started: Moment
    ended: Moment
    ending: SessionEnd = SessionEnd.UNKNOWN
    session_key: Text = ""
    conversation_id: int | None = None
    models: list[tuple[Text, Moment]] = []
    pinned: list[Text] = []
    retained: list[Text] = []
    corrected: list[Text] = []
    pages: list[Text] = []
    summary: Text = ""
    note_failed: bool = False
    note: Text = ""

    @property
    def id(self) -> str:
        return f"ledger:{self.number}"

    @property
    def model_names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.models))

    def render(self) -> str:
        record = self.model_dump(mode="json", exclude_defaults=True, exclude={"note"})
        front = yaml.safe_dump(
            record, allow_unicode=True, sort_keys=False, default_flow_style=None, width=2**20
        )
        return f"---\n{front}---\n{self.note}"


def highest_number(entries: Iterable[LedgerEntry]) -> int:
    """Returns the highest entry number. A huge one, imported or hand-edited, must not use up the range."""
    return max((entry.number for entry in entries if entry.number < 10**8), default=0)


class Ledger:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.entries: dict[str, LedgerEntry] = {}
        """Maps keys to entries, in the order in which the sessions ended."""
        self.paths: dict[str, str] = {}
        self.unreadable: set[str] = set()
        self._read: dict[str, tuple[Version, LedgerEntry | None]] = {}

    def refresh(self) -> "Ledger":
        versions, known = self.folder.versions(), self._read
        if versions == {path: version for path, (version, _) in known.items()}:
            return self
        self._read = {
            path: known[path]
            if known.get(path, (None,))[0] == version
            else (version, self._load(path, version))
            for path, version in in_steps(sorted(versions.items()))
        }
        self.unreadable = {path for path, (_, entry) in self._read.items() if entry is None}
        found = {entry.key: (path, entry) for path, (_, entry) in self._read.items() if entry}
        ordered = sorted(found.values(), key=lambda pair: (pair[1].ended, pair[1].number))
        self.entries = {entry.key: entry for _, entry in ordered}
        self.paths = {entry.key: path for path, entry in ordered}
        return self

    def current(self, key: str) -> LedgerEntry | None:
        """Returns one entry. The rest of the folder is read again only if that entry's page has changed."""
        path = self.paths.get(key)
        if not path or self.folder.version(path) != self._read[path][0]:
            self.refresh()
        return self.entries.get(key)

    def find(self, ledger_id: str) -> LedgerEntry | None:
        return next((entry for entry in self.entries.values() if entry.id == ledger_id), None)

    @property
    def last_number(self) -> int:
        return highest_number(self.entries.values())

    def edits(self, entries: Sequence[LedgerEntry]) -> dict[str, str | None]:
        """Returns the page writes that store `entries`. An entry whose number is taken gets a new one."""
        keys_by_number = {entry.number: entry.key for entry in self.entries.values()}
        edits: dict[str, str | None] = {}
        last = max(self.last_number, highest_number(entries))
        for entry in entries:
            if entry.key not in self.entries and entry.number in keys_by_number:
                entry = entry.model_copy(update={"number": (last := last + 1)})
            keys_by_number[entry.number] = entry.key
            path = self.paths.get(entry.key) or self.folder.free_path(f"{entry.number:04}.md", set())
            edits[path] = entry.render()
        return edits

    def _load(self, path: str, version: Version) -> LedgerEntry | None:
        try:
            text = self.folder.read(path)
        except (UserError, OSError) as error:
            log.warning("%s/%s cannot be read: %s", self.folder.name, path, str(error))
            return None
        name, at = PurePosixPath(path).stem, min(max(0, version.modified_ns // 1_000_000), clock.LATEST - 1)
        number = int(name) if name.isdecimal() and len(name) < 9 else 0
        defaults = {"key": key_from(path), "number": number, "started": at, "ended": at, "note": text}
        front, note = found.groups() if (found := _PAGE.fullmatch(text)) else ("", text)
        try:
            given = {**yaml.load(front, yaml.CSafeLoader), "note": note}
        except (yaml.YAMLError, ValueError, TypeError):
            given = {}  # if the front matter is broken, the whole page is the note
        try:
            return LedgerEntry.model_validate(defaults | given)
        except ValidationError as invalid:
            bad = {error["loc"][0] for error in invalid.errors()}
            return LedgerEntry.model_validate(defaults | {k: v for k, v in given.items() if k not in bad})
