"""The tools with which the model saves, searches and corrects memory."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from mercury_bot.plugins import N_, Consent, Plugin, ToolContext, ToolError, tool

MOST_FACTS = 50
LONGEST_ENTRY = 400

# Small models often give one fact as a bare string.
Facts = Annotated[
    list[str],
    BeforeValidator(lambda v: [v] if isinstance(v, str) else v),
    Field(min_length=1, max_length=MOST_FACTS, description="Each a full sentence"),
]
Operation = Literal["supersede", "amend", "retract"]
OPERATIONS = "supersede if it has changed, retract to forget it, amend to reword one that you have read"


@tool(label=N_("Saving to memory"), attended=True)
async def retain(
    context: ToolContext,
    facts: Facts,
    pin: Annotated[bool, Field(description="True only for a standing rule, in their exact words")] = False,
    topic: Annotated[str, Field(description="One word")] = "",
    team: Annotated[bool, Field(description="True only if they say that it is for the whole team")] = False,
) -> str:
    """Save a lasting fact that the person tells you or asks you to remember."""
    return await (context.memory.save_for_the_team(facts) if team else context.memory.save(facts, pin, topic))


@tool(label=N_("Searching memory"), detail="query", read_only=True)
async def recall(
    context: ToolContext,
    query: str = "",
    read: Annotated[str, Field(description="The id of a result, topic or session to read in full")] = "",
    limit: Annotated[int, Field(ge=1)] = 10,
) -> str:
    """Search the facts that you were asked to remember."""
    if read.strip():
        return await context.memory.read(read)
    if not query.strip():
        raise ToolError("Give a query to search for, or an id to read.")
    return await context.memory.search(query, limit)


async def _ask_about_a_rule(context: ToolContext, id: str, op: Operation, text: str = "") -> Consent | None:
    return await context.memory.consent_to_correct(id, op, text)


@tool(label=N_("Correcting memory"), detail="id", consent=_ask_about_a_rule, attended=True)
async def correct(
    context: ToolContext,
    id: Annotated[str, Field(description="The saved fact's id")],
    op: Annotated[Operation, Field(description=OPERATIONS)],
    text: Annotated[str, Field(description="The new fact, as a full sentence")] = "",
) -> str:
    """Change or forget a saved fact that the person says is wrong or has changed."""
    return await context.memory.correct(id, op, text, context.confirmed)


@tool(label=N_("Reflecting"), detail="question", read_only=True)
async def reflect(context: ToolContext, question: str) -> str:
    """Sum up what many saved facts say about a broad subject, with citations. For one fact, use recall."""
    return await context.memory.reflect(question)


@tool(label=N_("Searching past conversations"), detail="query", read_only=True)
async def recall_verbatim(context: ToolContext, query: str) -> str:
    """Search the messages of earlier conversations, for something that was said but not saved."""
    return await context.memory.search_messages(query)


@tool(label=N_("Writing in the journal"), attended=True)
async def journal(context: ToolContext, entry: Annotated[str, Field(max_length=LONGEST_ENTRY)]) -> str:
    """Leave this session's journal entry, one sentence: where things stand, what is queued, and the
    person's constraints. A later call replaces it."""
    return await context.memory.write_journal(entry)


MEMORY = Plugin("memory", [retain, recall, correct, reflect, recall_verbatim])
MEMORY_WITH_JOURNAL = Plugin("memory", [*MEMORY.tools, journal])
