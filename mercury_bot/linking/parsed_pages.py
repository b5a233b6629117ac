"""Holds the parsed pages of the people in a link, so that they can be read before the write lock is taken."""

from functools import cache

from mercury_bot.memory.pages import Ledger, Library
from mercury_bot.store import Area, Space, Vault


class ParsedPages:
    """Each use reads again only the pages that have changed. Everything here blocks."""

    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self._library = cache(lambda space, area: Library(vault.folder(space, area)))
        self._ledger = cache(lambda space: Ledger(vault.folder(space, Area.LINEAGE)))

    def library(self, space: Space, area: Area) -> Library:
        return self._library(space, area).refresh()

    def ledger(self, space: Space) -> Ledger:
        return self._ledger(space).refresh()

    def read(self, *spaces: Space) -> None:
        for space in spaces:
            self.library(space, Area.LIBRARY)
            self.library(space, Area.JOURNAL)
            self.ledger(space)
