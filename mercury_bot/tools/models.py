"""The tools with which the answering model asks other models, or learns which model it is."""

import json
from itertools import pairwise

from mercury_bot.plugins import N_, Plugin, ToolContext, ToolError, tool
from mercury_bot.util import clock


@tool(label=N_("Checking which model runs"), read_only=True)
async def seat(context: ToolContext) -> str:
    """Find out which model you are running on now. It can change, so do not rely on an earlier answer."""
    record = {
        "model": context.models.current.name,
        "effort": "the model's default",
        "permission_mode": "sovereign" if context.memory.is_sovereign else "default",
        "switches": [
            {"from": before, "to": after, "at": clock.iso(at)}
            for (before, _), (after, at) in pairwise(await context.models.used_in_session())
        ],
    }
    return json.dumps(record)


@tool(label=N_("Asking a crewmate"), detail="task", read_only=True)
async def delegate(context: ToolContext, task: str) -> str:
    """Hand a long reading or research task to a helper, who cannot see this conversation and reports back."""
    assert context.helpers
    return await context.helpers.delegate(task)


@tool(label=N_("Asking the advisor"), detail="question", read_only=True)
async def ask_advisor(context: ToolContext, question: str) -> str:
    """Ask the advisor, a second model that reads this conversation."""
    assert context.helpers
    if not (answer := await context.helpers.ask_advisor(question)):
        raise ToolError("The advisor gave no answer.")
    return answer


MODELS = Plugin("models", [seat, delegate, ask_advisor])
