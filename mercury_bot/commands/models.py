"""Commands that choose and consult models."""

from mercury_bot.commands.registry import Command, CommandContext, ConsoleQuestion
from mercury_bot.conversations import Entry
from mercury_bot.i18n import N_, UserError
from mercury_bot.memory import Visit, seats
from mercury_bot.memory.seats import SIDES, Side, side_seat
from mercury_bot.memory.space_settings import DEFAULT, change_settings
from mercury_bot.models.catalogue import Listed
from mercury_bot.models.errors import EXPLAINED
from mercury_bot.util import clock
from mercury_bot.util.text import literal, paragraphs, shorten

UNPINNED = N_("use /submodels to pin one of the available model catalogues")
_SIGNED_OUT = N_("Mercury has no key for its provider. The operator needs to add one.")


async def _model(context: CommandContext, argument: str) -> str:
    visit, say = context.visit, context.caller.say
    if not argument:
        now = say(
            "This conversation runs on {model}. To switch, send `/model` and a name or a number.",
            model=literal(visit.model.name),
        )
        return paragraphs(now, await _catalogue(visit))
    name = (await _selectable(visit, argument)).name
    if name == visit.model.name:
        return say("This conversation already runs on {model}.", model=literal(name))
    await seats.switch_model(visit, name)
    row = say("This conversation now runs on {model}.", model=literal(name))
    assert visit.transcript
    # It is for people to read: no model is shown it, now or on a return.
    await visit.transcript.append(
        Entry("assistant", f"`/model` {row}", clock.now(), refused=True, speaker="model")
    )
    return f"`/model` {row}"


async def _submodels(context: CommandContext, argument: str) -> str:
    visit, say = context.visit, context.caller.say
    match argument.split():
        case []:
            how = say(
                "To pick one, send `/submodels console` or `/submodels advisor`, then a model or `none`, "
                "and if you wish an effort."
            )
            return paragraphs(
                "\n".join(_seat_line(visit, side) for side in SIDES), await _catalogue(visit), how
            )
        case [typed, model, *effort] if len(effort) < 2 and (
            side := next((s for s in SIDES if s == typed.lower()), None)
        ):
            await _pick(visit, side, model, "".join(effort).lower())
            return paragraphs(say("Saved."), _seat_line(visit, side))
    raise UserError(N_("Send /submodels on its own to see how."))


async def _pick(visit: Visit, side: Side, typed: str, effort: str) -> None:
    seat, models = side_seat(visit, side), visit.memory.shared.models
    pinned = seat.model.name if seat.is_locked and seat.model else None
    if pinned and pinned not in (typed, models.find(typed)):
        raise UserError(N_("The operator has pinned that model, so only its effort can change."))
    if typed.lower() in ("none", "off", DEFAULT):
        return await change_settings(visit, {f"{side}_model": DEFAULT, f"{side}_effort": DEFAULT})
    listed = await (models.describe(pinned) if pinned else _selectable(visit, typed))
    if effort not in ("", DEFAULT, *listed.efforts):
        raise UserError(
            N_("The efforts of that model are: {efforts}."), efforts=", ".join((DEFAULT, *listed.efforts))
        )
    await change_settings(visit, {f"{side}_model": listed.name, f"{side}_effort": effort or DEFAULT})


async def _console(context: CommandContext, question: str) -> str | ConsoleQuestion:
    if not (model := side_seat(context.visit, "console").model):
        return context.caller.say(UNPINNED)
    if not question:
        return context.caller.say(
            "Write a question after /console. It and its answer stay out of the conversation."
        )
    return ConsoleQuestion(model, question)


async def _advise(context: CommandContext, argument: str) -> str:
    visit, say = context.visit, context.caller.say
    if argument.lower() not in ("", "on", "off"):
        raise UserError(N_("Send /advise on, /advise off, or /advise on its own."))
    if argument:
        await seats.set_advised(visit, argument.lower() == "on")
    is_on = visit.advised_at is not None
    state = (
        say("The advisor is on in this conversation.")
        if is_on
        else say("The advisor is off in this conversation.")
    )
    return paragraphs(
        state + " " + say("Its interval is {minutes} minutes.", minutes=visit.settings.advisor_interval),
        _seat_line(visit, "advisor"),
        ""
        if side_seat(visit, "advisor").model
        else say("It stays silent until you pick its model with /submodels."),
        ""
        if visit.settings.advisor
        else say("It stays silent everywhere until you send `/config advisor on`."),
    )


async def _selectable(visit: Visit, typed: str) -> Listed:
    models = visit.memory.shared.models
    if not (name := models.find(typed)):
        raise UserError(
            N_("“{value}” is not one of the models. Send /model for the list."), value=shorten(typed, 60)
        )
    if reason := why_not(listed := await models.describe(name)):
        raise UserError(reason)
    return listed


def why_not(listed: Listed) -> str | None:
    """As a catalog's source string."""
    return EXPLAINED[listed.fault] if listed.fault else _SIGNED_OUT if listed.state == "signed_out" else None


async def _catalogue(visit: Visit) -> str:
    lines = []
    for number, each in enumerate(await visit.memory.shared.models.listed(), 1):
        note = visit.caller.say(reason) if (reason := why_not(each)) else ", ".join(each.efforts)
        lines.append(f"{number}. {literal(each.name)}" + (note and f" ({note})"))
    return "\n".join(lines)


def _seat_line(visit: Visit, side: Side) -> str:
    seat, say = side_seat(visit, side), visit.caller.say
    if not seat.model:
        return f"- `{side}`: " + say("no model")
    notes = (
        literal(seat.model.name),
        seat.effort or say("default effort"),
        say("pinned by the operator") * seat.is_locked,
    )
    return f"- `{side}`: " + " · ".join(filter(None, notes))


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
)
