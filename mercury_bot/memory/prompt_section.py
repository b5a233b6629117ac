"""Writes the part of the prompt that comes from memory. What all sessions share comes first."""

import json
from collections.abc import Iterator, Sequence

from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.footnotes import HANDOFF_GRADE, Footnotes
from mercury_bot.memory.instruction_files import instruction_files
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Fact, LedgerEntry, layout
from mercury_bot.memory.records import title_of
from mercury_bot.memory.sessions.selection import Selection

WORDS_ONLY = "Search by meaning is not available, so Recall matches words only."
OPEN_IT = "(Open it with Recall before you decide on this.)"
ALL_FACTS = "These are all the saved facts."
FACTS = "From your memory:"


class PromptSection:
    def __init__(self, memory: MemoryAccess, selection: Selection, cache: PageCache) -> None:
        self._memory, self._selection, self._cache = memory, selection, cache
        self._library = cache.library
        self._footnotes = Footnotes(memory.caller.english, memory.caller.prompt_time_zone)
        self._instructions = [each for each in instruction_files(memory) if each.text]
        self._pins = self._library.pins() if memory.settings.enabled else []

    def full(self) -> str:
        session = ("", *self._lineage(), "", *self._at_start()) if self._memory.settings.enabled else ()
        return _text(self.without_session(), *session)

    def without_session(self) -> str:
        """Returns the instructions, the topic index and the pins, but nothing about the session."""
        return _text(*self._instruction_files(), *(self._index() if self._memory.settings.enabled else ()))

    def rules(self) -> str:
        """Returns the instructions and the pins, which do not change when a fact is saved."""
        return _text(*self._instruction_files(), *self._pinned())

    def bare_rules(self) -> str:
        """Returns `rules` without headings or labels, which a tiny model would repeat."""
        return _text(*(each.text for each in self._instructions), *(pin.text for pin in self._pins))

    def last_note(self) -> str:
        last = self._cache.lineage.current(self._selection.last_session or "")
        return _text(*self._note_of(last)) if last and last.note else ""

    def facts(self, keys: Sequence[str], with_ids: bool) -> str:
        lines = [
            f"- {f'[{fact.id}] ' if with_ids else ''}{fact.speaker or 'The user'} said: "
            + json.dumps(fact.text, ensure_ascii=False)
            for fact in self._current(keys)
        ]
        return _text(FACTS, *lines) if lines else ""

    def whole_memory_beyond(self, keys: Sequence[str], with_ids: bool) -> str:
        """Returns all the facts, if they fit in the start limit and `keys` leaves some of them out."""
        whole = self._library.all_within(self._memory.settings.start_limit) or []
        return self.facts([fact.key for fact in whole], with_ids) if 0 < len(keys) < len(whole) else ""

    def texts(self, keys: Sequence[str]) -> list[str]:
        return [fact.text for fact in self._current(keys)]

    def _instruction_files(self) -> Iterator[str]:
        for each in self._instructions:
            whose = "the operator" if each.is_operators else "the person"
            yield from (f"# Instructions from {whose} ({each.path})", each.text, "")

    def _index(self) -> Iterator[str]:
        library, memory = self._library, self._memory
        yield "# Memory"
        if not any(library.live_counts.values()):
            yield "Nothing is saved yet."
            return
        if self._selection.lacks_meaning or memory.store.embeddings.is_off:
            yield WORDS_ONLY
        yield "## Index"
        yield from (
            f"- doc:{topic}: {_count(n, 'fact')}" for topic, n in library.counts(layout.TOPICS).items()
        )
        for category, state in ((layout.PENDING, "waiting to be filed"), (layout.ARCHIVE, "archived")):
            if total := sum(library.counts(category).values()):
                yield f"- {state}: {_count(total, 'fact')}"
        yield from self._pinned()

    def _pinned(self) -> Iterator[str]:
        if self._pins:
            yield "## Pinned rules, word for word"
            yield from (f"- [{pin.id}; {self._footnotes.grade(pin)}] {pin.text}" for pin in self._pins)

    def _lineage(self) -> Iterator[str]:
        memory, selection = self._memory, self._selection
        yield "# Lineage"
        if not memory.store.parent.settings.records.are_kept:
            yield "No record of this work is kept."
        elif not selection.sessions_before:
            yield "First session of this work; no record."
        else:
            number = f"This is session {memory.session.number}. " if memory.session else ""
            models = ", ".join(selection.models_before) or "none on record"
            yield f"{number}Sessions before it: {selection.sessions_before}. Models before it: {models}."
        if selection.sessions_before or self._pins or selection.another_is_live:
            another = "Another session" if selection.another_is_live else "No other session"
            yield f"Pinned rules: {len(self._pins)}. {another} of this work is live."
        if selection.last_session and (last := self._cache.lineage.current(selection.last_session)):
            yield from self._note_of(last)
        if memory.settings.journal_on_entry_page:
            earlier = (each for each in self._cache.journal.refresh().live() if each.at <= selection.at)
            if entry := max(earlier, key=lambda each: each.at, default=None):
                date = self._footnotes.date(entry.at)
                yield f"The journal's last entry [{date}; {HANDOFF_GRADE}]: <note>{entry.text}</note>"

    def _note_of(self, last: LedgerEntry) -> Iterator[str]:
        which = f"The last session ({last.id}, ended {self._footnotes.date(last.ended)})"
        if last.note:
            yield from (f"{which} left this note [{HANDOFF_GRADE}]:", "<note>", last.note, "</note>")
        else:
            yield f"{which} left no note." + (" It could not be stored." if last.note_failed else "")

    def _at_start(self) -> Iterator[str]:
        selection = self._selection
        whole = self._library.all_within(self._memory.settings.start_limit)
        facts = self._current(selection.facts) if whole is None else whole
        pointers = [fact for fact in self._current(selection.pointers) if fact not in facts]
        notes = [
            entry for key in selection.notes if (entry := self._cache.lineage.current(key)) and entry.note
        ]
        if not (facts or pointers or notes):
            return
        pending = sum(fact.category == layout.PENDING for fact in facts)
        chosen = {"pin": len(self._pins), "fact": len(facts) - pending, "pending fact": pending}
        chosen |= {"pointer": len(pointers), "earlier note": len(notes)}
        matched = f", matching {' and '.join(selection.matched)}" if selection.matched else ""
        counts = ", ".join(_count(number, noun) for noun, number in chosen.items())
        yield f"Selected at the start: {counts}{matched}. " + (
            ALL_FACTS if whole else "Recall finds the rest."
        )
        yield "# Memory at start"
        yield from (f"- {self._label(fact)} " + fact.text.replace("\n", "\n  ") for fact in facts)
        for fact in pointers:
            yield f"- {self._label(fact)} {title_of(fact.text)} {OPEN_IT}"
        for entry in notes:
            yield from (f"- [{entry.id}; earlier note, {HANDOFF_GRADE}]", "<note>", entry.note, "</note>")

    def _current(self, keys: Sequence[str]) -> list[Fact]:
        facts = dict.fromkeys(map(self._library.current, keys))
        return [fact for fact in facts if fact and not fact.is_pinned]

    def _label(self, fact: Fact) -> str:
        since = self._selection.stale.get(fact.key)
        age = self._footnotes.date(fact.at) if since is None else self._footnotes.stale(since)
        return f"[{fact.id}; {self._footnotes.grade(fact)}; {age}]"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _text(*lines: str) -> str:
    return "\n".join(lines).strip()
