"""Caches one space's pages and the indexes over them. Everything here blocks, so use it on a thread."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property

from mercury_bot.memory.conflicts import ConflictIndex
from mercury_bot.memory.outdated import OutdatedFacts
from mercury_bot.memory.pages import Fact, Ledger, LedgerEntry, Library
from mercury_bot.memory.pages.fact import duplicate_key
from mercury_bot.search import Document, EmbeddingService, FactIndex
from mercury_bot.store import Area, Space, Vault
from mercury_bot.store.space import TEAM


class PageCache:
    """Hold `lock` while using this cache. `MemoryStore.read` does that for you."""

    def __init__(self, vault: Vault, embeddings: EmbeddingService, space: Space) -> None:
        self.lock = threading.RLock()
        self.library = Library(vault.folder(space, Area.LIBRARY), space == TEAM)
        self.journal = Library(vault.folder(space, Area.JOURNAL))
        self.lineage = Ledger(vault.folder(space, Area.LINEAGE))
        self._embeddings = embeddings
        self._space = space
        self._session_index = FactIndex(embeddings, f"{space.key}/lineage")
        self._indexed_sessions: dict[str, LedgerEntry] = {}
        self._outdated = OutdatedFacts(self.library)
        self._is_read = False

    def read_once(self) -> None:
        if not self._is_read:
            self.lineage.refresh()
            self.journal.refresh()
            self._is_read = True

    @cached_property
    def fact_index(self) -> FactIndex:
        index = FactIndex(self._embeddings, self._space.key)
        self.library.watch(
            lambda key, fact: index.put(Document(key, fact.text, fact.at)) if fact else index.remove(key)
        )
        return index

    @cached_property
    def conflict_index(self) -> ConflictIndex:
        conflict_index = ConflictIndex()

        def follow(key: str, fact: Fact | None) -> None:
            conflict_index.remove(key)
            if fact:
                conflict_index.put(key, fact.text, fact.speaker)

        self.library.watch(follow)
        return conflict_index

    @contextmanager
    def conflict_index_without(self, fact: Fact) -> Iterator[ConflictIndex]:
        """Takes a live fact out of the conflict index for a while, so that it can be compared with
        the rest."""
        self.conflict_index.remove(fact.key)
        try:
            yield self.conflict_index
        finally:
            self.conflict_index.put(fact.key, fact.text, fact.speaker)

    def contradicted(self, text: str, speaker: str | None, besides: Sequence[Fact] = ()) -> list[Fact]:
        """Returns the live facts that cannot be true together with `text`, other than those in `besides`."""
        with ExitStack() as left_out:
            for fact in besides:
                left_out.enter_context(self.conflict_index_without(fact))
            return [self.library.facts[key] for key in self.conflict_index.contradicted(text, speaker)]

    def outdated(self) -> OutdatedFacts:
        if self._outdated.version != self.library.version:
            self._outdated = OutdatedFacts(self.library)
        return self._outdated

    def sweep(self) -> None:
        for folder in (self.library.folder, self.lineage.folder, self.journal.folder):
            folder.sweep()

    def find_duplicate(self, text: str, speaker: str | None) -> Fact | None:
        """Returns the live fact that has the same words and speaker, if there is one."""
        wanted = duplicate_key(text, speaker)
        facts = (self.library.facts.get(key) for key in self._keys_by_wording.get(hash(wanted), ()))
        return next(
            (f for f in facts if f and f.is_live and duplicate_key(f.text, f.speaker) == wanted), None
        )

    @cached_property
    def _keys_by_wording(self) -> dict[int, set[str]]:
        keys: dict[int, set[str]] = {}

        def follow(key: str, fact: Fact | None) -> None:
            if fact:
                keys.setdefault(hash(duplicate_key(fact.text, fact.speaker)), set()).add(key)

        self.library.watch(follow)
        return keys

    def session_index(self) -> FactIndex:
        """Returns the index of ended sessions. It matches words only, so that a space with no facts never
        needs the embedder."""
        entries, indexed = self.lineage.refresh().entries, self._indexed_sessions
        if entries is not indexed:
            for key in indexed.keys() - entries.keys():
                self._session_index.remove(key)
            for key, entry in entries.items():
                if indexed.get(key) is not entry:
                    self._session_index.put(Document(key, _searchable(entry), entry.ended))
            self._indexed_sessions = entries
        return self._session_index


def _searchable(entry: LedgerEntry) -> str:
    """Returns the text to index for a session. Its facts' ids are left out, since filing changes them."""
    return "\n".join((entry.note, entry.summary, entry.ending, *entry.pages, *entry.model_names))
