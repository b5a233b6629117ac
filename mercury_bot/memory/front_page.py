"""The part of the system prompt that comes from memory. What all sessions share comes first."""

from collections.abc import Iterator

from mercury_bot.library import Fact, layout
from mercury_bot.memory.footnotes import HANDOFF_GRADE, Footnotes
from mercury_bot.memory.instructions import instruction_files
from mercury_bot.memory.opening import Opening
from mercury_bot.memory.records import title_of
from mercury_bot.memory.shelves import Shelves
from mercury_bot.memory.visit import Visit

WORDS_ONLY = "Search by meaning is not available, so Recall matches words only."
OPEN_IT = "(Open it with Recall before you decide on this.)"


async def front_page(visit: Visit, opening: Opening, has_recall: bool, is_brief: bool = False) -> str:
    """`is_brief` is for a model that can follow only a few plain lines."""

    def write(shelves: Shelves) -> str:
        page = _FrontPage(visit, opening, shelves, has_recall)
        return "\n".join(page.brief() if is_brief else page.whole()).strip()

    return await visit.memory.look(write)


async def crewmates_page(visit: Visit) -> str:
    """The instructions, the index and the pins, and nothing of the session."""
    return await visit.memory.look(
        lambda shelves: "\n".join(_FrontPage(visit, Opening(), shelves, True).standing())
    )


class _FrontPage:
    def __init__(self, visit: Visit, opening: Opening, shelves: Shelves, has_recall: bool) -> None:
        self._visit, self._opening, self._shelves, self._has_recall = visit, opening, shelves, has_recall
        self._library = shelves.library
        self._footnotes = Footnotes(visit.caller.english, visit.caller.steady_zone)
        self._instructions = [each for each in instruction_files(visit) if each.text]
        self._pins = self._library.pins() if visit.settings.enabled else []

    def standing(self) -> Iterator[str]:
        for each in self._instructions:
            whose = "the operator" if each.is_operators else "the person"
            yield from (f"# Instructions from {whose} ({each.path})", each.text, "")
        if self._visit.settings.enabled:
            yield from self._memory()

    def whole(self) -> Iterator[str]:
        yield from self.standing()
        if self._visit.settings.enabled:
            yield from ("", *self._lineage(), "", *self._at_start())

    def brief(self) -> Iterator[str]:
        yield from (each.text for each in self._instructions)
        yield from (pin.text for pin in self._pins)
        if self._visit.settings.enabled and (facts := self._riding()):
            yield "The user has told you these facts. Use them to answer:"
            yield from (f'{fact.speaker or "User"}: "{fact.text}"' for fact in facts)

    def _memory(self) -> Iterator[str]:
        library, visit = self._library, self._visit
        yield "# Memory"
        if not any(library.live_counts.values()):
            yield f"Nothing is saved yet in the memory folder {visit.memory.folder_name}."
            return
        if self._opening.lacks_meaning or visit.memory.shared.vectors.is_off:
            yield WORDS_ONLY
        yield "## Index"
        yield from (
            f"- doc:{topic}: {_count(n, 'fact')}" for topic, n in library.counts(layout.TOPICS).items()
        )
        for shelf, state in ((layout.PENDING, "waiting to be filed"), (layout.ARCHIVE, "archived")):
            if total := sum(library.counts(shelf).values()):
                yield f"- {state}: {_count(total, 'fact')}"
        if self._pins:
            yield "## Pinned rules, word for word"
            yield from (f"- [{pin.id}; {self._footnotes.grade(pin)}] {pin.text}" for pin in self._pins)

    def _lineage(self) -> Iterator[str]:
        visit, opening = self._visit, self._opening
        yield "# Lineage"
        if not visit.memory.shared.settings.records.are_kept:
            yield "No record of this work is kept."
        elif not opening.sessions_before:
            yield "First session of this work; no record."
        else:
            number = f"This is session {visit.session.number}. " if visit.session else ""
            models = ", ".join(opening.models_before) or "none on record"
            yield f"{number}Sessions before it: {opening.sessions_before}. Models before it: {models}."
        if opening.sessions_before or self._pins or opening.another_is_live:
            another = "Another session" if opening.another_is_live else "No other session"
            yield f"Pinned rules: {len(self._pins)}. {another} of this work is live."
        if opening.last_session and (last := self._shelves.lineage.current(opening.last_session)):
            which = f"The last session ({last.id}, ended {self._footnotes.date(last.ended)})"
            if last.note:
                yield from (f"{which} left this note [{HANDOFF_GRADE}]:", "<note>", last.note, "</note>")
            else:
                yield f"{which} left no note." + (" It could not be stored." if last.note_failed else "")
        if visit.settings.journal_on_entry_page:
            earlier = (each for each in self._shelves.journal.refresh().live() if each.at <= opening.at)
            if entry := max(earlier, key=lambda each: each.at, default=None):
                date = self._footnotes.date(entry.at)
                yield f"The journal's last entry [{date}; {HANDOFF_GRADE}]: {entry.text}"

    def _at_start(self) -> Iterator[str]:
        opening, facts = self._opening, self._riding()
        pointers = [
            fact for fact in self._current(opening.pointers) if self._has_recall and fact not in facts
        ]
        notes = [
            entry for key in opening.notes if (entry := self._shelves.lineage.current(key)) and entry.note
        ]
        if not (facts or pointers or notes):
            return
        pending = sum(fact.shelf == layout.PENDING for fact in facts)
        chosen = {"pin": len(self._pins), "fact": len(facts) - pending, "pending fact": pending}
        chosen |= {"pointer": len(pointers), "earlier note": len(notes)}
        matched = f", matching {' and '.join(opening.matched)}" if opening.matched else ""
        rest = " Recall finds the rest." if self._has_recall else ""
        counts = ", ".join(_count(number, noun) for noun, number in chosen.items())
        yield f"Selected at the start: {counts}{matched}.{rest}"
        yield "# Memory at start"
        yield from (f"- {self._label(fact)} " + fact.text.replace("\n", "\n  ") for fact in facts)
        for fact in pointers:
            yield f"- {self._label(fact)} {title_of(fact.text)} {OPEN_IT}"
        for entry in notes:
            yield from (f"- [{entry.id}; earlier note, {HANDOFF_GRADE}]", "<note>", entry.note, "</note>")

    def _riding(self) -> list[Fact]:
        """With no Recall, a fact that is saved during the session could not be reached in any other way."""
        facts, room = self._current(self._opening.facts), self._visit.settings.start_limit
        if not self._has_recall:
            since = (
                fact for fact in self._library.live() if fact.at > self._opening.at and not fact.is_pinned
            )
            room -= sum(len(fact.text) for fact in facts)
            facts += (fact for fact in since if fact not in facts and (room := room - len(fact.text)) >= 0)
        return facts

    def _current(self, keys: list[str]) -> list[Fact]:
        return [
            fact for fact in dict.fromkeys(map(self._library.current, keys)) if fact and not fact.is_pinned
        ]

    def _label(self, fact: Fact) -> str:
        since = self._opening.stale.get(fact.key)
        age = self._footnotes.date(fact.at) if since is None else self._footnotes.stale(since)
        return f"[{fact.id}; {self._footnotes.grade(fact)}; {age}]"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
