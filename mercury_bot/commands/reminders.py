"""`/remind`, `/schedule` and `/reminders`, which work even if the model cannot call tools."""

import re
from functools import partial

from mercury_bot.plugins import N_, Command, Context, UserError, escape_markdown
from mercury_bot.util.text import one_line, paragraphs

_PARTS = re.compile(r"(?:me\s+)?(?:via\s+(\S+)\s+)?(.*)", re.IGNORECASE | re.DOTALL)
_HOW = N_(
    "Send a time and a text, such as `/remind in 20m stretch`, `/remind tomorrow 9:00 call Ann` or "
    "`/remind weekdays 9:00 stand-up`. With `/schedule` instead, I act on the text when it is due."
)


async def _set(context: Context, argument: str, is_prompt: bool) -> str:
    if not (argument and (parts := _PARTS.fullmatch(argument))):
        return context.caller.say(_HOW)
    reminders = context.reminders
    schedule, text = await reminders.split(parts[2])
    reminder = await reminders.add(schedule, text, is_prompt, reminders.destination(parts[1] or ""))
    return escape_markdown(await reminders.receipt(reminder))


async def _reminders(context: Context, argument: str) -> str:
    say, reminders = context.caller.say, context.reminders
    match argument.lower().split():
        case ["cancel", number]:
            return escape_markdown(await reminders.cancel(number))
        case [] | ["list"]:
            lines = [f"- {escape_markdown(one_line(await reminders.line(e)))}" for e in await reminders.all()]
            if not lines:
                return paragraphs(say("No reminders are set."), say(_HOW))
            return paragraphs("\n".join(lines), say("To cancel one, send /reminders cancel and its number."))
    raise UserError(N_("To cancel one, send /reminders cancel and its number."))


COMMANDS = (
    Command("remind", N_("Set a reminder"), partial(_set, is_prompt=False)),
    Command("schedule", N_("Have me act on a prompt at a set time"), partial(_set, is_prompt=True)),
    Command("reminders", N_("List or cancel reminders"), _reminders),
)
