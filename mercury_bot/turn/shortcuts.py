"""Messages that code answers with no model.

`remember: …` and `pin this: …` always are. So is a plain request to remember, remind or use a name, when
the model has no tools or is too small to be trusted to call them.
"""

from contextlib import suppress

from mercury_bot.i18n import UserError
from mercury_bot.memory import Visit
from mercury_bot.memory.confirmed_actions import replacement
from mercury_bot.memory.intent import Shortcut, fact_to_keep, may_ask_to_be_told, reminder_to_set
from mercury_bot.memory.saving import Conflict, Wording, retain_one
from mercury_bot.models import ModelError, Traits
from mercury_bot.people.introductions import name_in
from mercury_bot.tools.reminders import reminders_of
from mercury_bot.turn.answer import waiting_status
from mercury_bot.turn.context import Parts
from mercury_bot.turn.errors import explained
from mercury_bot.turn.events import Final
from mercury_bot.turn.handle import Turn
from mercury_bot.turn.opening import save_name
from mercury_bot.turn.request import Inbound
from mercury_bot.util.text import literal


async def answer_by_code(
    parts: Parts, inbound: Inbound, turn: Turn, visit: Visit, shortcut: Shortcut | None
) -> Final | None:
    """None if the model should answer."""
    if shortcut:
        return await _keep(parts, inbound, turn, visit, shortcut)
    if inbound.attachments or _does_them_itself(visit.model.known_traits):
        return None
    text = inbound.text
    fact, reminder, name = fact_to_keep(text), reminder_to_set(text), name_in(text, was_asked=False)
    if not (fact or reminder or name):
        return None
    if not (traits := await _traits(parts, turn, visit)) or _does_them_itself(traits):
        return None
    if fact:
        return await _keep(parts, inbound, turn, visit, Shortcut(pin=False, text=fact))
    try:
        if reminder:
            reminders = reminders_of(visit)
            added = await reminders.add(*await reminders.split(reminder), False, reminders.destination())
            return Final(literal(await reminders.receipt(added)))
        return Final(await save_name(visit.caller, name)) if name else None
    except UserError as problem:
        # A model with tools may still make sense of it. One without would only say that it is done.
        if traits.calls_tools or (reminder and may_ask_to_be_told(reminder)):
            return None
        return explained(problem, visit.caller)


def _does_them_itself(traits: Traits | None) -> bool:
    return traits is not None and traits.calls_tools and not traits.is_small


async def _traits(parts: Parts, turn: Turn, visit: Visit) -> Traits | None:
    with suppress(ModelError):  # the ordinary path meets the same failure, and reports it
        async with turn.interruptible(parts.settings.turn.stall_timeout_ms):
            return await visit.traits(lambda wait: turn.progress(waiting_status(visit.caller, wait)))
    return None


async def _keep(parts: Parts, inbound: Inbound, turn: Turn, visit: Visit, shortcut: Shortcut) -> Final:
    try:
        await retain_one(visit, Wording(shortcut.text), shortcut.pin)
    except UserError as problem:
        if isinstance(problem, Conflict):
            turn.emit(await parts.propose(inbound, replacement(visit, problem)))
        return explained(problem, visit.caller)
    return Final("\n\n".join(map(literal, visit.take_receipts())))
