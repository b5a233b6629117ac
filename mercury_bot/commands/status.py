"""Commands that report: tokens used, and whether all is well."""

import asyncio

from mercury_bot.commands.registry import Command, CommandContext
from mercury_bot.i18n import N_, Catalog
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import layout
from mercury_bot.models.usage import REPORTED_DAYS, Line, Purpose
from mercury_bot.rules import RULES
from mercury_bot.util.text import literal, paragraphs

PURPOSES = {
    Purpose.CHAT: N_("answers"),
    Purpose.SUMMARIES: N_("summaries"),
    Purpose.MEMORY: N_("notes and reflection"),
    Purpose.CONSOLE: N_("console"),
    Purpose.ADVISOR: N_("advisor"),
    Purpose.CREWMATES: N_("crewmates"),
}


async def _usage(context: CommandContext, _argument: str) -> str:
    caller, say = context.caller, context.caller.say
    report = await context.visit.memory.shared.meter.report(caller.person.space)
    if report.budget is None:
        total = say("Tokens used today: {spent}.", spent=report.spent_today)
    else:
        total = say("Tokens used today: {spent} of {budget}.", spent=report.spent_today, budget=report.budget)
    month = say("In the last {days} days:", days=REPORTED_DAYS) if report.month != report.today else ""
    return paragraphs(
        total, _lines(report.today, caller.catalog), month, month and _lines(report.month, caller.catalog)
    )


def _lines(lines: list[Line], catalog: Catalog) -> str:
    return "\n".join(
        f"- {literal(line.model)} · {catalog.say(PURPOSES[line.purpose])}: "
        + catalog.say(
            "{read} read, {written} written, calls: {calls}",
            read=line.input_tokens,
            written=line.output_tokens,
            calls=line.calls,
        )
        for line in lines
    )


async def _health(context: CommandContext, _argument: str) -> str:
    visit, say = context.visit, context.caller.say
    shared = visit.memory.shared

    def sizes(cache: PageCache) -> tuple[dict[str, int], int, int]:
        library = cache.library
        return (
            library.counts(layout.TOPICS),
            sum(library.live_counts.values()),
            sum(len(pin.text) for pin in library.pins()),
        )

    model, meaning, prompt = await asyncio.gather(
        visit.model.reachable(), shared.vectors.reachable(), context.system_prompt()
    )
    topics, facts, pinned = await visit.memory.look(sizes)
    limit = visit.settings.pinned_limit
    checks = {
        say("The model {model}", model=literal(visit.model.name)): model,
        say("The core operating rules")
        if RULES in prompt
        else say("The core operating rules, which this small model has no room for"): RULES in prompt,
        say("Search by meaning"): meaning,
        say("The index: topics {topics}, facts {facts}", topics=len(topics), facts=facts): True,
        say("Pinned rules") + ": " + say("{size} of {limit} characters", size=pinned, limit=limit): pinned
        <= limit,
    }
    states = context.mcp.states
    for server in context.mcp.plugins_for():
        if not server.role or server.role in context.caller.roles:
            is_up = states[server.name]["state"] in ("connected", "personal")
            checks[say("The MCP server {name}", name=literal(server.name))] = is_up
    return "\n".join(f"- {'✓' if is_well else '✗'} {name}" for name, is_well in checks.items())


COMMANDS = (
    Command("usage", N_("Show the tokens that you have used"), _usage, is_private=True, takes_argument=False),
    Command("health", N_("Check the model, the rules and memory"), _health, takes_argument=False),
)
