"""The life of a turn: check the limits, wait in line, intercept, or else let the model answer."""

import asyncio
from dataclasses import replace
from functools import partial

from mercury_bot.auth.redaction import screen
from mercury_bot.commands import Command, CommandContext, ConsoleQuestion, Download, SignInLink, without_ask
from mercury_bot.confirmations import Decision
from mercury_bot.confirmations.allowed_sites import AllowedSites
from mercury_bot.conversations import Transcript
from mercury_bot.i18n import UserError
from mercury_bot.linking.codes import code_in
from mercury_bot.memory.confirmed_actions import Proposal
from mercury_bot.memory.erase.erasing import erase_conversation
from mercury_bot.people import Caller
from mercury_bot.turn.activity import Activity
from mercury_bot.turn.attachments import converse_with_files
from mercury_bot.turn.briefing import preview
from mercury_bot.turn.console import consult
from mercury_bot.turn.context import Parts
from mercury_bot.turn.decisions import Decisions
from mercury_bot.turn.errors import ending_for, explained
from mercury_bot.turn.events import Failure, File, Final, Login
from mercury_bot.turn.handle import Cause, Turn
from mercury_bot.turn.opening import settled_opening
from mercury_bot.turn.queues import Lane, TurnQueues
from mercury_bot.turn.reply import converse
from mercury_bot.turn.request import Inbound, TooMany
from mercury_bot.util import clock
from mercury_bot.util.rate_limit import RateLimit


class Pipeline:
    def __init__(self, parts: Parts) -> None:
        self.activity = Activity()
        self._parts = parts
        self._decisions = Decisions(parts)
        self._rate = RateLimit(parts.settings.turn.per_minute, clock.MINUTE)
        self._lanes = TurnQueues(parts.peers)
        self._doorway = asyncio.Lock()
        self._running: dict[Turn, asyncio.Task[None]] = {}

    def start(self, inbound: Inbound) -> Turn:
        """Raises `TurnRefused` at once, or returns a turn that will end with a `Final` or a `Failure`."""
        inbound.check()
        turn, transcript = Turn(), self._parts.transcript(inbound)
        invoked = self._parts.commands.match(inbound.text)
        urgent = invoked is not None and invoked[0].jumps_the_queue
        lane = transcript.address if transcript and not urgent else None
        if not (urgent or inbound.scheduled) or (invoked and invoked[0].is_rate_limited):
            self._count_or_refuse(inbound, lane)
        self._lanes.join(lane, turn)
        self._running[turn] = asyncio.create_task(self._run(inbound, turn, lane))
        self.activity.follow(inbound, turn, self._running[turn])
        return turn

    async def _run(self, inbound: Inbound, turn: Turn, lane: Lane) -> None:
        try:
            async with self._lanes.at_the_front(lane, turn) as had_to_wait:
                if had_to_wait:  # their settings, accounts or roles may have changed meanwhile
                    if not inbound.scheduled:  # a scheduled prompt belongs to the person who set it
                        await inbound.caller.reload()
                    await inbound.caller.refresh()
                ending = await self._answer(inbound, turn)
            if isinstance(ending, Final) and not (ending.interrupted or inbound.decision):
                ending.notices = [*ending.notices, *await self._parts.linking.take_notices(inbound.caller)]
            turn.emit(ending)
        except Exception as error:
            turn.emit(ending_for(error, inbound.caller))
        finally:
            del self._running[turn]

    async def _answer(self, inbound: Inbound, turn: Turn) -> Final | Failure:
        parts = self._parts
        turn.begin()
        if inbound.scheduled:
            return await converse(parts, inbound, turn)
        if decision := inbound.decision or inbound.pressed:
            return await self._decisions.settle(inbound, decision, turn)
        if inbound.resume:
            return await self._decisions.resume(inbound, turn)
        if inbound.opening and (ending := await settled_opening(inbound.caller, parts.transcript(inbound))):
            return ending
        if code := code_in(text := without_ask(inbound.text)):
            return Final(await parts.linking.redeem(inbound.caller, code, await inbound.is_first_effect()))
        token, text = await screen(parts.database, text)
        if token:
            return await self._decisions.settle(inbound, Decision(token), turn)
        if invoked := parts.commands.match(text):
            return await self._command(inbound, turn, *invoked)
        await self._file_in()
        return await converse_with_files(parts, replace(inbound, text=text), turn)

    async def _file_in(self) -> None:
        """A crowd that arrives at once starts one at a time, so that the answers under way keep flowing."""
        async with self._doorway:
            await asyncio.sleep(0)

    async def _command(self, inbound: Inbound, turn: Turn, command: Command, argument: str) -> Final:
        parts, visit = self._parts, await self._parts.visit(inbound)
        context = CommandContext(
            inbound.caller,
            visit.transcript,
            parts.commands,
            partial(self._lanes.stop_front, visit.transcript.address if visit.transcript else None),
            partial(self._decisions.decline_all, inbound, turn),
            parts.linking,
            parts.logins,
            AllowedSites(inbound.caller),
            visit,
            parts.sessions,
            parts.sign_ins,
            partial(preview, parts, visit),
            parts.plugins.mcp,
        )
        try:
            match await command.run(context, argument):
                case Proposal() as proposal:
                    turn.emit(await parts.propose(inbound, proposal))
                    ending = Final(
                        note := inbound.caller.say("This needs your confirmation."), pending_note=note
                    )
                case Download(text, name, content):
                    ending = Final(text, file=File(name, content))
                case SignInLink(text, url):
                    turn.emit(Login("Mercury", url))
                    ending = Final(text)
                case ConsoleQuestion(model, question):
                    ending = await consult(parts, visit, turn, model, question)
                case str(text):
                    ending = Final(text)
        except UserError as problem:
            ending = explained(problem, inbound.caller)
        await inbound.caller.verify()  # reading pages makes no transaction, and so no check
        if inbound.files:
            ending.notices = [inbound.caller.say("A command reads no files. Send them in another message.")]
        ending.private = command.is_private
        return ending

    def _count_or_refuse(self, inbound: Inbound, lane: Lane) -> None:
        caller = inbound.caller
        if seconds := self._rate.seconds_to_wait(caller.person.id):
            message = caller.catalog.say_count(
                "You are sending messages too quickly. Try again in {count} second.",
                "You are sending messages too quickly. Try again in {count} seconds.",
                seconds,
            )
            raise TooMany(message, seconds)
        if self._lanes.length(lane) > self._parts.settings.turn.max_queued:
            raise TooMany(
                caller.say("Too many messages are waiting in this conversation. Let me catch up."), 1
            )
        self._rate.count(caller.person.id)

    async def delete(self, caller: Caller, transcript: Transcript) -> bool:
        """Stops its turns too, which would bring it back."""
        await self._lanes.stop_all(transcript.address)
        deleted = await erase_conversation(self._parts.memories.of_caller(caller), transcript)
        self._parts.histories.forget(transcript)
        return deleted

    async def close(self) -> None:
        """Interrupts every turn, and waits until what each had is stored."""
        while self._running:
            for turn in self._running:
                turn.interrupt(Cause.SHUTDOWN)
            await asyncio.wait(self._running.values())
