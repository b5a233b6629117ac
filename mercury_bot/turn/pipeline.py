"""The life of a turn: check the limits, wait in line, intercept, or else let the model answer."""

import asyncio
from collections.abc import Hashable
from functools import partial

from mercury_bot import clock
from mercury_bot.commands import CommandContext
from mercury_bot.conversations import Archive, Transcript
from mercury_bot.people import InvalidSetting
from mercury_bot.rate import RateLimit
from mercury_bot.text import literal
from mercury_bot.turn.conversing import converse
from mercury_bot.turn.endings import ending_for
from mercury_bot.turn.events import Failure, Final
from mercury_bot.turn.handle import Cause, Turn
from mercury_bot.turn.inbound import Inbound, TooMany
from mercury_bot.turn.lanes import Lanes
from mercury_bot.turn.parts import Parts


class Pipeline:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._rate = RateLimit(parts.settings.turn.per_minute, clock.MINUTE)
        self._lanes = Lanes()
        self._running: dict[Turn, asyncio.Task[None]] = {}

    def start(self, inbound: Inbound) -> Turn:
        """Raises `TurnRefused` at once, or returns a turn that will end with a `Final` or a `Failure`."""
        inbound.check()
        turn, transcript = Turn(), self._transcript(inbound)
        invoked = self._parts.commands.match(inbound.text)
        urgent = invoked is not None and invoked[0].jumps_the_queue
        lane = transcript.address if transcript and not urgent else turn
        if not urgent:
            self._count_or_refuse(inbound, lane)
        at_the_front = self._lanes.join(lane, turn)
        self._running[turn] = asyncio.create_task(self._run(inbound, turn, lane, at_the_front))
        return turn

    async def delete(self, transcript: Transcript) -> bool:
        self._lanes.stop_front(transcript.address)
        deleted = await transcript.delete()
        self._parts.histories.forget(transcript)
        return deleted

    async def close(self) -> None:
        """Interrupts every turn, and waits until what each had is stored."""
        while self._running:
            for turn in self._running:
                turn.interrupt(Cause.SHUTDOWN)
            await asyncio.wait(self._running.values())

    async def _run(self, inbound: Inbound, turn: Turn, lane: Hashable, at_the_front: asyncio.Event) -> None:
        try:
            if not at_the_front.is_set():
                async with turn.interruptible():
                    await at_the_front.wait()
                await inbound.caller.refresh()  # an earlier turn may have changed their settings
            turn.emit(await self._answer(inbound, turn))
        except Exception as error:
            turn.emit(ending_for(error, inbound.caller))
        finally:
            self._lanes.leave(lane, turn)
            del self._running[turn]

    async def _answer(self, inbound: Inbound, turn: Turn) -> Final | Failure:
        caller, transcript = inbound.caller, self._transcript(inbound)
        if inbound.opening and caller.person.name:
            return Final("")
        if invoked := self._parts.commands.match(inbound.text):
            command, argument = invoked
            stop = partial(self._lanes.stop_front, transcript and transcript.address)
            try:
                return Final(
                    await command.run(
                        CommandContext(caller, transcript, self._parts.commands, stop), argument
                    )
                )
            except InvalidSetting as invalid:
                return Final(literal(str(invalid)))
        return await converse(self._parts, inbound, transcript, turn)

    def _count_or_refuse(self, inbound: Inbound, lane: Hashable) -> None:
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

    def _transcript(self, inbound: Inbound) -> Transcript | None:
        archive = Archive(self._parts.database, inbound.caller.space, inbound.channel)
        return archive.transcript(inbound.conversation) if inbound.conversation else None
