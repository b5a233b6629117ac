"""The tools that another program may call directly, with no model of Mercury's in between."""

from typing import Annotated, Any

from pydantic import Field

from mercury_bot.auth.api_tokens import Scope
from mercury_bot.auth.redaction import redact_all
from mercury_bot.i18n import N_
from mercury_bot.memory.tool_writes import DirectWrites
from mercury_bot.models import ToolCall
from mercury_bot.models.tool_calls import new_call_id
from mercury_bot.plugins import Plugin, Tool, ToolContext, tool
from mercury_bot.store import DatabaseView
from mercury_bot.tools.knowledge import KNOWLEDGE
from mercury_bot.tools.memory import Facts, recall, recall_verbatim
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.events import Final
from mercury_bot.turn.request import ToolRequest
from mercury_bot.turn.tool_registry import ToolSet
from mercury_bot.turn.tools import ToolRunner


# A pinned rule and a fact for the team need the person's own words or a confirmation, so neither is offered.
@tool(label=N_("Saving to memory"))
async def retain(
    context: ToolContext, facts: Facts, topic: Annotated[str, Field(description="One word")] = ""
) -> str:
    """Save a lasting fact that the person tells you or asks you to remember, in their private memory."""
    return await context.memory.save(facts, topic=topic)


def direct_tools(scope: Scope | None) -> list[Tool]:
    """Only a token that was made with the right to write can save, since nobody is asked to confirm."""
    return [recall, recall_verbatim, *KNOWLEDGE.tools, *([retain] if scope == "write" else [])]


async def run_tool(context: TurnContext, request: ToolRequest) -> Final:
    plugin = Plugin("direct", direct_tools(context.origin.scope))
    tools = ToolSet([], {each.name: (plugin, each) for each in plugin.tools}, {})
    runner = ToolRunner(context, tools, writes=DirectWrites(context.memory, context.offer, (), False))
    database = context.caller.database
    arguments = {name: await _redacted(database, value) for name, value in request.arguments.items()}
    async with context.turn.interruptible(context.services.settings.turn.stall_timeout_ms):
        result = await runner.call(ToolCall(new_call_id(), request.name, arguments))
    return Final(result.text, failed=result.outcome != "success")


async def _redacted(database: DatabaseView, value: Any) -> Any:
    if isinstance(value, str):
        return (await redact_all(database, [value]))[0]
    is_texts = isinstance(value, list) and all(isinstance(each, str) for each in value)
    return await redact_all(database, value) if is_texts else value
