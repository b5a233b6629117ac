"""Converts an MCP server's tools into Mercury tools, in a form that every model provider accepts."""

import asyncio
import hashlib
import logging
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mercury_bot.confirmations import Consent
from mercury_bot.i18n import N_
from mercury_bot.plugins.contract import Tool, ToolContext, ToolError
from mercury_bot.plugins.mcp.settings import ServerConfig
from mercury_bot.util.text import indented_json, sanitize, shorten

if TYPE_CHECKING:
    from mcp import types

log = logging.getLogger(__name__)

SEPARATOR = "__"
SCHEMA_AS_SENT = "mercury/inputSchema"
MOST_TOOLS = 100
LONGEST_NAME = 64
LONGEST_DESCRIPTION = 1000
LONGEST_ARGUMENTS_CHARS = 10_000

Call = Callable[[ToolContext, str, Mapping[str, Any]], Awaitable[str]]


@dataclass(frozen=True)
class ServerReport:
    """The outcome of one attempt to list a server's tools, for `mercury doctor`."""

    name: str
    tools: Sequence[str] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    failure: str = ""
    is_personal: bool = False
    issuer: str = ""
    """Where people sign in, if Mercury discovered that."""


class ToolList:
    def __init__(self, config: ServerConfig, call: Call) -> None:
        self.tools: Sequence[Tool] = ()
        self.left_out: dict[str, str] = {}
        """Maps the server's name for each tool that is not offered to the reason."""
        self._config = config
        self._call = call
        self._listed: Sequence[types.Tool] = ()

    async def update(self, listed: Sequence["types.Tool"]) -> None:
        """Replaces the tools. They are sorted, so that the prompt does not depend on the server's order."""
        listed = sorted({each.name: each for each in listed}.values(), key=lambda each: each.name)
        if listed != self._listed:
            # Rewriting the schemas takes a while.
            self.tools, self.left_out = await asyncio.to_thread(self._usable, listed)
            self._listed = listed

    def _usable(self, listed: Sequence["types.Tool"]) -> tuple[list[Tool], dict[str, str]]:
        server, tools, left_out = self._config.name, [], {}
        if len(listed) > MOST_TOOLS:
            log.warning("The MCP server %s has over %d tools. Choose some with `tools`.", server, MOST_TOOLS)
            left_out[f"{listed[MOST_TOOLS].name} and those after it"] = f"a server may offer {MOST_TOOLS}"
        for each in listed[:MOST_TOOLS]:
            if problem := (tool := self._tool(each)).spec.problem:
                log.warning("The tool %.80r of the MCP server %s is left out: %s", each.name, server, problem)
                left_out[each.name] = problem
            else:
                tools.append(tool)
        return tools, left_out

    def _tool(self, listed: "types.Tool") -> Tool:
        server, schema = self._config.name, (listed.meta or {})[SCHEMA_AS_SENT]
        required = schema.get("required") if isinstance(schema, dict) else None
        name = _name(server, listed.name)
        hint = bool(listed.annotations and listed.annotations.read_only_hint)
        read_only = self._config.settings.is_read_only(listed.name, hint)

        async def run(context: ToolContext, arguments: Mapping[str, Any]) -> str:
            return await self._call(context, listed.name, arguments)

        async def ask(context: ToolContext, arguments: Mapping[str, Any]) -> Consent:
            shown = indented_json(arguments, LONGEST_ARGUMENTS_CHARS)
            if shown is None:  # the person must be able to read all that they agree to
                raise ToolError(f"The arguments hold at most {LONGEST_ARGUMENTS_CHARS} characters.")
            tool = name.removeprefix(server + SEPARATOR)
            question = context.caller.say("Run {tool} in {service}", tool=tool, service=server)
            return Consent(f"{question}\n{shown}" if arguments else question, resume=True)

        return Tool(
            name,
            shorten(sanitize(listed.description or listed.title or listed.name).strip(), LONGEST_DESCRIPTION),
            schema,
            run,
            N_("Asking a service") if read_only else N_("Changing something in a service"),
            str(required[0]) if required and isinstance(required, list) else None,
            None if read_only else ask,
            read_only,
        )


def _name(server: str, tool: str) -> str:
    """Returns a valid tool name. A changed name ends in a digest, so it does not depend on other tools."""
    whole = server + SEPARATOR + tool
    valid = re.sub(r"[^A-Za-z0-9_-]", "_", whole)
    if valid == whole and len(whole) <= LONGEST_NAME:
        return whole
    return f"{valid[: LONGEST_NAME - 9]}_{hashlib.sha256(sanitize(tool).encode()).hexdigest()[:8]}"
