"""`/memory` and `/orient`: reading and correcting what Mercury remembers."""

from mercury_bot.plugins import N_, Command, Conflict, Context, Download, Reply, UserError, escape_markdown
from mercury_bot.util.text import fenced_code

_ID_PREFIXES = ("seq:", "pending:", "ledger:", "doc:", "team:")
_VERBS_WITH_AN_ARGUMENT = ("search", "open", "correct", "retire", "restore", "pin", "unpin", "erase")


async def _memory(context: Context, argument: str) -> Reply:
    memory, say = context.memory, context.caller.say
    verb, rest = _first_word(argument)
    if verb.lower() == "team":
        memory, argument = await memory.open_team(), rest
        verb, rest = _first_word(argument)
    else:
        memory = await memory.holding(rest if verb.lower() in _VERBS_WITH_AN_ARGUMENT else verb)
    memory.require_memory()
    await memory.number_new_facts()
    match verb.lower(), rest:
        case "" | "help", "" if memory.home:
            return await memory.markdown.of_the_team()
        case "" | "help", "":
            return await memory.markdown.overview()
        case section, "" if section in memory.markdown.SECTIONS:
            return await memory.markdown.section(section)
        case "page", "":
            memory.require_admin_in_a_room()
            text = say("The graph is in the file {name}. Open it in a browser.", name=memory.GRAPH_FILE)
            return Download(text, memory.GRAPH_FILE, await memory.graph_page())
        case "tidy" | "enqueue", "":
            return say(
                "Maintenance is done. Filed: {filed}. Merged: {merged}. Pages split: {split}. "
                "Stale: {stale}. Archived: {archived}.",
                **vars(await memory.maintain()),
            )
        case verb, "" if verb in _VERBS_WITH_AN_ARGUMENT:
            raise _needs_more(verb)
        case "search", query:
            return await memory.markdown.search(query)
        case "open", record_id:
            return await memory.markdown.record(record_id)
        case "erase", fact_id:
            return await memory.propose_fact_erasure(fact_id)
        case "correct", _:
            fact_id, text = _first_word(rest)
            if not text:
                raise _needs_more("correct")
            try:
                await memory.correct(fact_id, text)
            except Conflict as conflict:
                return memory.propose_replacement(conflict)
        case "retire", fact_id:
            await memory.retract(fact_id)
        case "restore", fact_id:
            await memory.restore(fact_id)
        case ("pin" | "unpin") as verb, fact_id:
            await memory.set_pinned(fact_id, verb == "pin")
        case verb, _ if verb.startswith(_ID_PREFIXES):
            return await memory.markdown.record(argument)
        case _:
            return await memory.markdown.search(argument)
    return "\n\n".join(map(escape_markdown, memory.take_receipts()))


def _needs_more(verb: str) -> UserError:
    return UserError(N_("/memory {verb} needs more after it. Send /memory to see how."), verb=verb)


def _first_word(text: str) -> tuple[str, str]:
    first, rest, *_ = *text.split(maxsplit=1), "", ""
    return first, rest


async def _orient(context: Context, _argument: str) -> str:
    lead = context.caller.say("This is what the model reads before the conversation:")
    return f"{lead}\n\n{fenced_code(await context.system_prompt())}"


COMMANDS = (
    Command("memory", N_("Search, read and correct what I remember"), _memory),
    Command("chronicle", N_("The same as /memory"), _memory),
    Command("orient", N_("Show what the model reads at the start"), _orient, takes_argument=False),
)
