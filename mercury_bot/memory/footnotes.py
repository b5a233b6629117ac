"""Describes a record's origin and state, in English for the model or in a person's own language."""

from collections.abc import Iterator, Sequence

from mercury_bot.i18n import N_, Catalog
from mercury_bot.memory.pages import EndReason, Fact, Grade, SessionEnd, layout
from mercury_bot.memory.records import FactRecord, SessionRecord, title_of
from mercury_bot.people import Caller

HANDOFF_GRADE = "written by the model, with no authority over standby, wait or stop"
MOST_CITATIONS = 10
NO_NOTE = N_("no note left")
_GRADES = {
    Grade.STATED: N_("fact in the person's own words"),
    Grade.NOTED: N_("unconfirmed note, worded by the model"),
    Grade.IMPORTED: N_("imported fact"),
    Grade.EDITED: N_("fact typed into a page"),
}
_ENDS = {
    EndReason.SUPERSEDED: N_("history: replaced"),
    EndReason.AMENDED: N_("history: reworded"),
    EndReason.RETRACTED: N_("history: retired"),
    EndReason.MERGED: N_("history: restated"),
}
_ENDINGS = {
    SessionEnd.IDLE: N_("ended when it fell idle"),
    SessionEnd.NEW: N_("ended by /new"),
    SessionEnd.RUN: N_("a run that completed"),
    SessionEnd.CRASH: N_("cut short by a crash"),
    SessionEnd.OFF: N_("ended when memory was turned off"),
    SessionEnd.UNKNOWN: N_("its record cannot be read"),
}


def citation_lines(caller: Caller, facts: Sequence[Fact]) -> list[str]:
    """Shows the person the words behind each id that an answer cites."""
    return [
        caller.say("From memory, {id}: “{text}”", id=fact.id, text=title_of(fact.text))
        + (f" ({fact.speaker})" if fact.is_the_teams and fact.speaker else "")
        if fact.is_live
        else caller.say("No longer current, {id}: “{text}”", id=fact.id, text=title_of(fact.text))
        for fact in facts[:MOST_CITATIONS]
    ]


class Footnotes:
    def __init__(self, catalog: Catalog, zone: str, is_for_a_model: bool = False) -> None:
        self._is_for_a_model = is_for_a_model
        self._catalog = catalog
        self._zone = zone
        self._say = catalog.say

    def grade(self, fact: Fact) -> str:
        """Says who stated the fact, and with what authority."""
        grade = self._say(N_("rule pinned by the person") if fact.is_pinned else _GRADES[fact.grade])
        return f"{fact.speaker}: {grade}" if fact.speaker else grade

    def stale(self, since: int) -> str:
        return self._say("stale: not confirmed since {date}", date=self.date(since))

    def date(self, moment: int) -> str:
        return self._catalog.local_date(moment, self._zone)

    def time(self, moment: int) -> str:
        return self._catalog.local_time(moment, self._zone)

    def of(self, record: FactRecord | SessionRecord) -> list[str]:
        return list(self._of_fact(record) if isinstance(record, FactRecord) else self._of_session(record))

    def _of_fact(self, record: FactRecord) -> Iterator[str]:
        fact, say = record.fact, self._say
        yield from (self.grade(fact), self.date(fact.at))
        if fact.end:
            yield say(_ENDS[fact.end])
        if record.stale_since is not None:
            yield self.stale(record.stale_since)
        if self._is_for_a_model:
            yield "waiting to be filed" if fact.category == layout.PENDING else f"on {record.page_id}"
        elif fact.category in (layout.TOPICS, layout.ARCHIVE):
            yield say("topic: {name}", name=layout.topic_of(fact.page))
        if record.session and record.is_session_open and not self._is_for_a_model:
            yield say("from a session that is still open")
        elif record.session:
            yield say("from session {id}", id=record.session)
        if record.ruling:
            yield say("under the rule {id}", id=record.ruling)
        if record.replaces:
            yield say("replaces {ids}", ids=", ".join(record.replaces))
        if record.replaced_by:
            yield say("replaced by {id}", id=record.replaced_by)
        if fact.sovereign:
            yield say("changed in sovereign mode")
        for path in record.lost_pages:
            yield say("cites {path}, which is gone", path=path)

    def _of_session(self, record: SessionRecord) -> Iterator[str]:
        entry, say = record.entry, self._say
        yield " – ".join(map(self.time, (entry.started, entry.ended)))
        for index, (model, since) in enumerate(entry.models):
            yield say("switched to {model} at {time}", model=model, time=self.time(since)) if index else model
        yield say(_ENDINGS[entry.ending])
        for message, items in (
            (N_("pinned {ids}"), record.pinned),
            (N_("saved {ids}"), record.retained),
            (N_("corrected {ids}"), record.corrected),
            (N_("touched {ids}"), entry.pages),
        ):
            if items:
                yield say(message, ids=", ".join(items))
        if entry.note:
            yield (
                f"its note: {HANDOFF_GRADE}"
                if self._is_for_a_model
                else say("its note was written by the model")
            )
        else:
            yield say("its note could not be stored") if entry.note_failed else say(NO_NOTE)
