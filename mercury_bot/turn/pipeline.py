"""The life of a turn: check the limits, wait in line, open the context, and answer the request."""

import asyncio

from mercury_bot.auth.api_tokens import Scope
from mercury_bot.auth.redaction import redact
from mercury_bot.confirmations import Decision
from mercury_bot.linking.codes import code_in
from mercury_bot.people import Audience, Caller
from mercury_bot.plugins.commands import without_ask
from mercury_bot.turn import client_history, decisions, reply, scopes
from mercury_bot.turn.command_runner import run_command
from mercury_bot.turn.context import Services, TurnContext
from mercury_bot.turn.direct_tools import run_tool
from mercury_bot.turn.errors import OutOfScope, TooLong, TooMany, TurnRefused, ending_for, queue_is_full
from mercury_bot.turn.events import Ending, Final
from mercury_bot.turn.files.receiving import reply_to_files
from mercury_bot.turn.request import Message, Opening, Origin, Request, Resume, ScheduledPrompt, ToolRequest
from mercury_bot.turn.running import ActiveTurns, Cause, QueueKey, Turn
from mercury_bot.util import clock
from mercury_bot.util.rate_limit import RateLimit
from mercury_bot.util.text import find_unstorable

MAX_TEXT_CHARS = 100_000


async def answer(context: TurnContext, request: Request) -> Ending:
    match request:
        case Message():
            return await _answer_message(context, request)
        case Opening():
            return await reply.to_opening(context)
        case Decision():
            return await decisions.settle(context, request)
        case Resume():
            return await decisions.resume(context)
        case ScheduledPrompt(text):
            return await reply.to_scheduled_prompt(context, text)
        case ToolRequest():
            return await run_tool(context, request)


async def _answer_message(context: TurnContext, message: Message) -> Ending:
    """Link codes, confirmations and commands are handled by code, and never reach the model."""
    services, text = context.services, without_ask(message.text)
    if kept := context.origin.history:
        context.latest_offer_id = await client_history.offer_on_show(context, kept)
    if ending := await decisions.answer_to_offer(context, "" if message.files else text):
        return ending
    if code := code_in(text):
        is_first_try = await context.origin.is_first_effect()
        return Final(await services.linking.redeem(context.caller, code, is_first_try))
    token, text = await redact(services.database, text)
    if token:
        scopes.require_a_writer(context.origin)
        return await decisions.settle(context, Decision(token))
    if invoked := context.commands.match(text):
        return await run_command(context, *invoked, has_files=bool(message.files))
    if message.files:
        return await reply_to_files(context, text, message.files)
    return await decisions.with_hint_to_confirm(context, text, await reply.to_message(context, text))


class Pipeline:
    def __init__(self, services: Services) -> None:
        self.activity = ActiveTurns()
        self._services = services
        self._rate = RateLimit(services.settings.turn.per_minute, clock.MINUTE)
        self._start_lock = asyncio.Lock()

    def start(self, origin: Origin, request: Request, is_accepted: bool = False) -> Turn:
        """Raises `TurnRefused` at once, or returns a turn that will end with a `Final` or a `Failure`.

        Pass `is_accepted` for a request that has been through `accept`.
        """
        caller, text = origin.caller, request.text if isinstance(request, Message) else ""
        _check_text(caller, text)
        self.check_scope(caller, origin.scope, request)
        command, _ = self._services.commands.for_roles(caller.roles).match(text) or (None, "")
        is_urgent = command is not None and command.jumps_the_queue
        queue = None
        if origin.conversation and not is_urgent:
            queue = Audience(caller).space.key, origin.channel, origin.conversation
        is_exempt = isinstance(request, ScheduledPrompt) or (
            is_urgent and not (command and command.is_rate_limited)
        )
        if not (is_exempt or is_accepted):
            self._count_or_refuse(caller, queue)
        self._services.queues.join(queue, turn := Turn())
        task = asyncio.create_task(self._run(origin, request, turn, queue, is_urgent))
        self.activity.follow(origin, turn, task)
        return turn

    async def start_when_allowed(self, origin: Origin, request: Request) -> Turn:
        """Starts a turn for a message that was accepted earlier, and so waits out a limit of rate."""
        while True:
            try:
                return self.start(origin, request)
            except TooMany as refused:
                async with origin.waiting():
                    await asyncio.sleep(refused.retry_after_seconds)

    def accept(self, caller: Caller, request: Request) -> None:
        """Checks and counts a request that is stored now and started later. Raises `TurnRefused`."""
        _check_text(caller, request.text if isinstance(request, Message) else "")
        self._check_rate(caller)
        self._rate.count(caller.person.id)

    def check_scope(self, caller: Caller, scope: Scope | None, request: Request) -> None:
        """Raises `OutOfScope` for a request that a named API token may not make."""
        if scope and not scopes.is_within(scope, request, self._services.commands.for_roles(caller.roles)):
            raise OutOfScope(caller.say(scopes.NOT_WITH_A_TOKEN))

    async def _run(
        self, origin: Origin, request: Request, turn: Turn, queue: QueueKey, is_urgent: bool
    ) -> None:
        services, caller = self._services, origin.caller
        is_attended = not isinstance(request, ScheduledPrompt)
        try:
            async with services.queues.first_in_line(queue, turn) as had_to_wait:
                if had_to_wait:  # The caller's settings, accounts or roles may have changed meanwhile.
                    if is_attended:  # A scheduled prompt stays with the person who set it.
                        await caller.reload()
                    await caller.refresh()
                turn.begin()
                if not is_urgent:
                    await self._stagger_start()
                if is_attended:
                    await services.activity.note(caller)
                # A token that only reads cannot confirm, so nothing is asked or offered.
                can_be_asked = is_attended and not origin.is_read_only
                ending = await answer(await TurnContext.open(services, origin, turn, can_be_asked), request)
            is_deferred = isinstance(request, Decision) and request.defers_result
            # News of a linked account is shown once, so it waits for a place where a person surely reads it.
            shows_notices = not (
                is_deferred or origin.scope or origin.history or isinstance(request, ToolRequest)
            )
            if isinstance(ending, Final) and not ending.interrupted and shows_notices:
                ending.notices = [*ending.notices, *await services.linking.take_notices(caller)]
            turn.emit(ending)
        except Exception as error:
            turn.emit(ending_for(error, caller))

    async def _stagger_start(self) -> None:
        """Turns that arrive together start one at a time, so that the answers under way keep streaming."""
        async with self._start_lock:
            await asyncio.sleep(0)

    def _check_rate(self, caller: Caller) -> None:
        if seconds := self._rate.seconds_to_wait(caller.person.id):
            message = caller.catalog.say_count(
                "You are sending messages too quickly. Try again in {count} second.",
                "You are sending messages too quickly. Try again in {count} seconds.",
                seconds,
            )
            raise TooMany(message, seconds)

    def _count_or_refuse(self, caller: Caller, queue: QueueKey) -> None:
        self._check_rate(caller)
        if self._services.queues.length(queue) > self._services.settings.turn.max_queued:
            raise queue_is_full(caller)
        self._rate.count(caller.person.id)

    async def close(self) -> None:
        """Interrupts every turn, and waits until each has stored what it had."""
        while under_way := self.activity.under_way:
            for turn in under_way.values():
                turn.interrupt(Cause.SHUTDOWN)
            await asyncio.wait(under_way)


def _check_text(caller: Caller, text: str) -> None:
    if len(text) > MAX_TEXT_CHARS:
        raise TooLong(
            caller.say("That message is too long. The limit is {limit} characters.", limit=MAX_TEXT_CHARS)
        )
    if find_unstorable(text):
        raise TurnRefused(
            caller.say("That message is not valid text: it holds a NUL character or a lone surrogate.")
        )
