"""The interface of a vault folder: Markdown pages, with paths that cannot escape it. Its methods block."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from mercury_bot.i18n import N_, UserError

MAX_PAGE_BYTES = 2**20
LONGEST_PATH_BYTES = 600
# This leaves room for a version suffix within the 255 bytes that file systems allow.
LONGEST_NAME_BYTES = 200
NOT_UTF8 = N_("That page is not UTF-8 text. Save it again with that encoding.")


class NotUtf8(UserError):
    pass


class NoSuchPage(UserError):
    """Raised alike for a missing page, someone else's page, a folder, and a path that escapes the folder."""

    def __init__(self) -> None:
        super().__init__(N_("There is no such page."))


class PageTooLarge(UserError):
    def __init__(self) -> None:
        super().__init__(N_("That page is too large. The limit is {limit} bytes."), limit=MAX_PAGE_BYTES)


class Version(NamedTuple):
    """Identifies one state of a page. It changes whenever the page is written."""

    modified_ns: int
    size: int
    stamp: int


def is_page_name(name: str) -> bool:
    return name[0] != "." and name[-3:].lower() == ".md"


def is_page_path(path: str) -> bool:
    if not path.isprintable() or "\\" in path or len(path.encode()) > LONGEST_PATH_BYTES:
        return False
    names = path.split("/")
    plain = all(name and name[0] != "." and len(name.encode()) <= LONGEST_NAME_BYTES for name in names)
    return plain and path.lower().endswith(".md")


class Folder(ABC):
    """Gives read access to a folder. Changes must go through the vault."""

    name: str
    """The folder's location, in the form that is shown to an operator."""

    @abstractmethod
    def files(self) -> Iterator[str]:
        """Yields the path of every file, including files that are not pages."""

    @abstractmethod
    def versions(self) -> dict[str, Version]:
        """Returns the version of every page. It is cheap enough to call on each turn."""

    @abstractmethod
    def version(self, path: str) -> Version | None: ...

    @abstractmethod
    def has(self, path: str) -> bool:
        """Returns whether the path is a page that may be read."""

    @abstractmethod
    def content(self, path: str) -> bytes:
        """Returns the bytes of any file, without checking its path or size."""

    @abstractmethod
    def is_taken(self, path: str, as_folder: bool = False) -> bool:
        """Returns whether something prevents creating a file at this path, or a folder if `as_folder`."""

    @abstractmethod
    def _can_hold(self, path: str) -> bool: ...

    @abstractmethod
    def _page(self, path: str) -> bytes:
        """Returns a page's bytes. Raises `NoSuchPage` or `PageTooLarge`."""

    def among(self, paths: Iterable[str]) -> list[str]:
        """Returns those of the paths that are readable pages."""
        return list(filter(self.has, paths))

    def pages(self) -> list[str]:
        return list(filter(is_page_path, self.versions()))

    def read(self, path: str) -> str:
        try:
            return self._page(path).decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError:
            raise NotUtf8(NOT_UTF8) from None

    def check_writable(self, path: str) -> None:
        if not self._can_hold(path):
            raise UserError(N_("That is not a usable path. It must end in .md and stay inside its folder."))

    def free_path(self, wanted: str, reserved: set[str]) -> str:
        """Returns an unused path: `wanted`, with a number added to each part that is already taken."""
        chosen: list[str] = []
        for depth, name in enumerate(names := wanted.split("/"), 1):
            candidate, number = name, 1
            while (path := "/".join((*chosen, candidate))).casefold() in reserved or self.is_taken(
                path, as_folder=depth < len(names)
            ):
                number += 1
                candidate = f"{PurePosixPath(name).stem}-{number}{PurePosixPath(name).suffix}"
            chosen.append(candidate)
        return "/".join(chosen)

    def sweep(self) -> None:  # noqa: B027 - only a folder on disk has leftovers
        """Removes half-written files that a crash left behind. Call it only inside `Vault.change`."""
