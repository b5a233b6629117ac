"""The tools that set, list and cancel reminders. Code parses the time, and shows the person the result."""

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


async def _ask_first(context: ToolContext, when: str, text: str, run: bool, to: str) -> Consent | None:
    """A prompt acts by itself, and a reminder for others is seen by them."""
    _require_a_person(context)
    destination = await context.reminders.find(to)
    if not (run or destination.recipient):
        return None
    return await context.reminders.consent(await _read(context, when, text), text, run, destination)


@tool(label=N_("Setting a reminder"), detail="when", consent=_ask_first, attended=True)
async def set_reminder(
    context: ToolContext,
    when: Annotated[str, Field(description=WHEN)],
    text: Annotated[str, Field(description="What to remind them of")],
    run: Annotated[
        bool, Field(description="True only if you are to do the task yourself at that time")
    ] = False,
    to: Annotated[
        str, Field(description="Only if they name one: @colleague, #room, or an app such as telegram")
    ] = "",
) -> str:
    """Remind the person of something at a later time, once or repeatedly."""
    _require_a_person(context)
    reminders = context.reminders
    if context.confirmed and context.confirmed.staged:
        schedule, destination = await reminders.as_confirmed(context.confirmed.staged, to)
    else:
        schedule, destination = await _read(context, when, text), await reminders.find(to)
        if destination.recipient:
            raise ToolError("Nothing was set. Call set_reminder again, so that the person is asked.")
    reminder = await reminders.add(schedule, text, run, destination)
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
