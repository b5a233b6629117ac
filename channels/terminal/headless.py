"""`mercury run`: the answer alone on standard output, everything else on standard error."""

import sys

from mercury_bot.app import open_mercury
from mercury_bot.memory import Visit
from mercury_bot.memory.intent import shortcut_in
from mercury_bot.settings.config import Section
from mercury_bot.turn.advisor import is_advised

from .seat import Seat
from .views import PlainView


async def answer_once(
    config: Section, account: str | None, conversation: str | None, message: str, advise: bool
) -> int:
    async with open_mercury(config) as mercury:
        seat = Seat(mercury, account, conversation, headless=True)
        catalog = (await seat.caller()).catalog
        if mercury.settings.model.is_starter and not (
            mercury.commands.match(message) or shortcut_in(message)
        ):
            print(mercury.starter_hint(catalog), file=sys.stderr)
        if advise and not is_advised(
            await Visit.begin(mercury.memories, await seat.caller()), is_forced=True
        ):
            print(
                catalog.say("The advisor stays silent: it has no model, or its master switch is off."),
                file=sys.stderr,
            )
        return await seat.send(PlainView(catalog), message, advise=advise)
