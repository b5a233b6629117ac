"""Commands that choose and consult models, and report their usage and health."""

from typing import Literal

from mercury_bot.plugins import N_, Command, ConsoleQuestion, Context, UserError, escape_markdown
from mercury_bot.util.text import paragraphs


async def _model(context: Context, argument: str) -> str:
    models, say = context.models, context.caller.say
    if not argument:
        now = say(
            "This conversation runs on {model}. To switch, send `/model` and a name or a number.",
            model=escape_markdown(models.current.name),
        )
        return paragraphs(now, await _catalogue(context))
    return await models.switch(argument)


async def _submodels(context: Context, argument: str) -> str:
    models, say = context.models, context.caller.say
    match argument.split():
        case []:
            how = say(
                "To pick one, send `/submodels console` or `/submodels advisor`, then a model or `none`, "
                "and if you wish an effort."
            )
            return paragraphs(
                "\n".join(_side_line(context, side) for side in models.SIDES), await _catalogue(context), how
            )
        case [typed, model, *effort] if len(effort) < 2 and (
            side := next((s for s in models.SIDES if s == typed.lower()), None)
        ):
            await models.pick_side(side, model, "".join(effort).lower())
            return paragraphs(say("Saved."), _side_line(context, side))
    raise UserError(N_("Send /submodels on its own to see how."))


async def _console(context: Context, question: str) -> str | ConsoleQuestion:
    if not question and context.models.side("console").model:
        return context.caller.say(
            "Write a question after /console. It and its answer stay out of the conversation."
        )
    return ConsoleQuestion(question)


async def _advise(context: Context, argument: str) -> str:
    models, say = context.models, context.caller.say
    if argument.lower() not in ("", "on", "off"):
        raise UserError(N_("Send /advise on, /advise off, or /advise on its own."))
    if argument:
        await models.set_advised(argument.lower() == "on")
    if models.advised_at is None:
        state = say("The advisor is off in this conversation.")
    else:
        state = say("The advisor is on in this conversation.")
    interval = say("Its interval is {minutes} minutes.", minutes=context.memory.settings.advisor_interval)
    blocks = [f"{state} {interval}", _side_line(context, "advisor")]
    if not models.side("advisor").model:
        blocks.append(say("It stays silent until you pick its model with /submodels."))
    if not context.memory.settings.advisor:
        blocks.append(say("It stays silent everywhere until you send `/config advisor on`."))
    return paragraphs(*blocks)


async def _catalogue(context: Context) -> str:
    lines = []
    for number, each in enumerate(await context.models.listed(), 1):
        note = context.caller.say(each.why_unavailable) if each.why_unavailable else ", ".join(each.efforts)
        lines.append(f"{number}. {escape_markdown(each.name)}" + (note and f" ({note})"))
    return "\n".join(lines)


def _side_line(context: Context, side: Literal["console", "advisor"]) -> str:
    picked, say = context.models.side(side), context.caller.say
    if not picked.model:
        return f"- `{side}`: " + say("no model")
    notes = (
        escape_markdown(picked.model.name),
        picked.effort or say("default effort"),
        say("pinned by the operator") * picked.is_locked,
    )
    return f"- `{side}`: " + " · ".join(filter(None, notes))


async def _usage(context: Context, _argument: str) -> str:
    report, say = await context.models.usage(), context.caller.say
    if report.budget is None:
        total = say("Tokens used today: {spent}.", spent=report.spent_today)
    else:
        total = say("Tokens used today: {spent} of {budget}.", spent=report.spent_today, budget=report.budget)
    today, month = (
        "\n".join(
            f"- {escape_markdown(line.model)} · {say(line.label)}: "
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
        say("The model {model}", model=escape_markdown(context.models.current.name)): health.model_answers,
        rules: health.prompt_has_rules,
        say("Search by meaning"): health.searches_by_meaning,
        say("The index: topics {topics}, facts {facts}", topics=topics, facts=facts): True,
        pins: pinned <= limit,
    }
    for name, is_up in health.mcp_servers.items():
        checks[say("The MCP server {name}", name=escape_markdown(name))] = is_up
    return "\n".join(f"- {'✓' if is_well else '✗'} {name}" for name, is_well in checks.items())


COMMANDS = (
    Command("model", N_("Show or switch this conversation's model"), _model),
    Command("submodels", N_("Pick the models of the console and the advisor"), _submodels),
    Command(
        "console",
        N_("Ask a side question that stays out of the conversation"),
        _console,
        jumps_the_queue=True,
        is_rate_limited=True,
    ),
    Command("advise", N_("Turn the advisor on or off in this conversation"), _advise),
    Command("usage", N_("Show the tokens that you have used"), _usage, is_private=True, takes_argument=False),
    Command("health", N_("Check the model, the rules and memory"), _health, takes_argument=False),
)
