"""The tools that set, list and cancel reminders. Code parses the time, and shows the person the result."""

import asyncio
from dataclasses import asdict
from typing import Annotated

from pydantic import Field

from mercury_bot.plugins import N_, Consent, Plugin, Schedule, ToolContext, ToolError, UserError, tool

WHEN = "The time in the person's own words: 'in 20 minutes', 'tomorrow at 9am', 'every Friday at 16:00'"
TRY_AGAIN = (
    "Nothing was set. Call set_reminder again with only the time in `when`, such as "
    "'tomorrow at 5pm' or 'in 20 minutes'. If the person did not say which time, ask them."
)


def _require_a_person(context: ToolContext) -> None:
    if not context.is_attended:
        raise ToolError("Refused: a scheduled prompt cannot set or cancel reminders.")


async def _read(context: ToolContext, when: str, text: str) -> Schedule:
    reminders = context.reminders
    try:
        await reminders.check_is_ahead(schedule := await reminders.read(when, text))
    except UserError as error:
        # The model reads the exception's text. The person still reads only the translated reason.
        error.args = (f"{error} {TRY_AGAIN}",)
        raise
    return schedule


async def _ask_before_a_prompt(
    context: ToolContext, when: str, text: str, run: bool, to: str
) -> Consent | None:
    if not run:
        return None
    _require_a_person(context)
    reminders = context.reminders
    draft = await reminders.draft(await _read(context, when, text), text, True, reminders.destination(to))
    question = context.caller.say("Schedule this prompt? I will act on it by myself when it is due.")
    return Consent(f"{question}\n{await reminders.summary(draft)}", staged=asdict(draft.schedule))


@tool(label=N_("Setting a reminder"), detail="when", consent=_ask_before_a_prompt, attended=True)
async def set_reminder(
    context: ToolContext,
    when: Annotated[str, Field(description=WHEN)],
    text: Annotated[str, Field(description="What to remind them of")],
    run: Annotated[
        bool, Field(description="True only if you are to do the task yourself at that time")
    ] = False,
    to: Annotated[str, Field(description="Only if they name an app, such as telegram or web")] = "",
) -> str:
    """Remind the person of something at a later time, once or repeatedly."""
    _require_a_person(context)
    reminders = context.reminders
    schedule = Schedule(**context.confirmed.staged) if context.confirmed else await _read(context, when, text)
    # The first due time may have passed while the person was deciding.
    if context.confirmed and schedule.cron:
        schedule = await asyncio.to_thread(Schedule.repeating, schedule.cron, schedule.time_zone)
    reminder = await reminders.add(schedule, text, run, reminders.destination(to))
    context.receipts.append(receipt := await reminders.receipt(reminder))
    return receipt


@tool(label=N_("Listing reminders"), read_only=True)
async def list_reminders(context: ToolContext) -> str:
    """Show the reminders that are set, with their ids."""
    reminders = context.reminders
    return "\n".join([await reminders.line(each) for each in await reminders.all()]) or "There are none."


@tool(label=N_("Cancelling a reminder"), detail="id", attended=True)
async def cancel_reminder(context: ToolContext, id: int) -> str:
    """Cancel a reminder. Get its id from list_reminders first."""
    _require_a_person(context)
    context.receipts.append(receipt := await context.reminders.cancel(str(id)))
    return receipt


REMINDERS = Plugin("reminders", [set_reminder, list_reminders, cancel_reminder])
