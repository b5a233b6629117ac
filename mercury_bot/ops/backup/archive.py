"""Reads and writes the backup ZIP file, and limits which paths it may hold. See docs/backup.md."""

import json
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import BaseModel, Field

from mercury_bot import __version__
from mercury_bot.memory import instruction_files
from mercury_bot.settings import config
from mercury_bot.store.encryption import KEY_FILE
from mercury_bot.store.vault import CURATED, CURATED_VERSIONS, Area
from mercury_bot.util import clock
from mercury_bot.util.text import sanitize

FORMAT, VERSION = "mercury-backup", 1
MANIFEST = "manifest.json"
VAULT, HOME = "vault/", "home/"
SETTINGS_FILES = (config.FILE_NAME, ".env")
HOME_FILES = (*SETTINGS_FILES, KEY_FILE, *instruction_files.NAMES)
SKILLS = "skills"
_PAGE = re.compile(rf"({CURATED}|{CURATED_VERSIONS}|spaces/[^/]+/(?:{'|'.join(Area)}))/(.+)", re.DOTALL)
# zipfile and json raise these errors for corrupted data.
DAMAGE_ERRORS = (BadZipFile, zlib.error, EOFError, ValueError, KeyError, TypeError, RuntimeError)

Int64 = Annotated[int, Field(ge=-(2**63), lt=2**63)]


class BackupError(Exception):
    """Its message tells the operator what is wrong and what to do."""


class Rows(BaseModel):
    columns: list[str]
    count: int


class Manifest(BaseModel):
    format: str
    version: int
    mercury: str
    made_at: Annotated[int, Field(ge=0, le=clock.LATEST)]
    revision: Annotated[str, Field(pattern=r"^[0-9]{1,9}$")]
    tables: dict[str, Rows]
    last_ids: dict[str, Int64]
    files: dict[str, Int64]
    """Maps each file's name to its modification time in nanoseconds."""

    @property
    def summary(self) -> str:
        rows = {name: self.tables[name].count for name in ("people", "messages") if name in self.tables}
        counts = rows | {"pages": sum(name.startswith(VAULT) for name in self.files)}
        return ", ".join(f"{name}: {count}" for name, count in counts.items())


class Writer:
    def __init__(self, members: ZipFile, scratch: Path) -> None:
        self.scratch = scratch
        """This temporary folder is private, and is deleted afterwards."""
        self.left_out: list[str] = []
        self._members = members
        self._tables: dict[str, Rows] = {}
        self._files: dict[str, int] = {}
        self._instant: dict[str, Any] = {}

    def describe(self, made_at: int, revision: str, last_ids: dict[str, int]) -> None:
        self._instant = {"made_at": made_at, "revision": revision, "last_ids": last_ids}

    def add_table(self, name: str, columns: list[str], rows: Iterable[list[Any]]) -> None:
        count = 0
        with self._members.open(f"tables/{name}.jsonl", "w", force_zip64=True) as member:
            for row in rows:
                member.write(json.dumps(row, ensure_ascii=False).encode() + b"\n")
                count += 1
        self._tables[name] = Rows(columns=columns, count=count)

    def add_file(self, name: str, content: IO[bytes], modified_ns: int) -> None:
        with self._members.open(name, "w", force_zip64=True) as member:
            shutil.copyfileobj(content, member)
        self._files[name] = modified_ns

    def finish(self) -> Manifest:
        made_by: dict[str, Any] = {"format": FORMAT, "version": VERSION, "mercury": __version__}
        manifest = Manifest(**made_by, **self._instant, tables=self._tables, files=self._files)
        with self._members.open(MANIFEST, "w") as member:
            member.write(manifest.model_dump_json(indent=1).encode())
        return manifest


@contextmanager
def writing(stream: IO[bytes], scratch: Path) -> Iterator[Writer]:
    with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=3) as members:
        yield Writer(members, scratch)


class Reader:
    def __init__(self, file: Path, members: ZipFile) -> None:
        self.file = file
        self._members = members
        described = json.loads(members.read(MANIFEST)) if MANIFEST in members.namelist() else None
        if not isinstance(described, dict) or described.get("format") != FORMAT:
            raise BackupError(f"{file} is not a Mercury backup.")
        if described["version"] > VERSION:
            raise too_new(file)
        self.manifest = Manifest.model_validate(described)

    def check_names(self) -> None:
        for name in self.manifest.files:
            is_a_page = name.startswith(VAULT) and split_vault_path(name.removeprefix(VAULT))
            if not (is_a_page or (name.startswith(HOME) and is_home_file(name.removeprefix(HOME)))):
                raise damaged(self.file, f"{name!r} is not a place that a backup may write to")

    def check_files(self) -> None:
        """Checks the members against the manifest, and reads each file to its end to verify its checksum."""
        manifest = self.manifest
        listed = [MANIFEST, *manifest.files, *(f"tables/{name}.jsonl" for name in manifest.tables)]
        if sorted(listed) != sorted(self._members.namelist()):
            raise damaged(self.file, "it does not hold what its manifest lists")
        for name in manifest.files:
            with self.open(name) as member:
                while member.read(2**20):
                    pass

    def rows(self, table: str) -> Iterator[list[Any]]:
        with self.open(f"tables/{table}.jsonl") as member:
            yield from map(json.loads, member)

    def files_under(self, top: str) -> dict[str, int]:
        files = self.manifest.files
        return {name.removeprefix(top): files[name] for name in files if name.startswith(top)}

    def open(self, name: str) -> IO[bytes]:
        return self._members.open(name)


@contextmanager
def reading(file: Path) -> Iterator[Reader]:
    with file.open("rb") as stream:
        try:
            reader = Reader(file, ZipFile(stream))
        except (*DAMAGE_ERRORS, OSError):
            raise BackupError(f"{file} is cut short, damaged, or not a Mercury backup.") from None
        yield reader


def occupied(place: str) -> BackupError:
    return BackupError(f"There is data in {place} already. With --replace, it is backed up and replaced.")


def damaged(file: Path, how: str) -> BackupError:
    return BackupError(f"{file} is damaged: {how}.")


def too_new(file: Path) -> BackupError:
    return BackupError(f"{file} was made by a newer Mercury. Upgrade to restore it.")


def _is_safe_path(name: str) -> bool:
    """Whether no part of the path is empty or hidden. That rules out `..` and a leading slash."""
    return all(part and part[0] != "." for part in name.split("/")) and sanitize(name) == name


def split_vault_path(name: str) -> tuple[str, str] | None:
    """Splits a name into a vault folder and the path inside it. Returns None for any other name."""
    found = _PAGE.fullmatch(name)
    return (found[1], found[2]) if found and _is_safe_path(name) else None


def is_home_file(name: str) -> bool:
    return name in HOME_FILES or (name.startswith(f"{SKILLS}/") and _is_safe_path(name))
