"""The tools with which the model searches and reads the team's documents."""

from typing import Annotated

from pydantic import Field

from mercury_bot.plugins import N_, Plugin, ToolContext, tool


@tool(label=N_("Searching the team's documents"), read_only=True, detail="query")
async def search_knowledge(
    context: ToolContext,
    query: Annotated[str, Field(description="A question, or a few words")],
    source: Annotated[str, Field(description="Only to search one source")] = "",
) -> str:
    """Search the team's documents and wiki. Use it for any question about the company or its work."""
    return await context.knowledge.search(query, source)


@tool(label=N_("Reading a document"), read_only=True)
async def read_document(
    context: ToolContext,
    id: Annotated[str, Field(description="The id of one of its passages")],
    offset: Annotated[int | None, Field(ge=0, lt=2**31, description="Characters to skip")] = None,
) -> str:
    """Read more of the document that a passage is from."""
    return await context.knowledge.read(id, offset)


KNOWLEDGE = Plugin("knowledge", [search_knowledge, read_document])
