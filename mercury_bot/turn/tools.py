"""Running one person's tools: roles, logins and consent are settled here, so that no tool has to."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from mercury_bot.confirmations import Action, Confirmed
from mercury_bot.confirmations.allowed_sites import AllowedSites
from mercury_bot.conversations.tool_log import ToolLog
from mercury_bot.i18n import N_, UserError
from mercury_bot.memory import Visit
from mercury_bot.memory.confirmed_actions import DEEDS, Deed, Refused
from mercury_bot.models import ToolCall
from mercury_bot.people.admission import DirectoryDown
from mercury_bot.people.caller import IN_A_DIRECT_MESSAGE
from mercury_bot.plugins import LoginRejected, Plugin, Tool, ToolContext, ToolError
from mercury_bot.plugins.loading import Offer
from mercury_bot.store import StoreError
from mercury_bot.tools.models import Colleagues, LoopContext
from mercury_bot.turn import events
from mercury_bot.turn.context import Parts
from mercury_bot.turn.request import Inbound
from mercury_bot.util.text import BLANK, mend, one_line, shorten

log = logging.getLogger(__name__)

LONGEST_DETAIL = 120
CUT_SHORT = (
    "Not run. An earlier try at this message was cut short after it had started an action, which may have "
    "taken effect. Tell the person, and ask them to check before they ask again."
)
CANNOT_ASK = "Not run. It needs the person, whom you cannot ask. Say so in your report."
STAGED = "Not run yet. The person has been asked to confirm it, and only they can."
SIGN_IN = (
    "Not run. The person has been shown a link to sign in to {}. Tell them to sign in and then ask again."
)


@dataclass(frozen=True)
class Result:
    outcome: events.Outcome
    text: str
    """For the model and the tool log. It never holds a token or a login URL: those travel in `request`."""
    for_person: str = ""
    request: events.Pending | events.Login | None = None


class Toolbox:
    def __init__(
        self,
        parts: Parts,
        inbound: Inbound,
        visit: Visit,
        offer: Offer | None = None,
        colleagues: Colleagues | None = None,
        may_ask: bool = True,
    ) -> None:
        """Unless it `may_ask`, a call that needs the person's word or login just fails."""
        self.offer = offer or parts.plugins.offered_to(inbound.caller.roles, visit.settings, inbound.caller)
        self._colleagues = colleagues
        self._may_ask = may_ask and not inbound.scheduled
        self._visit = visit
        self._wiki = visit.wiki
        self._parts = parts
        self._inbound = inbound
        self._caller = inbound.caller

    def status_line(self, call: ToolCall) -> tuple[str, str | None]:
        if call.name not in self.offer.tools:
            return self._caller.say("Trying a tool that does not exist"), None
        _, tool = self.offer.tools[call.name]
        detail = one_line(str((call.arguments or {}).get(tool.detail or "") or ""))
        return self._caller.say(tool.label), shorten(detail, LONGEST_DETAIL) or None

    async def call(self, call: ToolCall) -> Result:
        """What the model proposes. It runs now only if it needs no consent."""
        action = Action(call.name, call.arguments or {}, replay=call.replay)
        return await self._run(action, lambda: self._attempt(action, None, call.arguments is not None))

    async def carry_out(self, action: Action, confirmed: Confirmed) -> Result:
        """What the person has confirmed."""

        async def in_time() -> Result:
            try:
                async with asyncio.timeout(self._parts.settings.turn.stall_timeout_ms / 1000):
                    return await self._attempt(action, confirmed)
            except TimeoutError:
                raise ToolError(N_("That took too long and was stopped. It may have taken effect.")) from None

        if deed := DEEDS.get(action.tool):  # not logged: the log would hold what it erases
            return await self._caught(action, self._do(deed, confirmed))
        return await self._run(action, in_time)

    async def _do(self, deed: Deed, confirmed: Confirmed) -> Result:
        await self._visit.refresh()
        text = await deed(self._visit, confirmed)
        return Result("success", text, text)

    async def _caught(self, action: Action, attempt: Awaitable[Result]) -> Result:
        """Whatever goes wrong becomes a result."""
        try:
            return await attempt
        except UserError as problem:
            return self._failed(problem)
        except Exception:
            log.exception("The tool %s failed", action.tool)
            return self._failed(
                UserError(N_("The tool failed unexpectedly. The operator's log has the cause."))
            )

    async def _run(self, action: Action, attempt: Callable[[], Awaitable[Result]]) -> Result:
        """A change of identity before or during the call ends the turn, so no model reads the result."""
        await self._visit.refresh()
        self._caller.identity.holds_tool_results = True
        result = await self._caught(action, attempt())
        with suppress(StoreError, DirectoryDown):  # the tool has run, and the next request is verified anyway
            await self._visit.refresh()
        await self._log(action, result)
        return result

    async def _log(self, action: Action, result: Result) -> None:
        known = action.tool if action.tool in self.offer.tools else "(unknown)"
        self._parts.plugins.calls[known, result.outcome] += 1
        inbound, arguments = self._inbound, json.dumps(action.arguments, ensure_ascii=False)
        try:
            tool_log = ToolLog(self._caller)
            await tool_log.add(inbound.channel, inbound.conversation, action.tool, arguments, result.text)
            await self._visit.note("page", self._wiki.touched)
        except StoreError as error:  # the tool has run, so its result must still be told
            log.error("A call of %s could not be logged: %s", action.tool, error)

    async def _attempt(
        self, action: Action, confirmed: Confirmed | None, is_valid_json: bool = True
    ) -> Result:
        parts, caller = self._parts, self._caller
        if action.tool not in self.offer.tools:
            if server := parts.plugins.mcp.down_with(action.tool, caller):
                raise ToolError(N_("{service} cannot be reached right now."), service=server)
            raise ToolError(N_("There is no such tool: {name}."), name=shorten(action.tool, LONGEST_DETAIL))
        if not is_valid_json:
            raise ToolError("The arguments were not a valid JSON object.")
        plugin, tool = self.offer.tools[action.tool]
        self._wiki, sites = self._visit.wiki, AllowedSites(caller)
        context = LoopContext(
            caller,
            self._wiki,
            sites,
            self.offer.skills,
            confirmed=confirmed,
            visit=self._visit,
            colleagues=self._colleagues,
        )
        if plugin.login and caller.room:
            raise ToolError(IN_A_DIRECT_MESSAGE)
        if plugin.login:
            return await self._as_the_person(plugin, tool, context, action)
        return await self._ask_or_run(tool, context, action)

    async def _as_the_person(
        self, plugin: Plugin, tool: Tool, context: ToolContext, action: Action
    ) -> Result:
        logins, token = self._parts.logins, None
        for _ in range(2):
            if not (token := await logins.access_token(self._caller, plugin.name, rejected=token)):
                break
            try:
                return await self._ask_or_run(tool, replace(context, access_token=token), action)
            except LoginRejected:
                continue
        else:
            # A token fresh from the service was refused, so the login is good and the request is not.
            raise ToolError(N_("{service} answered with status {status}."), service=plugin.name, status=401)
        if context.confirmed:
            raise ToolError(
                N_("You are no longer signed in to {service}. Ask again to sign in."), service=plugin.name
            )
        if not self._may_ask:
            raise ToolError(CANNOT_ASK)
        login = events.Login(plugin.name, await logins.begin(self._caller, plugin.name))
        return Result("failed", SIGN_IN.format(plugin.name), request=login)

    async def _ask_or_run(self, tool: Tool, context: ToolContext, action: Action) -> Result:
        arguments: Mapping[str, Any] = action.arguments
        if tool.consent and not context.confirmed and (consent := await tool.consent(context, arguments)):
            if not self._may_ask:
                raise ToolError(CANNOT_ASK)
            action = replace(action, staged=consent.staged, resume=consent.resume)
            return Result("pending", STAGED, request=await self._parts.stage(self._inbound, action, consent))
        if not (tool.read_only or context.confirmed or await self._inbound.is_first_effect()):
            raise ToolError(CUT_SHORT)
        try:
            text = mend(await tool.run(context, arguments))
        except Refused as refused:
            return replace(
                self._failed(refused), request=await self._parts.propose(self._inbound, refused.proposal)
            )
        if context.access_token:
            text = text.replace(context.access_token, BLANK)
        return Result("success", text or "(no output)", text or self._caller.say("Done."))

    def _failed(self, problem: UserError) -> Result:
        reason = mend(problem.said_in(self._caller.catalog))
        return Result(
            "failed",
            mend(f"Error: {problem}"),
            self._caller.say("That did not work. {reason}", reason=reason),
        )
