"""Handles a person's decision to confirm or decline an action. No model takes part in the decision."""

import json
from dataclasses import replace

from mercury_bot.confirmations import Decision
from mercury_bot.confirmations.pending_actions import LIFETIME
from mercury_bot.conversations import Entry
from mercury_bot.memory.intent import yes_or_no
from mercury_bot.people import audit
from mercury_bot.store import one_time_codes
from mercury_bot.turn import reply
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.events import Ending, Final, Settled
from mercury_bot.turn.tools import ToolRunner
from mercury_bot.util.text import escape_markdown, shorten

WRONG_TOKENS_PER_MINUTE = 10
LONGEST_RECEIPT = 4000


async def settle(context: TurnContext, decision: Decision) -> Ending:
    """Runs or declines the action. Once its token is spent nothing interrupts it, not even a disconnect."""
    services, turn, say = context.services, context.turn, context.caller.say
    is_first_try = await context.origin.is_first_effect()
    if not (consumed := await context.confirmations.consume(decision)):
        if not is_first_try:
            return Final(
                say("I was interrupted while doing that. It may have taken effect, so check first."),
                failed=True,
            )
        turn.emit(Settled(False, retry_after_seconds=await _count_wrong_token(context, decision.token)))
        return Final(
            say("That confirmation is not valid here. It may have expired or been used."), failed=True
        )
    if decision.decline:
        return Final(await context.decline(consumed))

    subject = audit.subject_for(context.audience.space)
    entry = context.caller.account, audit.Action.CONFIRMED, subject, consumed.action.tool
    await context.audience.database.write(audit.record, *entry)
    await services.plugins.mcp.prepare(context.caller, services.logins, consumed.action.tool)
    tools = services.plugins.for_caller(context.caller, context.memory.settings)
    result = await ToolRunner(context, tools).run_confirmed(consumed.action, consumed.confirmed)
    succeeded = result.outcome == "success"
    turn.links.add(result.text, json.dumps(consumed.action.arguments, ensure_ascii=False))
    receipts = [each for each in context.memory.take_receipts() if each not in result.text]
    if succeeded and consumed.action.resume and not decision.defers_result:
        turn.emit(Settled(True, id=consumed.id))
        await context.reload()
        context.memory.receipts += receipts
        return await reply.to_result(context, consumed.action, result.text)
    if succeeded and consumed.action.resume and context.transcript:
        await context.confirmations.keep_result(consumed.action, result.text)
        turn.emit(Settled(True, resume=True, id=consumed.id))
        return Final("")
    receipt = escape_markdown("\n\n".join((shorten(result.for_person, LONGEST_RECEIPT), *receipts)))
    await context.record(receipt)
    turn.emit(Settled(True, id=consumed.id))
    if result.request:
        turn.emit(result.request)
    return Final(receipt, failed=not succeeded)


async def answer_to_offer(context: TurnContext, text: str) -> Ending | None:
    """Settles the latest offer if the message is a bare "yes" or "no". After any other message, only the
    offer's button or token can."""
    offer_id, caller, delivery = context.latest_offer_id, context.caller, context.origin.delivery
    if not offer_id:
        return None
    if (is_yes := yes_or_no(text)) is None:
        # A message that is handed over again after a crash may be the one that led to the offer.
        if not (delivery and delivery.is_repeat):
            await context.confirmations.stop_accepting_yes(offer_id)
        return None
    transcript, key = context.transcript, delivery.key if delivery else None
    if transcript and not (key and await transcript.exchange_of(key)):
        entry = Entry("user", text, context.began_at, caller.account, caller.time_zone, delivery=key)
        await transcript.append(replace(entry, speaker=context.memory.speaker))
    return await settle(context, Decision(id=offer_id, decline=not is_yes))


async def with_hint_to_confirm(context: TurnContext, text: str, ending: Ending) -> Ending:
    """Tells a person who typed "yes" at a card that this did not confirm it."""
    if yes_or_no(text) and isinstance(ending, Final):
        waiting = await context.confirmations.pending_here()
        if any(each.expires_at - LIFETIME < context.began_at for each in waiting if not each.is_offer):
            ending.notices = [
                *ending.notices,
                context.caller.say("“Yes” does not confirm a card. Use its button or its code."),
            ]
    return ending


async def resume(context: TurnContext) -> Ending:
    if deferred := await context.confirmations.take_result():
        return await reply.to_result(context, *deferred)
    return Final(context.caller.say("That result is no longer available. Ask again."), failed=True)


async def _count_wrong_token(context: TurnContext, token: str | None) -> int:
    """Returns the seconds to wait. A real token that is spent or expired does not count as a guess."""
    services, person_id = context.services, context.caller.person.id
    real = await services.database.read(one_time_codes.known, [one_time_codes.as_typed(token or "")])
    if real or not token:
        return 0
    seconds = services.wrong_tokens.seconds_to_wait(person_id)
    services.wrong_tokens.count(person_id)
    return seconds
