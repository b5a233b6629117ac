"""The caller's own settings."""

from aiohttp import web

from mercury_bot.channel import InvalidSetting

from . import inputs
from .replies import Refusal, ok
from .surface import Call, signed_in

FIELDS = {"name": "name", "language": "language", "timeZone": "time_zone"}
BAD_BODY = 'the body must be {"timeZone": "<IANA name>"}'

routes = web.RouteTableDef()


@routes.get("/me")
@signed_in
async def read(call: Call) -> web.Response:
    return ok(**{field: getattr(call.caller.person, setting) for field, setting in FIELDS.items()})


@routes.patch("/me")
@signed_in
async def change(call: Call) -> web.Response:
    body = await inputs.json_object(call.request, BAD_BODY)
    given = [field for field in FIELDS if field in body]
    if not given or not isinstance(body.get("timeZone", ""), str):
        raise Refusal(400, BAD_BODY)
    for field in given:
        if not isinstance(body[field], str):
            raise Refusal(400, f"{field} must be a string")
        inputs.storable(field, body[field])
    try:
        await call.caller.save(**{FIELDS[field]: body[field] for field in given})
    except InvalidSetting as invalid:
        raise call.refusal(400, invalid) from None
    return ok(**{field: getattr(call.caller.person, FIELDS[field]) for field in given})
