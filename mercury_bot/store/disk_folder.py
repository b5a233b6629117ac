"""A vault folder whose pages are plain files on disk."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mercury_bot.store.atomic_files import DRAFT_PREFIX
from mercury_bot.store.vault_folder import (
    MAX_PAGE_BYTES,
    Folder,
    NoSuchPage,
    PageTooLarge,
    Version,
    is_page_name,
    is_page_path,
)


class DiskFolder(Folder):
    """Reads pages from a directory. Symbolic links below the root are never followed."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.name = str(root)

    def files(self) -> Iterator[str]:
        for parent, _, names in os.walk(self.root):
            yield from ((Path(parent) / name).relative_to(self.root).as_posix() for name in names)

    def versions(self, below: str = "") -> dict[str, Version]:
        found: dict[str, Version] = {}
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(f"{self.name}/{below}") as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and entry.name[0] != ".":
                    found |= self.versions(f"{below}{entry.name}/")
                elif entry.is_file(follow_symlinks=False) and is_page_name(entry.name):
                    with suppress(FileNotFoundError):
                        found[below + entry.name] = _version(entry.stat())
        return found

    def version(self, path: str) -> Version | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return _version((self.root / path).stat())
        return None

    def has(self, path: str) -> bool:
        # This runs on every turn, mostly for missing pages, so it avoids the slower pathlib.
        return os.path.isfile(f"{self.name}/{path}") and self._is_inside(path)  # noqa: PTH113

    def content(self, path: str) -> bytes:
        return (self.root / path).read_bytes()

    def is_taken(self, path: str, as_folder: bool = False) -> bool:
        entry = self.root / path
        return os.path.lexists(entry) and not (as_folder and entry.is_dir() and not entry.is_symlink())

    def sweep(self) -> None:
        for draft in self.root.rglob(f"{DRAFT_PREFIX}*"):
            draft.unlink()

    def _page(self, path: str) -> bytes:
        if not (self.has(path) and (version := self.version(path))):
            raise NoSuchPage
        if version.size > MAX_PAGE_BYTES:
            raise PageTooLarge
        return self.content(path)

    def _can_hold(self, path: str) -> bool:
        file = self.root / path
        return (
            self._is_inside(path)
            and (file.is_file() or not file.exists())
            and not any(map(Path.is_file, file.parents))
        )

    def _is_inside(self, path: str) -> bool:
        if not is_page_path(path):
            return False
        return not any((self.root / part).is_symlink() for part in (Path(path), *Path(path).parents[:-1]))


def _version(stat: os.stat_result) -> Version:
    return Version(stat.st_mtime_ns, stat.st_size, stat.st_ino)
