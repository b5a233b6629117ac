"""Saves, corrects and pins facts. The caller must already have checked that the person asked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from mercury_bot.i18n import N_, UserError
from mercury_bot.memory import maintenance
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.conflicts import ConflictIndex
from mercury_bot.memory.intent import looks_secret
from mercury_bot.memory.maintenance import Topics
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Edit, EndReason, Fact, Grade, counters, layout, new_key
from mercury_bot.memory.pages.fact import duplicate_key
from mercury_bot.memory.sessions import session_rows
from mercury_bot.search.tokenizer import keywords
from mercury_bot.util import clock
from mercury_bot.util.text import find_unstorable, one_line, shorten

LONGEST_FACT = 10_000
LONGEST_QUOTE = 300
MOST_PENDING = 16
MOST_SOURCES = 50
WORDS_SHARED_WITH_A_RULING = 2


class NoSuchRecord(UserError):
    def __init__(self, record_id: str) -> None:
        super().__init__(N_("There is no record {id}."), id=shorten(record_id, 60))


@dataclass(frozen=True)
class FactInput:
    text: str
    grade: Grade = Grade.STATED
    keep_both: bool = False
    """If true, the fact is saved even though it contradicts another, which the person has seen."""


class Conflict(UserError):
    """`given` contradicts `records`. It was to replace the facts in `replacing`, if there are any."""

    def __init__(
        self, given: FactInput, pin: bool, records: Sequence[Fact], replacing: Sequence[Fact] = ()
    ) -> None:
        super().__init__(N_("Not saved, because it contradicts {facts}"), facts=_listed(records))
        self.given = given
        self.pin = pin
        self.records = records
        self.replacing = replacing


@dataclass(frozen=True)
class SavedFact:
    fact: Fact
    is_new: bool = True


async def retain(
    memory: MemoryAccess, inputs: Sequence[FactInput], pin: bool = False, topic: str | None = None
) -> list[SavedFact | UserError]:
    """Saves the facts, and returns a result or an error for each. One refusal does not stop the others."""
    memory.require_writer(pin)

    def work(connection: Connection, cache: PageCache, edit: Edit) -> list[SavedFact | UserError]:
        if pin or cache.library.live_counts.get(layout.part(layout.PENDING, 1), 0) >= MOST_PENDING:
            maintenance.file_drafts(cache, edit)
        batch, outcomes = _Batch(memory, cache, edit), list[SavedFact | UserError]()
        for each in inputs:
            try:
                outcomes.append(batch.add(each, pin, layout.slug(topic or "") or None))
            except UserError as error:
                outcomes.append(error)
        saved = [each for each in outcomes if isinstance(each, SavedFact)]
        new_keys = (each.fact.key for each in saved if each.is_new)
        session_rows.add_events(connection, memory.session_id, "pinned" if pin else "retained", new_keys)
        if repeated := [each.fact for each in saved if not each.is_new]:
            maintenance.record_use(connection, memory.store.space, edit, repeated, "confirmed")
        return outcomes

    outcomes = await memory.store.change(work)
    memory.receipts += (_receipt(memory, each) for each in outcomes if isinstance(each, SavedFact))
    await _after_change(memory, pin)
    return outcomes


async def retain_one(memory: MemoryAccess, given: FactInput, pin: bool, topic: str | None = None) -> Fact:
    (outcome,) = await retain(memory, [given], pin, topic)
    if isinstance(outcome, UserError):
        raise outcome
    return outcome.fact


async def correct(
    memory: MemoryAccess,
    fact_ids: Sequence[str],
    new: FactInput,
    end: EndReason = EndReason.SUPERSEDED,
    pin: bool = False,
    sovereign: bool = False,
) -> Fact:
    """Replaces one or more facts with a new one. Their words are kept as history."""
    memory.require_writer(pin)

    def work(connection: Connection, cache: PageCache, edit: Edit) -> tuple[Fact, list[Fact]]:
        olds = list(dict.fromkeys(changeable_fact(memory, cache, each) for each in fact_ids))
        old, is_a_rule = olds[0], pin or any(each.is_pinned for each in olds)
        fact = replace(_new_fact(memory, cache, new), sovereign=sovereign, topic=old.topic)
        if others := [] if new.keep_both else cache.contradicted(fact.text, fact.speaker, besides=olds):
            raise Conflict(new, pin, others, olds)
        # A model may save the new fact first, and only then find what it replaces.
        same = cache.find_duplicate(fact.text, fact.speaker)
        if same and same not in olds and same.text == fact.text and (same.is_pinned or not is_a_rule):
            fact = same
        elif is_a_rule:
            fact = edit.file(replace(fact, ruling=None), layout.PINNED)
        elif old.category == layout.PENDING:
            fact = edit.draft(fact)
        else:
            fact = edit.file(fact, maintenance.home_page_of(old))
        session_rows.add_events(connection, memory.session_id, "corrected", [fact.key])
        return fact, [edit.put(replace(edit.numbered(each), end=end, successor=fact.key)) for each in olds]

    fact, replaced = await memory.store.change(work)
    old_ids = ", ".join(each.id for each in replaced)
    memory.receipts.append(
        memory.caller.say("Replaced {old} with {id}: “{text}”", old=old_ids, id=fact.id, text=quoted(fact))
    )
    await _after_change(memory, fact.is_pinned)
    return fact


async def retract(memory: MemoryAccess, fact_id: str, sovereign: bool = False) -> Fact:
    """Retires a fact, and keeps its words as history. A retired draft is never filed on a topic page."""

    def work(connection: Connection, cache: PageCache, edit: Edit) -> Fact:
        fact = edit.numbered(changeable_fact(memory, cache, fact_id))
        fact = replace(fact, end=EndReason.RETRACTED, sovereign=sovereign)
        session_rows.add_events(connection, memory.session_id, "corrected", [fact.key])
        return edit.place(fact, layout.RETRACTED) if fact.category == layout.PENDING else edit.put(fact)

    fact = await memory.store.change(work)
    memory.receipts.append(
        memory.caller.say(
            "Retired {id}: “{text}”. To undo that, send /memory restore {id}", id=fact.id, text=quoted(fact)
        )
    )
    return fact


async def restore(memory: MemoryAccess, fact_id: str, keep_both: bool = False) -> Fact:
    """Makes a retired fact current again, under the same id."""
    memory.require_writer()

    def work(connection: Connection, cache: PageCache, edit: Edit) -> SavedFact:
        if not (fact := cache.library.find(fact_id)):
            raise NoSuchRecord(fact_id)
        if fact.end is not EndReason.RETRACTED:
            raise UserError(N_("{id} is not retired."), id=fact.id)
        if fact.is_pinned:
            memory.require_author(fact, fact.pinned_by)
        if same := cache.find_duplicate(fact.text, fact.speaker):
            return SavedFact(same, is_new=False)
        if others := [] if keep_both else cache.contradicted(fact.text, fact.speaker):
            raise Conflict(FactInput(fact.text, fact.grade), fact.is_pinned, others)
        session_rows.add_events(connection, memory.session_id, "corrected", [fact.key])
        counters.count(connection, memory.store.space, [fact.key], "confirmed")
        was_a_draft = layout.base_name_of(fact.page) == layout.RETRACTED
        home = Topics(cache.library).stem_for(fact) if was_a_draft else maintenance.home_page_of(fact)
        return SavedFact(edit.file(replace(fact, end=None, sovereign=False), home))

    saved = await memory.store.change(work)
    restored = memory.caller.say("Restored {id}: “{text}”", id=saved.fact.id, text=quoted(saved.fact))
    memory.receipts.append(restored if saved.is_new else _receipt(memory, saved))
    await _after_change(memory, saved.fact.is_pinned)
    return saved.fact


async def set_pinned(memory: MemoryAccess, fact_id: str, pinned: bool) -> Fact:
    memory.require_writer(pinned)

    def work(connection: Connection, cache: PageCache, edit: Edit) -> Fact:
        fact = changeable_fact(memory, cache, fact_id)
        if fact.is_pinned == pinned:
            return fact
        session_rows.add_events(
            connection, memory.session_id, "pinned" if pinned else "corrected", [fact.key]
        )
        counters.count(connection, memory.store.space, [fact.key], "confirmed")
        if pinned:
            return edit.file(replace(fact, pinned_by=memory.caller.account), layout.PINNED)
        session_rows.add_to_selections(connection, memory.store.space, fact.key)
        return edit.file(fact, Topics(cache.library).stem_for(fact))

    fact = await memory.store.change(work)
    if pinned:
        await maintenance.file_pending_drafts(memory.store)
    unpinned = memory.caller.say(
        "Unpinned {id}: “{text}”. It stays as an ordinary fact.", id=fact.id, text=quoted(fact)
    )
    memory.receipts.append(_receipt(memory, SavedFact(fact)) if pinned else unpinned)
    await _after_change(memory, pinned)
    return fact


def changeable_fact(memory: MemoryAccess, cache: PageCache, fact_id: str) -> Fact:
    """Returns the live fact with this id, or raises if there is none or the person may not change it."""
    memory.require_writer()
    if not (fact := cache.library.find(fact_id)):
        raise NoSuchRecord(fact_id)
    if not fact.is_live:
        if current := cache.library.current(fact.key):
            raise UserError(N_("{id} has been replaced by {current}."), id=fact.id, current=current.id)
        raise UserError(N_("{id} has been retired."), id=fact.id)
    if fact.is_pinned:
        memory.require_author(fact, fact.pinned_by)
    return fact


async def id_of(memory: MemoryAccess, key: str) -> str:
    """Returns the current id of a fact. Confirmations store keys, because linking can reassign an id."""
    if not (fact := await memory.store.read(lambda cache: cache.library.facts.get(key))):
        raise UserError(N_("That record is no longer there."))
    return fact.id


def within_length_limit(text: str) -> str:
    if len(text := text.replace("\r\n", "\n").strip()) > LONGEST_FACT:
        raise UserError(
            N_("That is too long to remember. The limit is {limit} characters."), limit=LONGEST_FACT
        )
    return text


def checked_text(text: str) -> str:
    if not (text := within_length_limit(text)) or find_unstorable(text):
        raise UserError(N_("There is nothing there to remember."))
    if looks_secret(text):
        raise UserError(
            N_("Not saved, because it looks like a password or a key. Keep those in a password manager.")
        )
    return text


class _Batch:
    """Adds facts in one edit, checking each against the library and the batch's earlier facts."""

    def __init__(self, memory: MemoryAccess, cache: PageCache, edit: Edit) -> None:
        self._memory, self._cache, self._edit = memory, cache, edit
        self._conflict_index = ConflictIndex()
        self._by_wording: dict[tuple[str, str | None], Fact] = {}

    def add(self, given: FactInput, pin: bool, topic: str | None) -> SavedFact:
        cache, edit = self._cache, self._edit
        fact = replace(_new_fact(self._memory, cache, given), topic=topic)
        text, speaker = fact.text, fact.speaker
        same = self._by_wording.get(duplicate_key(text, speaker)) or cache.find_duplicate(text, speaker)
        if same := same and edit.get(same.key):
            if same.is_live and (same.is_pinned or not pin):
                sources = tuple(dict.fromkeys((*same.sources, *fact.sources)))[:MOST_SOURCES]
                if sources != same.sources or same.number is None:
                    same = edit.put(replace(edit.numbered(same), sources=sources))
                return SavedFact(same, is_new=False)
            edit.put(replace(same, end=EndReason.MERGED, successor=fact.key))
        elif not given.keep_both:
            indexes = cache.conflict_index, self._conflict_index
            found = (edit.get(key) for each in indexes for key in each.contradicted(text, speaker))
            if records := [each for each in found if each and each.is_live]:
                raise Conflict(given, pin, records)
        fact = edit.file(replace(fact, ruling=None), layout.PINNED) if pin else edit.draft(fact)
        self._conflict_index.put(fact.key, text, speaker)
        self._by_wording[duplicate_key(text, speaker)] = fact
        return SavedFact(fact)


def _new_fact(memory: MemoryAccess, cache: PageCache, given: FactInput) -> Fact:
    text = checked_text(given.text)
    return Fact(
        new_key(),
        text,
        clock.now(),
        grade=given.grade,
        by=memory.caller.account,
        speaker=memory.speaker,
        session=memory.session_id,
        sources=memory.sources,
        is_the_teams=cache.library.is_the_teams,
        ruling=_related_pin(text, cache.library.pins()),
    )


def _related_pin(text: str, pins: list[Fact]) -> str | None:
    """Returns the key of the pinned rule that shares the most keywords with the text, if it shares enough."""
    words = set(keywords(text)) if pins else set()
    shared, key = max(((len(words & set(keywords(pin.text))), pin.key) for pin in pins), default=(0, None))
    return key if shared >= WORDS_SHARED_WITH_A_RULING else None


async def _after_change(memory: MemoryAccess, pins_grew: bool) -> None:
    await memory.store.embed_soon()
    if pins_grew and (warning := await pinned_warning(memory)):
        memory.receipts.append(warning)


async def pinned_warning(memory: MemoryAccess) -> str | None:
    size = await memory.store.read(lambda cache: sum(len(pin.text) for pin in cache.library.pins()))
    if size <= memory.settings.pinned_limit:
        return None
    return memory.caller.say(
        "Pinned rules now hold {size} characters, above the limit of {limit}. All of them still load. "
        "To trim them, send /memory pins",
        size=size,
        limit=memory.settings.pinned_limit,
    )


def _receipt(memory: MemoryAccess, saved: SavedFact) -> str:
    say, values = memory.caller.say, {"id": saved.fact.id, "text": quoted(saved.fact)}
    if not saved.is_new:
        return say("Already on record as {id}: “{text}”", **values)
    if saved.fact.is_pinned:
        return say("Pinned as {id}: “{text}”", **values)
    if saved.fact.is_the_teams:
        return say("Saved for the whole team as {id}: “{text}”", **values)
    return say("Saved as {id}: “{text}”", **values)


def quoted(fact: Fact) -> str:
    return shorten(one_line(fact.text), LONGEST_QUOTE)


def _listed(facts: Sequence[Fact]) -> str:
    return "; ".join(f"{fact.id}: “{quoted(fact)}”" for fact in facts)
