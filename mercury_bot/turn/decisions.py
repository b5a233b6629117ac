"""What happens when a person confirms or declines an action. No model takes part in the decision."""

from mercury_bot.confirmations import Decision
from mercury_bot.store import issued
from mercury_bot.turn.context import Parts
from mercury_bot.turn.events import Failure, Final, Settled
from mercury_bot.turn.handle import Turn
from mercury_bot.turn.reply import converse, record
from mercury_bot.turn.request import Inbound
from mercury_bot.turn.tools import Toolbox
from mercury_bot.util import clock
from mercury_bot.util.rate_limit import RateLimit
from mercury_bot.util.text import literal, shorten

WRONG_GUESSES_PER_MINUTE = 10
LONGEST_RECEIPT = 4000


class Decisions:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._wrong_guesses = RateLimit(WRONG_GUESSES_PER_MINUTE, clock.MINUTE)

    async def settle(self, inbound: Inbound, decision: Decision, turn: Turn) -> Final | Failure:
        """Nothing interrupts the action once its token is spent, not even the person leaving."""
        parts, confirmations = self._parts, self._parts.confirmations(inbound)
        is_first_try = await inbound.is_first_effect()
        if not (spent := await confirmations.spend(decision)):
            if not is_first_try:
                cut_short = inbound.caller.say(
                    "I was interrupted while doing that. It may have taken effect, so check first."
                )
                return Final(cut_short, failed=True)
            turn.emit(Settled(False, retry_after_seconds=await self._throttle(inbound, decision.token)))
            dead = inbound.caller.say(
                "That confirmation is not valid here. It may have expired or been used."
            )
            return Final(dead, failed=True)
        if decision.decline:
            turn.emit(Settled(True, id=spent.id, declined=True))
            return Final(await self._declined(inbound, spent.summary))

        await parts.plugins.mcp.prepare(inbound.caller, parts.logins, spent.action.tool)
        result = await Toolbox(parts, inbound, await parts.visit(inbound)).carry_out(
            spent.action, spent.confirmed
        )
        succeeded = result.outcome == "success"
        if succeeded and spent.action.resume and not inbound.decision:
            turn.emit(Settled(True, id=spent.id))
            return await converse(parts, inbound, turn, (spent.action, result.text))
        if succeeded and spent.action.resume and inbound.conversation:
            await confirmations.keep_result(spent.action, result.text)
            turn.emit(Settled(True, resume=True, id=spent.id))
            return Final("")
        receipt = literal(shorten(result.for_person, LONGEST_RECEIPT))
        await record(parts, inbound, receipt)
        turn.emit(Settled(True, id=spent.id))
        return Final(receipt, failed=not succeeded)

    async def resume(self, inbound: Inbound, turn: Turn) -> Final | Failure:
        if result := await self._parts.confirmations(inbound).take_result():
            return await converse(self._parts, inbound, turn, result)
        return Final(inbound.caller.say("That result is no longer available. Ask again."), failed=True)

    async def decline_all(self, inbound: Inbound, turn: Turn) -> list[str]:
        receipts = []
        for pending in await self._parts.confirmations(inbound).decline_all():
            turn.emit(Settled(True, id=pending.id, declined=True))
            receipts.append(await self._declined(inbound, pending.summary))
        return receipts

    async def _declined(self, inbound: Inbound, summary: str) -> str:
        headline = literal(shorten(summary.partition("\n")[0].rstrip(": "), 300))
        text = inbound.caller.say("Declined, so nothing was done: {summary}", summary=headline)
        await record(self._parts, inbound, text)
        return text

    async def _throttle(self, inbound: Inbound, token: str | None) -> int:
        """Seconds to wait. A token that is merely spent or late is no guess."""
        real = await self._parts.database.read(issued.known, [issued.as_typed(token or "")])
        if real or not token:
            return 0
        seconds = self._wrong_guesses.seconds_to_wait(inbound.caller.person.id)
        self._wrong_guesses.count(inbound.caller.person.id)
        return seconds
