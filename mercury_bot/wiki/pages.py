"""`Wiki`: lists, reads, searches and writes the pages that one audience may see."""

import asyncio
import logging
import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from sqlalchemy import Connection, delete, insert, select

from mercury_bot.i18n import N_, UserError
from mercury_bot.people import Audience
from mercury_bot.people.caller import ADMIN, IN_A_DIRECT_MESSAGE
from mercury_bot.search.tokenizer import keywords
from mercury_bot.store import Area, Vault, locks
from mercury_bot.store.tables import curated_pages
from mercury_bot.store.vault_folder import Folder, NoSuchPage
from mercury_bot.util import long_work, versions
from mercury_bot.util.versions import Expected
from mercury_bot.wiki.search import Found, pages_with, search

log = logging.getLogger(__name__)

T = TypeVar("T")

CURATED, PERSONAL, NOTES = "curated", "personal", "personal/notes/"
SEVERAL_WORDS = re.compile(r"[\w'-]+(?: [\w'-]+){1,11}")


class Wiki:
    def __init__(self, vault: Vault, audience: Audience) -> None:
        self.touched: set[str] = set()
        """The pages that were read or written through this object."""
        self._audience = audience
        self._caller = audience.caller
        self._database = audience.database
        self._vault = vault

    @property
    def _folders(self) -> dict[str, Folder]:
        """The top-level folders that this audience may read, by name."""
        folders = {CURATED: self._vault.curated} if self._audience.may_read_team else {}
        if self._audience.is_private:
            folders[PERSONAL] = self._vault.folder(self._audience.space, Area.WIKI)
        return folders

    async def paths(self) -> list[str]:
        return await self._read_on_thread(self._paths)

    async def read(self, path: str) -> str:
        text = await self._read_on_thread(lambda: self._read(path))
        self.touched.add(path)
        return text

    def has(self, path: str) -> bool:
        """Returns whether the page exists for this audience. It blocks, so call it on a thread."""
        top, _, rest = path.partition("/")
        return top in self._folders and self._folders[top].has(rest)

    def recently_changed(self, count: int) -> list[str]:
        """Returns the paths of the most recently changed pages. It blocks, so call it on a thread."""
        versions = [
            (version.modified_ns, f"{top}/{path}")
            for top, folder in self._folders.items()
            for path, version in folder.versions().items()
        ]
        return [path for _, path in sorted(versions, reverse=True)[:count]]

    async def grep(self, pattern: str) -> Found:
        return await self._search_on_thread(lambda: search(pattern, self._readable_pages()))

    async def find(self, words: str) -> Found:
        return await self._search_on_thread(lambda: pages_with(words, self._readable_pages()))

    async def grep_any_word(self, phrase: str) -> Found | None:
        """Finds lines with any of the phrase's keywords, best first. Returns None unless it is
        plain words."""
        every_word = phrase.lower().split() if SEVERAL_WORDS.fullmatch(phrase) else []
        if not (words := [word for word in dict.fromkeys(every_word) if keywords(word)]):
            return None
        found = await self.grep("|".join(words))
        found.matches.sort(key=lambda match: -sum(word in match.text.lower() for word in words))
        return found

    async def check_note(self, path: str) -> None:
        """Raises the error that `write_note` would raise for this path, without writing."""
        await asyncio.to_thread(self._personal_folder().check_writable, _within_personal(path))

    async def write_note(self, path: str, content: str, expected: Expected = None) -> None:
        """Raises `Stale` if the note is not in one of the `expected` versions."""
        own, name = self._personal_folder(), _within_personal(path)

        def work(connection: Connection) -> None:
            _require_version(own, name, expected)
            self._vault.revise(connection, own, name, content, self._earlier_versions)

        await self._change(work)
        self.touched.add(path)

    async def rename_note(self, path: str, new_path: str) -> None:
        own, old, new = self._personal_folder(), _within_personal(path), _within_personal(new_path)

        def work(connection: Connection) -> None:
            if not own.has(old):
                raise NoSuchPage
            own.check_writable(new)
            if own.is_taken(new):
                raise UserError(N_("You have a note with that title."))
            self._vault.stage_moves(connection, own, own, {old: new})
            kept = self._earlier_versions
            moves = {each: new + each.removeprefix(old) for each in _versions_of(kept, old)}
            self._vault.stage_moves(connection, kept, kept, moves)

        await self._change(work)

    async def delete_note(self, path: str, expected: Expected = None) -> None:
        """Deletes a note with its earlier versions."""
        own, name = self._personal_folder(), _within_personal(path)

        def work(connection: Connection) -> None:
            if not own.has(name):
                raise NoSuchPage
            _require_version(own, name, expected)
            kept = self._earlier_versions
            self._vault.stage_edits(connection, own, {name: None})
            self._vault.stage_edits(connection, kept, dict.fromkeys(_versions_of(kept, name)))

        await self._change(work)

    @property
    def _earlier_versions(self) -> Folder:
        return self._vault.folder(self._audience.space, Area.VERSIONS)

    async def check_curated(self, name: str) -> bool:
        """Raises the error that `write_curated` would raise. Returns True if a page would be replaced."""
        return await self._database.read(self._check_curated, name)

    async def write_curated(self, name: str, content: str, may_replace: bool) -> None:
        def work(connection: Connection) -> None:
            self._check_curated(connection, name)
            publish(connection, self._vault, self._caller.person.id, name, content, may_replace)

        await self._change(work, locks.CURATED_WIKI)
        self.touched.add(f"{CURATED}/{name}")

    async def _read_on_thread(self, work: Callable[[], T]) -> T:
        """Runs `work` on a thread, then verifies the identity, since reading pages uses no transaction."""
        found = await asyncio.to_thread(work)
        await self._caller.verify()
        return found

    async def _search_on_thread(self, work: Callable[[], Found]) -> Found:
        """Like `_read_on_thread`, but one person's searches take one thread between them."""
        found = await long_work.on_thread(f"wiki/{self._caller.person.id}", work)
        await self._caller.verify()
        return found

    async def _change(self, work: Callable[[Connection], None], *more_locks: str) -> None:
        await self._vault.change(self._database.locking(*more_locks), self._audience.space, work)

    def _check_curated(self, connection: Connection, name: str) -> bool:
        if not self._audience.may_read_team:
            raise UserError(N_("Only members of the team can share a note with it."))
        self._vault.curated.check_writable(name)
        if not self._vault.curated.has(name):
            return False
        author = connection.scalar(select(curated_pages.c.author).where(curated_pages.c.path == name))
        if author != self._caller.person.id and ADMIN not in self._caller.roles:
            raise UserError(N_("That page exists, and only its author or an admin may replace it."))
        return True

    def _personal_folder(self) -> Folder:
        if PERSONAL not in self._folders:
            raise UserError(IN_A_DIRECT_MESSAGE)
        return self._folders[PERSONAL]

    def _paths(self) -> list[str]:
        return sorted(f"{top}/{path}" for top, folder in self._folders.items() for path in folder.pages())

    def _read(self, path: str) -> str:
        top, _, rest = path.partition("/")
        if top == PERSONAL:
            self._personal_folder()
        if top not in self._folders:
            raise NoSuchPage
        try:
            return self._folders[top].read(rest)
        except OSError as error:
            log.warning("A wiki page cannot be read: %s", error)
            raise NoSuchPage from None

    def _readable_pages(self) -> Iterator[tuple[str, str | None]]:
        for path in self._paths():
            try:
                yield path, self._read(path)
            except UserError:
                yield path, None


def publish(
    connection: Connection, vault: Vault, author: str, name: str, content: str, may_replace: bool
) -> None:
    """Writes a page of the curated wiki. The caller has checked that the author may."""
    if not vault.curated.has(name):
        connection.execute(delete(curated_pages).where(curated_pages.c.path == name))
        connection.execute(insert(curated_pages), {"path": name, "author": author})
    elif not may_replace:
        raise UserError(N_("A page with that name has appeared since you were asked. Ask again."))
    vault.revise(connection, vault.curated, name, content, vault.curated_versions)


def _within_personal(path: str) -> str:
    if not path.startswith(NOTES):
        raise UserError(N_("Notes are written under personal/notes/ only."))
    return path.removeprefix(f"{PERSONAL}/")


def _require_version(folder: Folder, name: str, expected: Expected) -> None:
    if expected is not None:
        versions.require(expected, folder.read(name) if folder.has(name) else None)


def _versions_of(earlier_versions: Folder, name: str) -> list[str]:
    pattern = re.compile(rf"{re.escape(name)}(?:-[0-9]+)?\.[0-9]+")
    return list(filter(pattern.fullmatch, earlier_versions.files()))
