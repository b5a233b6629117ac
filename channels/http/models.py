"""Routes to read the available models, the selected ones, and token usage. Commands change the choice."""

from aiohttp import web

from mercury_bot.channel import TurnContext

from . import inputs
from .api_call import ApiCall, signed_in, with_context

routes = web.RouteTableDef()


@routes.get("/models")
@signed_in
async def catalogue(call: ApiCall) -> web.Response:
    models = [
        {
            "name": each.name,
            "state": each.state,
            "efforts": each.efforts,
            "reason": each.why_unavailable and call.caller.say(each.why_unavailable),
        }
        for each in await call.mercury.models.listed()
    ]
    return call.translated_ok(models=models)


@routes.get("/seats")
@signed_in
async def seats(call: ApiCall) -> web.Response:
    conversation = call.request.query.get("conversationId")
    models = (await call.context(inputs.conversation_id(conversation))).models
    sides = {side: models.side(side) for side in models.SIDES}
    return call.translated_ok(
        model=models.current.name,
        choices=call.mercury.models.names,
        advised=models.advised_at is not None,
        **{
            side: {"model": seat.model and seat.model.name, "effort": seat.effort, "locked": seat.is_locked}
            for side, seat in sides.items()
        },
    )


@routes.get("/usage")
@with_context
async def usage(call: ApiCall, context: TurnContext) -> web.Response:
    report = await context.models.usage()
    today, month = (
        [
            {
                "model": line.model,
                "purpose": line.purpose,
                "label": call.caller.say(line.label),
                "calls": line.calls,
                "inputTokens": line.input_tokens,
                "outputTokens": line.output_tokens,
            }
            for line in lines
        ]
        for lines in (report.today, report.month)
    )
    return call.translated_ok(today=today, month=month, budget=report.budget)
