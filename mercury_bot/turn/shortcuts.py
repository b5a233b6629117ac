"""Answers some messages by code, without a model.

`remember: …` and `pin this: …` are always answered here. So is a plain request to remember, remind, cancel
a reminder or use a name, when the model has no tools or is too small to be trusted to call them.
"""

import re
from contextlib import suppress

from mercury_bot.i18n import UserError
from mercury_bot.memory.intent import (
    Shortcut,
    fact_to_remember,
    may_be_a_question,
    names_a_reminder,
    reminder_to_cancel,
    reminder_to_set,
    thing_to_cancel,
    words_in,
)
from mercury_bot.memory.saving import Conflict
from mercury_bot.models import ModelError, Traits
from mercury_bot.people import Caller
from mercury_bot.people.name_extraction import name_in
from mercury_bot.turn.answer_builder import Answer, waiting_status
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.errors import explained
from mercury_bot.turn.events import Final
from mercury_bot.turn.scopes import require_a_writer
from mercury_bot.turn.small_models import is_trusted_with_tools
from mercury_bot.util.text import escape_markdown

_REMIND_OTHERS = re.compile(r"(?:(?:can|could) you )?(?:please )?remind ([@#].{1,1200})", re.IGNORECASE)
LONGEST_CLAIM = 500


async def answer_by_code(
    context: TurnContext, text: str, shortcut: Shortcut | None, has_files: bool
) -> Final | None:
    """Returns the reply if code can handle the message, or None if the model should answer."""
    if shortcut:
        return await _save_fact(context, shortcut)
    if has_files or context.rooms.is_overheard or is_trusted_with_tools(context.models.current.known_traits):
        return None
    fact, reminder, name = fact_to_remember(text), reminder_to_set(text), name_in(text, was_asked=False)
    for_others = found[1] if (found := _REMIND_OTHERS.fullmatch(text.strip())) else None
    cancelled = await _number_to_cancel(context, text)
    if not (fact or reminder or name or for_others or cancelled):
        return None
    if not (traits := await _traits(context)) or is_trusted_with_tools(traits):
        return None
    if fact:
        return await _save_fact(context, Shortcut(pin=False, text=fact))
    try:
        require_a_writer(context.origin)
        # After an earlier try has cancelled one, another may be the only one that fits.
        if cancelled and await context.origin.is_first_effect():
            return Final(escape_markdown(await context.reminders.cancel(cancelled)))
        if for_others:
            return await _remind_others(context, for_others)
        if reminder:
            reminders = context.reminders
            added = await reminders.add(*await reminders.split(reminder), False, reminders.destination())
            return Final(escape_markdown(await reminders.receipt(added)))
        return Final(await save_name(context.caller, name)) if name else None
    except UserError as error:
        # A model with tools may still understand the request. One without would falsely say that it is done.
        may_try = traits.calls_tools and not (cancelled or context.origin.is_read_only)
        if may_try or (reminder and may_be_a_question(reminder)):
            return None
        return explained(error, context.caller)


async def _number_to_cancel(context: TurnContext, text: str) -> str | None:
    """Returns the number of the caller's reminder that the message asks to cancel, if exactly one fits."""
    if not (named := reminder_to_cancel(text)):
        return None
    accounts = context.caller.person.accounts
    fitting = [
        str(each.id)
        for each in await context.reminders.all()
        if each.set_by in accounts or each.author in accounts
        if (named == str(each.id) if isinstance(named, str) else named <= words_in(each.text))
    ]
    return fitting[0] if len(fitting) == 1 else None


def say_if_nothing_was_cancelled(context: TurnContext, answer: Answer) -> None:
    """A small model often says that it has cancelled a reminder, and calls no tool."""
    typed, has_acted = context.memory.typed, answer.changed_with or answer.has_asked_person
    if has_acted or is_trusted_with_tools(context.models.current.known_traits) or not thing_to_cancel(typed):
        return
    has_acted_before = context.origin.delivery and context.origin.delivery.had_effects
    if not has_acted_before and names_a_reminder(f"{typed} {answer.text[:LONGEST_CLAIM]}"):
        context.memory.receipts.append(
            context.caller.say("No reminder was cancelled. Send /reminders to see them, with their numbers.")
        )


async def _remind_others(context: TurnContext, request: str) -> Final:
    reminders = context.reminders
    to, rest = await reminders.addressed(request)
    schedule, text = await reminders.split(rest.rstrip(".!?"))
    if not to.recipient:
        return Final(escape_markdown(await reminders.receipt(await reminders.add(schedule, text, False, to))))
    context.turn.emit(await context.propose(await reminders.proposal(schedule, text, False, to)))
    return Final(note := context.caller.say("This needs your confirmation."), pending_note=note)


async def save_name(caller: Caller, name: str) -> str:
    await caller.save(name=name)
    return caller.say("Nice to meet you, {name}. You can change that with /name.", name=escape_markdown(name))


async def _traits(context: TurnContext) -> Traits | None:
    with suppress(ModelError):  # The ordinary path will meet the same failure, and report it.
        async with context.turn.interruptible(context.services.settings.turn.stall_timeout_ms):
            return await context.models.traits(
                lambda wait: context.turn.progress(waiting_status(context.caller, wait))
            )
    return None


async def _save_fact(context: TurnContext, shortcut: Shortcut) -> Final:
    memory = context.memory
    try:
        require_a_writer(context.origin)
        memory = await memory.open_team() if shortcut.is_for_the_team else memory
        await memory.save(shortcut.text, shortcut.pin)
    except UserError as error:
        if isinstance(error, Conflict):
            context.turn.emit(await context.propose(memory.propose_replacement(error)))
        return explained(error, context.caller)
    return Final("\n\n".join(map(escape_markdown, context.memory.take_receipts())))
