"""The tools through which the working model reaches other models, or learns which it is."""

import json
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

from mercury_bot.memory.sessions import session_rows
from mercury_bot.plugins import N_, Plugin, ToolContext, ToolError, tool
from mercury_bot.util import clock


class Colleagues(Protocol):
    async def delegate(self, task: str) -> str: ...

    async def ask_advisor(self, question: str) -> str: ...


@dataclass(frozen=True)
class LoopContext(ToolContext):
    colleagues: Colleagues | None = None


def _colleagues(context: ToolContext) -> Colleagues:
    assert isinstance(context, LoopContext)
    assert context.colleagues
    return context.colleagues


@tool(label=N_("Checking which model runs"), read_only=True)
async def seat(context: ToolContext) -> str:
    """Find out which model you are running on now. It can change, so do not rely on an earlier answer."""
    visit = context.visit
    assert visit
    models = await visit.memory.database.read(session_rows.noted, visit.session_id or "", "model")
    record = {
        "model": visit.model.name,
        "effort": "the model's default",
        "permission_mode": "sovereign" if visit.settings.sovereign else "default",
        "switches": [
            {"from": before, "to": after, "at": clock.iso(at)}
            for (before, _), (after, at) in pairwise(models)
        ],
    }
    return json.dumps(record)


@tool(label=N_("Asking a crewmate"), detail="task", read_only=True)
async def delegate(context: ToolContext, task: str) -> str:
    """Hand a long reading or research task to a helper, who cannot see this conversation and reports back."""
    return await _colleagues(context).delegate(task)


@tool(label=N_("Asking the advisor"), detail="question", read_only=True)
async def ask_advisor(context: ToolContext, question: str) -> str:
    """Ask the advisor, a second model that reads this conversation."""
    if not (answer := await _colleagues(context).ask_advisor(question)):
        raise ToolError("The advisor gave no answer.")
    return answer


SIDE_TOOLS = Plugin("models", [seat, delegate, ask_advisor])
