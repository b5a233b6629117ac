"""`mercury run`: the answer alone on standard output, everything else on standard error."""

import os
import sys

from mercury_bot.channel import Message, load_config, open_mercury, shortcut_in

from .seat import Seat
from .views import PlainView


async def answer_once(account: str | None, conversation: str | None, message: str, advise: bool) -> int:
    async with open_mercury(load_config(os.environ)) as mercury:
        seat = Seat(mercury, account, conversation, headless=True, advise=advise)
        catalog = (await seat.caller()).catalog
        if mercury.settings.model.is_starter and not (
            mercury.commands.match(message) or shortcut_in(message)
        ):
            print(mercury.starter_hint(catalog), file=sys.stderr)
        if advise and not (await seat.context()).models.advisor(is_forced=True):
            print(
                catalog.say("The advisor stays silent: it has no model, or its master switch is off."),
                file=sys.stderr,
            )
        return await seat.send(PlainView(catalog), Message(message))
