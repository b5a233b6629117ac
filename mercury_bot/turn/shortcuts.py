"""`remember: …` and `pin this: …`, which code answers with no model."""

from mercury_bot.i18n import Problem
from mercury_bot.memory import Visit
from mercury_bot.memory.keeping import Conflict, Wording, retain_one
from mercury_bot.phrasing import Shortcut
from mercury_bot.plugins.memory.deeds import replacement
from mercury_bot.text import literal
from mercury_bot.turn.endings import explained
from mercury_bot.turn.events import Final
from mercury_bot.turn.handle import Turn
from mercury_bot.turn.inbound import Inbound
from mercury_bot.turn.parts import Parts


async def keep_as_asked(
    parts: Parts, inbound: Inbound, turn: Turn, visit: Visit, shortcut: Shortcut
) -> Final:
    try:
        await retain_one(visit, Wording(shortcut.text), shortcut.pin)
    except Problem as problem:
        if isinstance(problem, Conflict):
            turn.emit(await parts.propose(inbound, replacement(visit, problem)))
        return explained(problem, visit.caller)
    return Final("\n\n".join(map(literal, visit.take_receipts())))
