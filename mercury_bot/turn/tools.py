"""Runs a tool call. Logins and confirmations are handled here, so that no tool has to handle them."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, cast

from mercury_bot.confirmations import Action, Confirmed, Consent, RefusedWithProposal
from mercury_bot.i18n import N_, UserError
from mercury_bot.knowledge.for_model import ToolKnowledge
from mercury_bot.memory.confirmed_actions import CONFIRMED_ACTIONS, ERASING_A_CONVERSATION, FOR_THE_TEAM
from mercury_bot.memory.intent import mentions_reminding, off_the_loop
from mercury_bot.memory.offers import Offered
from mercury_bot.memory.tool_api import ToolMemory
from mercury_bot.memory.tool_writes import ToolWrites
from mercury_bot.models import Message, ToolCall
from mercury_bot.models.usage import Purpose
from mercury_bot.people.admission import DirectoryDown
from mercury_bot.plugins import LoginRejected, Plugin, Tool, ToolContext, ToolError
from mercury_bot.plugins.contract import Files, Helpers
from mercury_bot.rooms.formatting import quotes_the_chat
from mercury_bot.store import StoreError
from mercury_bot.tools.files import read_attachment
from mercury_bot.tools.knowledge import KNOWLEDGE
from mercury_bot.tools.reminders import cancel_reminder, set_reminder
from mercury_bot.tools.rooms import read_history
from mercury_bot.turn import events
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.scopes import READ_ONLY
from mercury_bot.turn.tool_registry import ToolSet
from mercury_bot.util.text import BLANK, one_line, sanitize, shorten

log = logging.getLogger(__name__)

LONGEST_DETAIL = 120
# The built-in plugins that change a person's data without asking. Memory has its own check.
CHANGE_OWN_DATA = ("profile", "reminders", "wiki")
# Mercury keeps no copy of a chat's history, and no second one of a file or a document.
_RESULTS_NOT_LOGGED = tuple(each.name for each in (read_history, read_attachment, *KNOWLEDGE.tools))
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
    """The text for the model and the tool log. Tokens and login URLs go only in `request`."""
    for_person: str = ""
    request: events.Pending | events.Login | None = None

    @property
    def ends_the_turn(self) -> bool:
        """A confirmation does. An offer is pending too, but is made only after the answer."""
        return self.outcome == "pending" and self.request is not None


class ToolRunner:
    def __init__(
        self,
        context: TurnContext,
        tools: ToolSet,
        helpers: Helpers | None = None,
        read_so_far: Sequence[Message] = (),
        files: Files | None = None,
        writes: ToolWrites | None = None,
    ) -> None:
        self._writes = writes
        self._files = files
        self._read_so_far = read_so_far
        self._context = context
        self._services = context.services
        self._caller = context.caller
        self._tools = tools
        self._helpers = helpers

    def status_line(self, call: ToolCall) -> tuple[str, str | None]:
        if call.name not in self._tools.tools:
            return self._caller.say("Trying a tool that does not exist"), None
        _, tool = self._tools.tools[call.name]
        detail = one_line(str((call.arguments or {}).get(tool.detail or "") or ""))
        return self._caller.say(tool.label), shorten(detail, LONGEST_DETAIL) or None

    async def call(self, call: ToolCall) -> Result:
        """Runs a call that the model made, or stages it if it needs a confirmation."""
        action = Action(call.name, call.arguments or {}, replay=call.replay)
        return await self._run(action, lambda: self._attempt(action, None, call.arguments is not None))

    async def run_confirmed(self, action: Action, confirmed: Confirmed) -> Result:
        """Runs an action that the person has confirmed."""

        async def in_time() -> Result:
            try:
                async with asyncio.timeout(self._services.settings.turn.stall_timeout_ms / 1000):
                    return await self._attempt(action, confirmed)
            except TimeoutError:
                raise ToolError(N_("That took too long and was stopped. It may have taken effect.")) from None

        # These actions are not logged, because the log would keep what they erase.
        if action.tool.removeprefix(FOR_THE_TEAM) in CONFIRMED_ACTIONS:
            return await self._catching_errors(action, self._run_own_action(action.tool, confirmed))
        return await self._run(action, in_time)

    async def _run_own_action(self, name: str, confirmed: Confirmed) -> Result:
        await self._caller.refresh()
        memory = (
            await self._context.memory.open_team() if name.startswith(FOR_THE_TEAM) else self._context.memory
        )
        # This comes first, because an erasure that is cut short is finished without this turn.
        if name in ERASING_A_CONVERSATION and self._context.rooms.here:
            await self._context.rooms.here.hide_earlier_messages()
        try:
            text = await CONFIRMED_ACTIONS[name.removeprefix(FOR_THE_TEAM)](memory, confirmed)
        except RefusedWithProposal as refused:
            return Result("failed", str(refused), str(refused), await self._context.propose(refused.proposal))
        return Result("success", text, text)

    async def _catching_errors(self, action: Action, attempt: Awaitable[Result]) -> Result:
        """Turns any exception into a failed result."""
        try:
            return await attempt
        except UserError as error:
            return self._failed(error)
        except Exception:
            log.exception("The tool %s failed", action.tool)
            return self._failed(
                UserError(N_("The tool failed unexpectedly. The operator's log has the cause."))
            )

    async def _run(self, action: Action, attempt: Callable[[], Awaitable[Result]]) -> Result:
        """Runs and logs an attempt. A change of identity ends the turn, so that no model reads the result."""
        await self._caller.refresh()
        self._caller.identity.holds_tool_results = True
        result = await self._catching_errors(action, attempt())
        # The tool has already run, and the next request is verified anyway.
        with suppress(StoreError, DirectoryDown):
            await self._caller.refresh()
        await self._log(action, result)
        return result

    async def _log(self, action: Action, result: Result) -> None:
        known = action.tool if action.tool in self._tools.tools else "(unknown)"
        self._services.plugins.calls[known, result.outcome] += 1
        context, origin = self._context, self._context.origin
        arguments = json.dumps(action.arguments, ensure_ascii=False)
        is_a_copy = result.outcome == "success" and action.tool in _RESULTS_NOT_LOGGED
        try:
            await context.tool_log.add(
                origin.channel,
                origin.conversation,
                action.tool,
                arguments,
                BLANK if is_a_copy else result.text,
            )
            await context.memory.log_event("page", context.wiki.touched)
            context.wiki.touched.clear()
        except StoreError as error:  # The tool has already run, so its result must still be reported.
            log.error("A call of %s could not be logged: %s", action.tool, error)

    async def _attempt(
        self, action: Action, confirmed: Confirmed | None, is_valid_json: bool = True
    ) -> Result:
        services, caller = self._services, self._caller
        if action.tool not in self._tools.tools:
            if server := services.plugins.mcp.down_server_of(action.tool, caller):
                raise ToolError(N_("{service} cannot be reached right now."), service=server)
            raise ToolError(N_("There is no such tool: {name}."), name=shorten(action.tool, LONGEST_DETAIL))
        if not is_valid_json:
            raise ToolError("The arguments were not a valid JSON object.")
        plugin, tool = self._tools.tools[action.tool]
        if self._context.origin.is_read_only and not tool.read_only:
            raise ToolError(READ_ONLY)
        context = self._tool_context(confirmed)
        if plugin.login:
            caller.require_direct_message()
            return await self._run_with_login(plugin, tool, context, action)
        return await self._ask_or_run(tool, context, action)

    @property
    def _has_outside_text(self) -> bool:
        """True if the model has been given passages, or text that a client program added."""
        return bool(self._context.knowledge.citations.given) or self._context.origin.has_text_from_the_client

    def _tool_context(self, confirmed: Confirmed | None) -> ToolContext:
        context = self._context
        writes = self._writes or ToolWrites(
            context.memory, context.offer, self._read_so_far, self._has_outside_text
        )
        return ToolContext(
            caller=context.caller,
            wiki=context.wiki,
            sites=context.sites,
            skills=self._tools.skills,
            memory=ToolMemory(
                context.memory, context.models.metered(Purpose.MEMORY), writes, context.is_attended
            ),
            models=context.models,
            reminders=context.reminders,
            receipts=context.memory.receipts,
            is_attended=context.is_attended,
            helpers=self._helpers,
            confirmed=confirmed,
            rooms=context.rooms,
            review=context.review,
            knowledge=ToolKnowledge(context.knowledge),
            files=cast(Files, self._files),  # No tool that reads files asks for a confirmation.
        )

    async def _run_with_login(
        self, plugin: Plugin, tool: Tool, context: ToolContext, action: Action
    ) -> Result:
        logins, token = self._services.logins, None
        for _ in range(2):
            if not (token := await logins.access_token(self._caller, plugin.name, rejected=token)):
                break
            try:
                return await self._ask_or_run(tool, replace(context, access_token=token), action)
            except LoginRejected:
                continue
        else:
            # The service refused a token that it had just issued, so the request is at fault, not the login.
            raise ToolError(N_("{service} answered with status {status}."), service=plugin.name, status=401)
        if context.confirmed:
            raise ToolError(
                N_("You are no longer signed in to {service}. Ask again to sign in."), service=plugin.name
            )
        if not self._context.is_attended:
            raise ToolError(CANNOT_ASK)
        login = events.Login(plugin.name, await logins.begin(self._caller, plugin.name))
        return Result("failed", SIGN_IN.format(plugin.name), request=login)

    async def _ask_or_run(self, tool: Tool, context: ToolContext, action: Action) -> Result:
        arguments: Mapping[str, Any] = action.arguments
        if not context.confirmed and (consent := await self._consent(tool, context, arguments)):
            if not self._context.is_attended:
                raise ToolError(CANNOT_ASK)
            action = replace(action, staged=consent.staged, resume=consent.resume)
            return Result("pending", STAGED, request=await self._context.stage(action, consent))
        if not (tool.read_only or context.confirmed or await self._context.origin.is_first_effect()):
            raise ToolError(CUT_SHORT)
        try:
            text = sanitize(await tool.run(context, arguments))
        except RefusedWithProposal as refused:
            return replace(self._failed(refused), request=await self._context.propose(refused.proposal))
        except Offered as offered:
            return Result("pending", str(offered), self._caller.say("Nothing has been saved yet."))
        if context.access_token:
            text = text.replace(context.access_token, BLANK)
        return Result("success", text or "(no output)", text or self._caller.say("Done."))

    async def _consent(
        self, tool: Tool, context: ToolContext, arguments: Mapping[str, Any]
    ) -> Consent | None:
        """Also asks before a change to a person's data that a chat message or outside text may order."""
        if tool.consent and (consent := await tool.consent(context, arguments)):
            return consent
        if tool.read_only or self._tools.tools[tool.name][0].name not in CHANGE_OWN_DATA:
            return None
        if not (context.rooms.has_read or self._has_outside_text or quotes_the_chat(self._read_so_far)):
            return None
        if tool is cancel_reminder:
            return await context.reminders.consent_to_cancel(arguments.get("id"))
        is_asked = tool is set_reminder and await off_the_loop(mentions_reminding, self._context.memory.typed)
        details = json.dumps(arguments, ensure_ascii=False, indent=2)
        return None if is_asked else Consent(f"{self._caller.say(tool.label)}?\n{shorten(details, 4000)}")

    def _failed(self, error: UserError) -> Result:
        reason = sanitize(error.said_in(self._caller.catalog))
        return Result(
            "failed",
            sanitize(f"Error: {error}"),
            self._caller.say("That did not work. {reason}", reason=reason),
        )
