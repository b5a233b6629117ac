"""The memory tools."""

import asyncio
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from mercury_bot.confirmations import Consent
from mercury_bot.i18n import N_, UserError
from mercury_bot.memory import Visit, reflecting
from mercury_bot.memory import intent_check as intent_check
from mercury_bot.memory import model_api as model_api
from mercury_bot.memory import recall as recalling
from mercury_bot.memory import saving as saving
from mercury_bot.memory.confirmed_actions import Refused, replacement
from mercury_bot.memory.intent import asks_to_change, asks_to_keep, asks_to_pin
from mercury_bot.memory.pages import End, Fact, Grade
from mercury_bot.memory.saving import Conflict, Kept, Wording
from mercury_bot.memory.sessions import session_rows
from mercury_bot.plugins.contract import Plugin, ToolContext, ToolError
from mercury_bot.plugins.decorator import tool
from mercury_bot.settings.schema import SpaceSettings
from mercury_bot.util.text import one_line

MOST_FACTS = 50
MOST_PASSAGES = 10
LONGEST_ENTRY = 400

# Small models often give one fact as a bare string.
Facts = Annotated[
    list[str],
    BeforeValidator(lambda v: [v] if isinstance(v, str) else v),
    Field(min_length=1, max_length=MOST_FACTS, description="Each a full sentence"),
]
Operation = Literal["supersede", "amend", "retract"]
OPERATIONS = "supersede if it has changed, retract to forget it, amend to reword one that you have read"


def _visit(context: ToolContext) -> Visit:
    assert context.visit
    context.visit.require_memory()
    return context.visit


@tool(label=N_("Saving to memory"), attended=True)
async def retain(
    context: ToolContext,
    facts: Facts,
    pin: Annotated[bool, Field(description="True only for a standing rule, in their exact words")] = False,
    topic: Annotated[str, Field(description="One word")] = "",
) -> str:
    """Save something new that the person asks you to remember."""
    visit = _visit(context)
    await intent_check.require(asks_to_keep, visit, "remember anything", "remember: …")
    if pin:
        await intent_check.require(asks_to_pin, visit, "pin a rule, so save it with pin false", "pin this: …")
    sources, wordings = await intent_check.sources_of(visit), []
    for text in map(saving.bounded, facts):
        span = await asyncio.to_thread(intent_check.rule_in if pin else intent_check.span_in, sources, text)
        if pin and not span:
            raise ToolError(
                "Nothing was pinned. A rule must be the person's exact words, copied from their message."
            )
        wordings.append(Wording(span if pin and span else text, Grade.STATED if span else Grade.NOTED))
    outcomes = await saving.retain(visit, wordings, pin, topic)
    report = "\n".join(
        f"Saved as {each.fact.id}." if isinstance(each, Kept) else str(each) for each in outcomes
    )
    if conflict := next((each for each in outcomes if isinstance(each, Conflict)), None):
        offered = f"The person has been asked whether to replace {conflict.record.id}. Leave that to them."
        raise Refused(f"{report}\n{offered}", replacement(visit, conflict))
    if all(isinstance(each, UserError) for each in outcomes):
        raise ToolError(report)
    return report


@tool(label=N_("Searching memory"), detail="query", read_only=True)
async def recall(
    context: ToolContext,
    query: str = "",
    read: Annotated[str, Field(description="The id of a result, topic or session to read in full")] = "",
    limit: Annotated[int, Field(ge=1)] = recalling.USUAL_POINTERS,
) -> str:
    """Search the facts that you were asked to remember."""
    visit = _visit(context)
    if read.strip():
        return model_api.record(visit, await recalling.read(visit, read))
    if not query.strip():
        raise ToolError("Give a query to search for, or an id to read.")
    return model_api.pointers(visit, await recalling.offer(visit, query, limit), limit)


async def _target(visit: Visit, fact_id: str, op: Operation, text: str) -> Fact:
    await intent_check.require(asks_to_change, visit, "change memory", "correct your memory: …")
    fact = await visit.memory.look(lambda cache: saving.changeable(visit, cache, fact_id))
    if op != "retract":
        saving.checked_text(text)
    if op == "amend" and fact.key not in visit.opened:
        earlier = await visit.memory.database.read(session_rows.noted, visit.session_id or "", "opened")
        if fact.key not in dict(earlier):
            raise ToolError(f"Read {fact.id} in full with recall before you amend it.")
    return fact


async def _ask_about_a_rule(context: ToolContext, id: str, op: Operation, text: str = "") -> Consent | None:
    visit, say = _visit(context), context.caller.say
    rule = await _target(visit, id, op, text)
    if not rule.is_pinned or visit.settings.sovereign:
        return None
    if op == "retract":
        lines = [say("Drop the pinned rule {id}?", id=rule.id), rule.text]
    else:
        lines = [
            say("Change the pinned rule {id}?", id=rule.id),
            say("Now: {text}", text=rule.text),
            say("New: {text}", text=text),
        ]
    return Consent("\n".join(lines), staged={"key": rule.key, "sources": visit.sources})


@tool(label=N_("Correcting memory"), detail="id", consent=_ask_about_a_rule, attended=True)
async def correct(
    context: ToolContext,
    id: Annotated[str, Field(description="The saved fact's id")],
    op: Annotated[Operation, Field(description=OPERATIONS)],
    text: Annotated[str, Field(description="The new fact, as a full sentence")] = "",
) -> str:
    """Change or forget a saved fact, when the person asks."""
    visit, sovereign, grade = _visit(context), False, Grade.STATED
    if context.confirmed:
        staged = context.confirmed.staged
        id = await saving.id_of(visit, staged["key"])
        visit.resume(staged["sources"])
    else:
        sovereign = (await _target(visit, id, op, text)).is_pinned
        if sovereign and not visit.settings.sovereign:
            raise ToolError(f"{id} has just been pinned. Call again, so that the person is asked.")
        span = await asyncio.to_thread(intent_check.span_in, await intent_check.sources_of(visit), text)
        grade = Grade.STATED if span else Grade.NOTED
    told = len(visit.receipts)
    if op == "retract":
        await saving.retract(visit, id, sovereign)
    else:
        end = End.AMENDED if op == "amend" else End.SUPERSEDED
        await saving.correct(visit, id, Wording(text, grade), end, sovereign=sovereign)
    return " ".join(visit.receipts[told:])


@tool(label=N_("Reflecting"), detail="question", read_only=True)
async def reflect(context: ToolContext, question: str) -> str:
    """Sum up what many saved facts say about a broad subject, with citations. For one fact, use recall."""
    return await reflecting.reflect(_visit(context), question)


@tool(label=N_("Searching past conversations"), detail="query", read_only=True)
async def recall_verbatim(context: ToolContext, query: str) -> str:
    """Search the messages of earlier conversations, for something that was said but not saved."""
    visit = _visit(context)
    language = visit.caller.catalog.language
    found, by_meaning = await visit.memory.verbatim.search(
        query, MOST_PASSAGES + 1, language, recalling.PATIENCE_SECONDS
    )
    others = [each for each in found if (each.conversation_id, each.position) not in visit.sources[:1]]
    return model_api.passages(visit, others[:MOST_PASSAGES], by_meaning)


@tool(label=N_("Writing in the journal"), attended=True)
async def journal(context: ToolContext, entry: Annotated[str, Field(max_length=LONGEST_ENTRY)]) -> str:
    """Leave this session's journal entry, one sentence: where things stand, what is queued, and the
    person's constraints. A later call replaces it."""
    visit = _visit(context)
    if visit.is_scheduled:
        raise ToolError("Refused: a scheduled prompt cannot write to memory.")
    if not visit.session:
        raise ToolError("This conversation is not kept, so it has no journal entry.")
    await visit.note("journal", [one_line(saving.checked_text(entry))])
    return "It will be added to the journal when the session ends."


_WITHOUT_JOURNAL = Plugin("memory", [retain, recall, correct, reflect, recall_verbatim])
_WITH_JOURNAL = Plugin("memory", [*_WITHOUT_JOURNAL.tools, journal])


def plugin_for(settings: SpaceSettings) -> Plugin:
    return _WITH_JOURNAL if settings.journal else _WITHOUT_JOURNAL
