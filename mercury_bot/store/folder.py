"""A folder of Markdown pages that no path can leave. Its methods block."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mercury_bot.i18n import N_, Problem
from mercury_bot.store.files import DRAFT_PREFIX, write_atomically

MAX_PAGE_BYTES = 2**20
LONGEST_PATH_BYTES = 600
# Leaves room for a version's suffix within the 255 bytes that file systems allow.
LONGEST_NAME_BYTES = 200


class NoSuchPage(Problem):
    """Absent, foreign, folder and escaping paths all look the same."""

    def __init__(self) -> None:
        super().__init__(N_("There is no such page."))


class Version(NamedTuple):
    """It differs whenever the page has been written."""

    modified_ns: int
    size: int
    inode: int


def is_page_path(path: str) -> bool:
    if not path.isprintable() or "\\" in path or len(path.encode()) > LONGEST_PATH_BYTES:
        return False
    names = path.split("/")
    plain = all(name and name[0] != "." and len(name.encode()) <= LONGEST_NAME_BYTES for name in names)
    return plain and path.lower().endswith(".md")


def _version(stat: os.stat_result) -> Version:
    return Version(stat.st_mtime_ns, stat.st_size, stat.st_ino)


def _is_page_name(name: str) -> bool:
    return name[0] != "." and name[-3:].lower() == ".md"


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def files(self) -> Iterator[str]:
        """Everything in it, pages or not. Links to folders are not followed."""
        for parent, _, names in os.walk(self.root):
            yield from ((Path(parent) / name).relative_to(self.root).as_posix() for name in names)

    def pages(self) -> list[str]:
        return [path for path in self.files() if self.has(path)]

    def versions(self, below: str = "") -> dict[str, Version]:
        """Of every page. Cheap enough to ask on each turn."""
        found: dict[str, Version] = {}
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(f"{self.root}/{below}") as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and entry.name[0] != ".":
                    found |= self.versions(f"{below}{entry.name}/")
                elif entry.is_file(follow_symlinks=False) and _is_page_name(entry.name):
                    with suppress(FileNotFoundError):
                        found[below + entry.name] = _version(entry.stat())
        return found

    def version(self, path: str) -> Version | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return _version((self.root / path).stat())
        return None

    def sweep(self) -> None:
        """Removes the drafts that a crash left. Only for use inside `Vault.change`."""
        for draft in self.root.rglob(f"{DRAFT_PREFIX}*"):
            draft.unlink()

    def has(self, path: str) -> bool:
        return self._is_inside(path) and (self.root / path).is_file()

    def read(self, path: str) -> str:
        if not self.has(path):
            raise NoSuchPage
        if (self.root / path).stat().st_size > MAX_PAGE_BYTES:
            raise _too_large()
        try:
            return (self.root / path).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise Problem(N_("That page is not UTF-8 text. Save it again with that encoding.")) from None

    def check_writable(self, path: str) -> None:
        file = self.root / path
        if (
            not self._is_inside(path)
            or (file.exists() and not file.is_file())
            or any(map(Path.is_file, file.parents))
        ):
            raise Problem(N_("That is not a usable path. It must end in .md and stay inside its folder."))

    def write(self, path: str, text: str, versions: "Folder") -> None:
        """The version that it replaces is kept in `versions`, under its path and a number."""
        self.check_writable(path)
        file, content = self.root / path, text.encode()
        if len(content) > MAX_PAGE_BYTES:
            raise _too_large()
        if file.exists() and (before := file.read_bytes()) != content:
            write_atomically(
                versions.root / versions.free_path(f"{path}.{file.stat().st_mtime_ns}", set()), before
            )
        write_atomically(file, content)

    def free_path(self, wanted: str, promised: set[str]) -> str:
        """`wanted`, with a number added to whichever of its names is in the way."""
        chosen: list[str] = []
        for depth, name in enumerate(names := wanted.split("/"), 1):
            candidate, number = name, 1
            while self._is_taken("/".join((*chosen, candidate)), promised, as_folder=depth < len(names)):
                number += 1
                candidate = f"{Path(name).stem}-{number}{Path(name).suffix}"
            chosen.append(candidate)
        return "/".join(chosen)

    def _is_taken(self, path: str, promised: set[str], as_folder: bool) -> bool:
        entry = self.root / path
        shared_folder = as_folder and entry.is_dir() and not entry.is_symlink()
        return path.casefold() in promised or (os.path.lexists(entry) and not shared_folder)

    def _is_inside(self, path: str) -> bool:
        """False too for a path through any symbolic link below the root."""
        if not is_page_path(path):
            return False
        return not any((self.root / part).is_symlink() for part in (Path(path), *Path(path).parents[:-1]))


def _too_large() -> Problem:
    return Problem(N_("That page is too large. The limit is {limit} bytes."), limit=MAX_PAGE_BYTES)
