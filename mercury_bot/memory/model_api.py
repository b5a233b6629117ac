"""What the memory tools return, as the model reads it."""

from collections.abc import Sequence

from mercury_bot.i18n import stamp
from mercury_bot.memory import Visit
from mercury_bot.memory.footnotes import NO_NOTE, Footnotes
from mercury_bot.memory.message_search import StoredMessage
from mercury_bot.memory.prompt_section import WORDS_ONLY
from mercury_bot.memory.recall import MOST_POINTERS, Found
from mercury_bot.memory.records import FactRecord, PageRecord, Record, SessionRecord, title_of
from mercury_bot.util.text import clip

LONGEST_PASSAGE = 2000


def pointers(visit: Visit, found: Found, limit: int) -> str:
    lines = [
        f"- {each.id} ({each.kind}): {title_of(each.text)} [{_footnotes(visit, each)}]"
        for each in (pointer.record for pointer in found.pointers)
    ]
    lines.append(
        "These are pointers. Open one with `read` before you rely on it." if lines else "Nothing matches."
    )
    if found.is_cut and limit >= MOST_POINTERS:
        lines.append(f"More match, and the limit is at its ceiling of {MOST_POINTERS}. Narrow the query.")
    elif found.is_cut:
        lines.append(f"More match. Raise `limit`, up to {MOST_POINTERS}.")
    return "\n".join(lines if found.by_meaning else [*lines, WORDS_ONLY])


def record(visit: Visit, opened: Record) -> str:
    match opened:
        case FactRecord():
            return f"{opened.id} ({opened.kind}) [{_footnotes(visit, opened)}]\n{opened.text}"
        case SessionRecord(entry=entry):
            summary = f"Summary: {entry.summary}\n" if entry.summary else ""
            return f"{opened.id} [{_footnotes(visit, opened)}]\n{summary}Note:\n{entry.note or NO_NOTE}"
        case PageRecord():
            facts = (f"- {each.id}: {each.text} [{_footnotes(visit, each)}]" for each in opened.facts)
            rest = [f"This topic goes on in {', '.join(opened.other_parts)}."] if opened.other_parts else []
            return "\n".join((opened.id, *rest, *facts))


def passages(visit: Visit, found: Sequence[StoredMessage], by_meaning: bool) -> str:
    lines = [
        f"{stamp(each.at, visit.caller.time_zone)} on {each.channel}, {each.speaker or each.role}: "
        + clip(each.content, LONGEST_PASSAGE)
        for each in found
    ]
    return "\n\n".join([*(lines or ["Nothing matches."]), *([] if by_meaning else [WORDS_ONLY])])


def _footnotes(visit: Visit, record: FactRecord | SessionRecord) -> str:
    return "; ".join(Footnotes(visit.caller.english, visit.caller.time_zone).of(record))
