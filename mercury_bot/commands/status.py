"""`/usage` and `/health`: commands that report token usage and check the model and memory."""

from mercury_bot.plugins import (
    N_,
    Command,
    Context,
    literal,
)
from mercury_bot.util.text import paragraphs


async def _usage(context: Context, _argument: str) -> str:
    report, say = await context.models.usage(), context.caller.say
    if report.budget is None:
        total = say("Tokens used today: {spent}.", spent=report.spent_today)
    else:
        total = say("Tokens used today: {spent} of {budget}.", spent=report.spent_today, budget=report.budget)
    today, month = (
        "\n".join(
            f"- {literal(line.model)} · {say(line.label)}: "
            + say(
                "{read} read, {written} written, calls: {calls}",
                read=line.input_tokens,
                written=line.output_tokens,
                calls=line.calls,
            )
            for line in lines
        )
        for lines in (report.today, report.month)
    )
    if report.month == report.today:
        return paragraphs(total, today)
    return paragraphs(total, today, say("In the last {days} days:", days=report.days), month)


async def _health(context: Context, _argument: str) -> str:
    say, limit = context.caller.say, context.memory.settings.pinned_limit
    health, (topics, facts, pinned) = await context.health(), await context.memory.size()
    rules = (
        say("The core operating rules")
        if health.prompt_has_rules
        else say("The core operating rules, which this small model has no room for")
    )
    pins = say("Pinned rules") + ": " + say("{size} of {limit} characters", size=pinned, limit=limit)
    checks = {
        say("The model {model}", model=literal(context.models.current.name)): health.model_answers,
        rules: health.prompt_has_rules,
        say("Search by meaning"): health.searches_by_meaning,
        say("The index: topics {topics}, facts {facts}", topics=topics, facts=facts): True,
        pins: pinned <= limit,
    }
    for name, is_up in health.mcp_servers.items():
        checks[say("The MCP server {name}", name=literal(name))] = is_up
    return "\n".join(f"- {'✓' if is_well else '✗'} {name}" for name, is_well in checks.items())


COMMANDS = (
    Command("usage", N_("Show the tokens that you have used"), _usage, is_private=True, takes_argument=False),
    Command("health", N_("Check the model, the rules and memory"), _health, takes_argument=False),
)
