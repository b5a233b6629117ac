"""`mercury run`: the answer alone on standard output, everything else on standard error."""

import sys

from mercury_bot.app import open_mercury
from mercury_bot.config import Section
from mercury_bot.turn.events import Failure

from .seat import Seat
from .views import PlainView

FAILED, INTERRUPTED = 1, 130


async def answer_once(config: Section, account: str | None, conversation: str | None, message: str) -> int:
    async with open_mercury(config) as mercury:
        seat = Seat(mercury, account, conversation)
        if mercury.settings.model.is_starter:
            print(mercury.starter_hint((await seat.caller()).catalog), file=sys.stderr)
        ending = await seat.send(PlainView(), message)
    if isinstance(ending, Failure):
        return FAILED
    return INTERRUPTED if ending.interrupted else 0
