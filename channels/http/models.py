"""The models that the caller can pick, and the tokens that they have used. Picks are made with commands."""

from aiohttp import web

from mercury_bot.commands.models import why_not
from mercury_bot.commands.status import PURPOSES
from mercury_bot.memory import Visit
from mercury_bot.memory.seats import SIDES, side_seat
from mercury_bot.models.usage import Line

from . import inputs
from .surface import Call, signed_in

routes = web.RouteTableDef()


@routes.get("/models")
@signed_in
async def catalogue(call: Call) -> web.Response:
    models = [
        {
            "name": each.name,
            "state": each.state,
            "efforts": each.efforts,
            "reason": (reason := why_not(each)) and call.caller.say(reason),
        }
        for each in await call.mercury.models.listed()
    ]
    return call.translated_ok(models=models)


@routes.get("/seats")
@signed_in
async def seats(call: Call) -> web.Response:
    conversation = call.request.query.get("conversationId")
    transcript = call.archive.transcript(inputs.conversation_id(conversation)) if conversation else None
    visit = await Visit.begin(call.mercury.memories, call.caller, transcript)
    sides = {side: side_seat(visit, side) for side in SIDES}
    return call.translated_ok(
        model=visit.model.name,
        choices=call.mercury.models.names,
        advised=visit.advised_at is not None,
        **{
            side: {"model": seat.model and seat.model.name, "effort": seat.effort, "locked": seat.is_locked}
            for side, seat in sides.items()
        },
    )


@routes.get("/usage")
@signed_in
async def usage(call: Call) -> web.Response:
    report = await call.mercury.meter.report(call.caller.space)

    def described(line: Line) -> dict[str, object]:
        counts = {"calls": line.calls, "inputTokens": line.input_tokens, "outputTokens": line.output_tokens}
        return {
            "model": line.model,
            "purpose": line.purpose,
            "label": call.caller.say(PURPOSES[line.purpose]),
            **counts,
        }

    return call.translated_ok(
        today=[*map(described, report.today)], month=[*map(described, report.month)], budget=report.budget
    )
