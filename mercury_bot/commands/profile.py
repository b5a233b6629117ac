"""`/name`, `/language` and `/timezone`: commands that show or save a person's own settings."""

from mercury_bot.plugins import (
    N_,
    Command,
    Context,
    literal,
)
from mercury_bot.util import clock


async def _name(context: Context, argument: str) -> str:
    caller = context.caller
    await caller.save(name=argument or None)
    if not caller.person.name:
        return caller.say("I don't know your name yet. Send /name followed by what I should call you.")
    if argument:
        return caller.say("I will call you {name}.", name=literal(caller.person.name))
    return caller.say(
        "I call you {name}. To change it, send /name and a new one.", name=literal(caller.person.name)
    )


async def _language(context: Context, argument: str) -> str:
    caller = context.caller
    await caller.save(language=argument or None)
    if not caller.person.language:
        return caller.say(
            "I follow your app's language, now {language}. To choose one, send /language and its name.",
            language=caller.language_name,
        )
    return caller.say(
        "Your language is {language}. To follow your app's, send /language auto.",
        language=caller.language_name,
    )


async def _timezone(context: Context, argument: str) -> str:
    caller = context.caller
    await caller.save(time_zone=argument or None)
    values = {"zone": caller.time_zone, "time": caller.catalog.local_time(clock.now(), caller.time_zone)}
    if caller.person.time_zone:
        return caller.say("Your time zone is {zone}, where it is now {time}.", **values)
    return caller.say(
        "I am using the time zone {zone}, where it is now {time}. "
        "To choose one, send /timezone and its name.",
        **values,
    )


COMMANDS = (
    Command("name", N_("Show or set what I call you"), _name, is_private=True),
    Command("language", N_("Show or set your language"), _language, is_private=True),
    Command("timezone", N_("Show or set your time zone"), _timezone, is_private=True),
)
