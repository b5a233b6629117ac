"""`/remind`, `/schedule` and `/reminders`, which work even if the model cannot call tools."""

import re
from functools import partial

from mercury_bot.plugins import N_, Command, Context, Reply, UserError, escape_markdown
from mercury_bot.util.text import one_line, paragraphs

_PARTS = re.compile(r"(?:me\s+)?(?:via\s+(\S+)\s+)?(.*)", re.IGNORECASE | re.DOTALL)
_HOW = N_(
    "Send a time and a text, such as `/remind in 20m stretch`, `/remind tomorrow 9:00 call Ann` or "
    "`/remind weekdays 9:00 stand-up`. With `/schedule` instead, I act on the text when it is due."
)
_FOR_OTHERS = N_("Put `@name` or `#room` before the time to send it to a colleague or a room.")


async def _set(context: Context, argument: str, is_prompt: bool) -> Reply:
    if not (argument and (parts := _PARTS.fullmatch(argument))):
        say = context.caller.say
        return paragraphs(say(_HOW), say(_FOR_OTHERS) if context.rooms.are_available else "")
    reminders = context.reminders
    to, request = await reminders.addressed(parts[2], parts[1] or "")
    schedule, text = await reminders.split(request)
    if to.recipient:
        return await reminders.proposal(schedule, text, is_prompt, to)
    return escape_markdown(await reminders.receipt(await reminders.add(schedule, text, is_prompt, to)))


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
