"""An in-memory view of a folder of fact pages. A refresh reads only the pages that have changed."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from mercury_bot.i18n import UserError
from mercury_bot.memory.pages import layout, markdown
from mercury_bot.memory.pages.fact import Fact
from mercury_bot.memory.pages.markdown import Block
from mercury_bot.store.vault_folder import Folder, NoSuchPage, Version

log = logging.getLogger(__name__)

Watcher = Callable[[str, Fact | None], None]
"""A watcher is called with a changed fact's key, and with the fact, or None if it is no longer live."""


class Library:
    def __init__(self, folder: Folder, is_the_teams: bool = False) -> None:
        self.is_the_teams = is_the_teams
        self.folder = folder
        self.pages: dict[str, list[Block]] = {}
        self.facts: dict[str, Fact] = {}
        self.unreadable: dict[str, UserError] = {}
        """Maps the path of each unreadable page to its error. Such pages are never written to."""
        self.live_counts: dict[str, int] = {}
        self.last_number = 0
        self.version = 0
        """Grows whenever a page has changed."""
        self.overwritten: dict[str, list[str]] = {}
        """The earlier texts of the facts that this process has seen rewritten by hand, by key."""
        self._versions: dict[str, Version] = {}
        self._keys_by_id: dict[str, str] = {}
        self._predecessors: defaultdict[str, set[str]] = defaultdict(set)
        self._pages_with_copies: set[str] = set()
        self._watchers: list[Watcher] = []

    def refresh(self) -> "Library":
        versions = self.folder.versions()
        if versions == self._versions:
            return self
        changed = {path for path, _ in versions.items() ^ self._versions.items()} | self._pages_with_copies
        # Read first, so that a store that fails leaves the library as it was.
        texts = {path: self._text_of(path) for path in sorted(changed & versions.keys())}
        before = {fact.key: fact for path in changed for fact in self._drop(path)}
        after = {
            fact.key: fact for path, text in texts.items() for fact in self._load(path, text, versions[path])
        }
        self._versions, self.version = versions, self.version + 1
        for key in [*(before.keys() - after.keys()), *after]:
            old, fact = before.get(key), after.get(key)
            if not fact:
                self.overwritten.pop(key, None)
            elif old and old.text != fact.text:
                self.overwritten.setdefault(key, []).append(old.text)
            if _watched_fields(old) != _watched_fields(fact):
                for notify in self._watchers:
                    notify(key, fact if fact and fact.is_live else None)
        return self

    def has_changed(self, path: str) -> bool:
        """Whether the page has changed in the store since it was read."""
        return self.folder.version(path) != self._versions.get(path)

    def watch(self, watcher: Watcher) -> None:
        """Registers a watcher, and calls it at once for every live fact."""
        self._watchers.append(watcher)
        for fact in self.live():
            watcher(fact.key, fact)

    def find(self, fact_id: str) -> Fact | None:
        """Finds a fact by its id as a person may type it: `seq:12`, `[SEQ:12]`, `#12` or `12`."""
        typed = fact_id.strip().strip("[]`#").lower()
        return self.facts.get(self._keys_by_id.get(f"seq:{typed}" if typed.isdecimal() else typed, ""))

    def live(self) -> Iterator[Fact]:
        return (fact for fact in self.facts.values() if fact.is_live)

    def all_within(self, chars: int) -> list[Fact] | None:
        """Returns the live facts that are not pinned, oldest first, or None if they hold over `chars`."""
        facts = []
        for fact in self.live():
            if not fact.is_pinned:
                if (chars := chars - len(fact.text)) < 0:
                    return None
                facts.append(fact)
        return sorted(facts, key=lambda fact: (fact.at, fact.number or 0))

    def in_category(self, category: str) -> list[Fact]:
        """Returns all facts in one category of pages, including those that are no longer live."""
        paths = (path for path in self.pages if layout.category_of(path) == category)
        return [fact for path in sorted(paths) for fact in markdown.facts_in(self.pages[path])]

    def pins(self) -> list[Fact]:
        return [fact for fact in self.in_category(layout.PINNED) if fact.is_live]

    def counts(self, category: str) -> dict[str, int]:
        """Returns the number of live facts under each topic in one category of pages."""
        return count_topics(
            {path: n for path, n in self.live_counts.items() if layout.category_of(path) == category}
        )

    def predecessors(self, fact: Fact) -> list[Fact]:
        earlier = (self.facts[key] for key in self._predecessors.get(fact.key, ()))
        return sorted(earlier, key=lambda each: (each.at, each.key))

    def current(self, key: str) -> Fact | None:
        """Returns the fact, or the latest fact that replaced it, or None if that is not live."""
        seen = set()
        while (fact := self.facts.get(key)) and fact.end and key not in seen:
            seen.add(key)
            key = fact.successor or ""
        return fact if fact and fact.is_live else None

    def _drop(self, path: str) -> list[Fact]:
        self.unreadable.pop(path, None)
        self.live_counts.pop(path, None)
        self._pages_with_copies.discard(path)
        facts = markdown.facts_in(self.pages.pop(path, ()))
        for fact in facts:
            del self.facts[fact.key]
            for each in fact.ids:
                del self._keys_by_id[each]
            if fact.successor:
                self._predecessors[fact.successor].discard(fact.key)
        return facts

    def _text_of(self, path: str) -> str | UserError:
        try:
            return self.folder.read(path)
        except (UserError, OSError) as error:
            log.warning("%s/%s cannot be read: %s", self.folder.name, path, str(error))
            return error if isinstance(error, UserError) else NoSuchPage()

    def _load(self, path: str, text: str | UserError, version: Version) -> list[Fact]:
        if isinstance(text, UserError):
            self.unreadable[path] = text
            return []
        blocks = markdown.parse(text, path, version.modified_ns // 1_000_000)
        if path == layout.INDEX:
            blocks = [each for each in blocks if isinstance(each, Fact) and not each.text.startswith("|")]
        copies: Counter[str] = Counter()
        self.pages[path] = [self._add(each, copies) if isinstance(each, Fact) else each for each in blocks]
        facts = markdown.facts_in(self.pages[path])
        self.live_counts[path] = sum(fact.is_live for fact in facts)
        return facts

    def _add(self, fact: Fact, copies: Counter[str]) -> Fact:
        """Indexes a fact. A bullet that was typed or copied by hand becomes a draft with its own id."""
        if self.is_the_teams:
            fact = replace(fact, is_the_teams=True)
        if fact.key in self.facts or any(each in self._keys_by_id for each in fact.ids):
            self._pages_with_copies.add(fact.page)
            fact = replace(fact, number=None, draft=None)
        while fact.key in self.facts:
            copies[fact.text] += 1
            fact = replace(fact, key=markdown.key_from(fact.page, fact.text, str(copies[fact.text])))
        if not fact.ids:
            fact = replace(fact, draft=self.free_draft(int(fact.key, 16) % 10**12))
        self.facts[fact.key] = fact
        self._keys_by_id |= dict.fromkeys(fact.ids, fact.key)
        self.last_number = max(self.last_number, fact.number or 0)
        if fact.successor:
            self._predecessors[fact.successor].add(fact.key)
        return fact

    def free_draft(self, wanted: int) -> int:
        while f"pending:{wanted}" in self._keys_by_id:
            wanted += 1
        return wanted


def count_topics(counts_by_path: dict[str, int]) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for path, count in counts_by_path.items():
        totals[layout.topic_of(path)] += count
    return {topic: count for topic, count in sorted(totals.items()) if count}


def _watched_fields(fact: Fact | None) -> tuple[object, ...]:
    return (fact.text, fact.at, fact.speaker) if fact and fact.is_live else ()
