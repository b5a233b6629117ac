"""`/memory` and `/orient`: reading and correcting what Mercury remembers."""

from collections.abc import Awaitable, Callable

from mercury_bot.commands.registry import Command, CommandContext, Download, Reply
from mercury_bot.i18n import N_, UserError
from mercury_bot.memory import Visit, graph, recall
from mercury_bot.memory import saving as saving
from mercury_bot.memory.confirmed_actions import fact_erasure
from mercury_bot.memory.instructions import instruction_files
from mercury_bot.memory.maintenance import maintain
from mercury_bot.memory.overview import overview
from mercury_bot.memory.records import open_record
from mercury_bot.memory.views import Views
from mercury_bot.util.text import fenced, literal

_ID_PREFIXES = ("seq:", "pending:", "ledger:", "doc:")
_LISTS = {
    "": Views.overview,
    "help": Views.overview,
    "stats": Views.stats,
    "pins": Views.pins,
    "topics": Views.topics,
    "lineage": Views.lineage,
    "journal": Views.journal,
    "files": Views.files,
}


async def _memory(context: CommandContext, argument: str) -> Reply:
    visit = context.visit
    visit.require_memory()
    verb, rest = _first_word(argument)
    if (verb := verb.lower()) in _LISTS and not rest:
        return _LISTS[verb](Views(visit), await overview(visit))
    if verb == "page" and not rest:
        visit.require_admin_in_a_room()
        text = visit.caller.say(
            "The graph is in the file {name}. Open it in a browser.", name=graph.FILE_NAME
        )
        return Download(text, graph.FILE_NAME, await graph.graph_page(visit))
    if verb == "enqueue" and not rest:
        return visit.caller.say(
            "Maintenance is done. Filed: {filed}. Merged: {merged}. Pages split: {split}. "
            "Stale: {stale}. Archived: {archived}.",
            **vars(await maintain(visit.memory)),
        )
    if verb in _ACTIONS and not rest:
        raise UserError(N_("/memory {verb} needs more after it. Send /memory to see how."), verb=verb)
    if verb in _ACTIONS:
        return await _ACTIONS[verb](visit, rest) or "\n\n".join(map(literal, visit.take_receipts()))
    return await (_open if verb.startswith(_ID_PREFIXES) else _search)(visit, argument)


async def _search(visit: Visit, query: str) -> str:
    return Views(visit).found(
        await recall.search(visit, query), query, await visit.memory.look(lambda _: instruction_files(visit))
    )


async def _open(visit: Visit, record_id: str) -> str:
    return Views(visit).record(await open_record(visit, record_id))


async def _correct(visit: Visit, argument: str) -> None:
    fact_id, text = _first_word(argument)
    if not text:
        raise UserError(N_("/memory {verb} needs more after it. Send /memory to see how."), verb="correct")
    await saving.correct(visit, fact_id, saving.Wording(text))


async def _retire(visit: Visit, fact_id: str) -> None:
    await saving.retract(visit, fact_id)


async def _pin(visit: Visit, fact_id: str) -> None:
    await saving.set_pinned(visit, fact_id, True)


async def _unpin(visit: Visit, fact_id: str) -> None:
    await saving.set_pinned(visit, fact_id, False)


# One that returns nothing has left a receipt.
_ACTIONS: dict[str, Callable[[Visit, str], Awaitable[Reply | None]]] = {
    "search": _search,
    "open": _open,
    "correct": _correct,
    "retire": _retire,
    "pin": _pin,
    "unpin": _unpin,
    "erase": fact_erasure,
}


def _first_word(text: str) -> tuple[str, str]:
    first, rest, *_ = *text.split(maxsplit=1), "", ""
    return first, rest


async def _orient(context: CommandContext, _argument: str) -> str:
    lead = context.caller.say("This is what the model reads before the conversation:")
    return f"{lead}\n\n{fenced(await context.system_prompt())}"


COMMANDS = (
    Command("memory", N_("Search, read and correct what I remember"), _memory),
    Command("chronicle", N_("The same as /memory"), _memory),
    Command("orient", N_("Show what the model reads at the start"), _orient, takes_argument=False),
)
