"""The tools of one turn. Whatever goes wrong in one becomes a result that the model can read."""

import logging
from collections.abc import Mapping

from mercury_bot.models import ToolCall
from mercury_bot.people import Caller
from mercury_bot.plugins import Tool, ToolContext, ToolError
from mercury_bot.text import mend, shorten
from mercury_bot.turn.events import Outcome

log = logging.getLogger(__name__)

LONGEST_DETAIL = 120


class Toolbox:
    def __init__(self, tools: Mapping[str, Tool], caller: Caller) -> None:
        self.specs = [tool.spec for tool in tools.values()]
        self._tools = tools
        self._caller = caller

    def status_line(self, call: ToolCall) -> tuple[str, str | None]:
        if not (tool := self._tools.get(call.name)):
            return self._caller.say("Trying a tool that does not exist"), None
        detail = (call.arguments or {}).get(tool.detail or "")
        return self._caller.say(tool.label), shorten(
            " ".join(str(detail).split()), LONGEST_DETAIL
        ) if detail else None

    async def run(self, call: ToolCall) -> tuple[str, Outcome]:
        try:
            return mend(await self._run(call)) or "(no output)", "success"
        except ToolError as error:
            return mend(f"Error: {error}"), "failed"
        except Exception:
            log.exception("The tool %s failed", call.name)
            return "Error: the tool failed unexpectedly. The operator's log has the cause.", "failed"

    async def _run(self, call: ToolCall) -> str:
        if call.name not in self._tools:
            raise ToolError(f"There is no such tool. The tools are: {', '.join(self._tools) or 'none'}.")
        if call.arguments is None:
            raise ToolError("The arguments were not a valid JSON object.")
        return await self._tools[call.name].run(ToolContext(self._caller), call.arguments)
