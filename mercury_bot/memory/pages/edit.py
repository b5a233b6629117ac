"""Collects changes to a library's pages in memory, and validates them before anything is written."""

from dataclasses import replace

from mercury_bot.memory.pages import layout, markdown
from mercury_bot.memory.pages.fact import Fact
from mercury_bot.memory.pages.library import Library, count_topics
from mercury_bot.memory.pages.markdown import Block
from mercury_bot.store import LastingStoreError, StoreError
from mercury_bot.store.vault import Edits
from mercury_bot.store.vault_folder import MAX_PAGE_BYTES


class Outdated(StoreError):
    """Someone saved a page while this edit was being prepared."""


class Edit:
    def __init__(self, library: Library, last_number: int = 0) -> None:
        self.library = library
        self.last_number = max(last_number, library.last_number)
        self._adopted: set[int | None] = set()
        self._pages: dict[str, list[Block]] = {}
        self._facts: dict[str, Fact | None] = {}
        self._open_parts: dict[str, int] = {}
        self._wants_an_index = False

    def get(self, key: str) -> Fact | None:
        return self._facts[key] if key in self._facts else self.library.facts.get(key)

    def put(self, fact: Fact) -> Fact:
        """Adds the fact to its page, or replaces the fact that has the same key."""
        old, blocks = self.get(fact.key), self._page(fact.page)
        if old and old.page == fact.page:
            blocks[blocks.index(old)] = fact
        else:
            self.erase(fact.key)
            blocks.append(fact)
        self._facts[fact.key] = fact
        return fact

    def place(self, fact: Fact, base_name: str) -> Fact:
        """Puts the fact on the first part of the named page that has room for it."""
        number = self._open_parts.get(base_name, 1)
        while not self._has_room(layout.part(base_name, number), fact):
            number += 1
        self._open_parts[base_name] = number
        return self.put(replace(fact, page=layout.part(base_name, number)))

    def draft(self, fact: Fact) -> Fact:
        return self.place(self.numbered(fact), layout.PENDING)

    def file(self, fact: Fact, base_name: str) -> Fact:
        self._wants_an_index = True
        return self.place(replace(self.numbered(fact), topic=None), base_name)

    def adopt(self, fact: Fact) -> Fact:
        """Adds another library's fact to the page of the same name. It keeps its ids if they are free."""
        if fact.number is not None and (fact.number in self._adopted or self.library.find(fact.id)):
            fact = self.numbered(replace(fact, number=None))
        if fact.draft is not None:
            fact = replace(fact, draft=self.library.free_draft(fact.draft))
        self._adopted.add(fact.number)
        self.last_number = max(self.last_number, fact.number or 0)
        return self.place(
            fact, layout.PENDING if fact.page == layout.INDEX else layout.base_name_of(fact.page)
        )

    def numbered(self, fact: Fact) -> Fact:
        if fact.number is not None:
            return fact
        self.last_number += 1
        return replace(fact, number=self.last_number)

    def erase(self, key: str) -> None:
        """Removes a fact from its page. No other method takes a fact out of the library."""
        if old := self.get(key):
            self._page(old.page).remove(old)
            self._facts[key] = None

    def move_text_of_emptied_pages(self, other: "Edit") -> None:
        """Moves hand-written lines to `other` from each page whose facts have all moved there."""
        for path, blocks in self._pages.items():
            if not markdown.facts_in(blocks) and (lines := _hand_written_lines(path, blocks)):
                if path in other.library.unreadable:
                    continue
                arrived = other._page(path)
                if path in other.library.pages:
                    present = set(arrived)
                    arrived += ("", *(line for line in lines if line not in present))
                else:
                    arrived[:1] = lines
                blocks.clear()

    def update_index(self) -> None:
        self._wants_an_index = True

    def validated_writes(self) -> Edits:
        """Returns the pages to write. Raises `StoreError` unless each fact would be read back unchanged."""
        texts = {
            path: markdown.render(blocks)
            for path, blocks in self._pages.items()
            if markdown.facts_in(blocks) or _hand_written_lines(path, blocks)
        }
        before = {
            fact.key: fact
            for path in self._pages
            for fact in markdown.facts_in(self.library.pages.get(path, ()))
        }
        expected = {key: fact.text for key, fact in (before | self._facts).items() if fact}
        read_back = {
            fact.key: fact.text
            for path, text in texts.items()
            for fact in markdown.facts_in(markdown.parse(text, path, 0))
        }
        if read_back != expected or any(len(text.encode()) > MAX_PAGE_BYTES for text in texts.values()):
            raise LastingStoreError("a change to the library would have lost a fact, so it was not made")
        # Pages that gain facts are written first, so that a reader always finds a moving fact somewhere.
        edits = {path: texts.get(path) for path in sorted(self._pages, key=self._growth, reverse=True)}
        has_an_index = layout.INDEX in self.library.pages
        if layout.INDEX in edits or self._wants_an_index or (has_an_index and self._counts_differ()):
            edits |= self._index()
        if any(map(self.library.has_changed, edits)):
            raise Outdated("a page was being edited")
        return edits

    def _growth(self, path: str) -> int:
        return _live_count(self._pages[path]) - self.library.live_counts.get(path, 0)

    def _counts_differ(self) -> bool:
        return any(self._growth(path) for path in self._pages if layout.category_of(path) == layout.TOPICS)

    def _index(self) -> dict[str, str | None]:
        if layout.INDEX in self.library.unreadable:
            return {}
        counts = self.library.live_counts | {
            path: _live_count(blocks) for path, blocks in self._pages.items()
        }
        topics = count_topics(
            {path: n for path, n in counts.items() if layout.category_of(path) == layout.TOPICS}
        )
        typed_in = self._pages.get(layout.INDEX, self.library.pages.get(layout.INDEX, []))
        rows = [f"| {topic} | {count} |" for topic, count in topics.items()]
        table = ["# Index", "", "| Topic | Facts |", "|---|---|", *rows, ""]
        return {
            layout.INDEX: markdown.render([*table, *markdown.facts_in(typed_in)])
            if rows or typed_in
            else None
        }

    def _has_room(self, path: str, fact: Fact) -> bool:
        if path in self.library.unreadable:
            return False
        blocks = self._pages.get(path, self.library.pages.get(path, []))
        if len(blocks) > 2 * layout.MOST_FACTS_ON_A_PAGE:
            return False
        others = [each for each in markdown.facts_in(blocks) if each.key != fact.key]
        return not others or not is_too_long([*others, fact])

    def _page(self, path: str) -> list[Block]:
        if path not in self._pages:
            self._pages[path] = list(self.library.pages.get(path) or (_title(path), ""))
        return self._pages[path]


def is_too_long(facts: list[Fact]) -> bool:
    if len(facts) > layout.MOST_FACTS_ON_A_PAGE:
        return True
    return sum(len(fact.text) for fact in facts) > layout.MOST_CHARS_ON_A_PAGE


def _title(path: str) -> str:
    return f"# {layout.topic_of(path).replace('-', ' ').capitalize()}"


def _hand_written_lines(path: str, blocks: list[Block]) -> list[str]:
    """Returns the headings, front matter and comments that a person wrote on the page."""
    return [line for line in blocks if isinstance(line, str) and line.strip() not in ("", _title(path))]


def _live_count(blocks: list[Block]) -> int:
    return sum(fact.is_live for fact in markdown.facts_in(blocks))
