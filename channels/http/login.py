"""Where a service sends the person's browser after they sign in. The single-use `state` is the credential."""

import asyncio

from aiohttp import web

from mercury_bot.channel import CALLBACK_PATH, Catalog, LoginFailed

from .replies import Refusal
from .surface import SURFACE, client_of

routes = web.RouteTableDef()


# A link checker's HEAD must not spend the state.
@routes.get(CALLBACK_PATH, allow_head=False)
async def callback(request: web.Request) -> web.Response:
    mercury, client = request.app[SURFACE].mercury, client_of(request)
    if not mercury.settings.server.public_url:
        raise Refusal(404, "not found")
    state, code, error = (request.query.get(name, "") for name in ("state", "code", "error"))
    try:
        service = await asyncio.shield(mercury.logins.complete(state, code, error))
    except LoginFailed as failed:
        catalog = mercury.people.instance.catalog(client, failed.language)
        return _page(400, failed.said_in(catalog), catalog)
    catalog = mercury.people.instance.catalog(client)
    return _page(
        200,
        catalog.say("You are signed in to {service}. Go back to Mercury and ask again.", service=service),
        catalog,
    )


def _page(status: int, text: str, catalog: Catalog) -> web.Response:
    headers = {
        "Cache-Control": "no-store",
        "Referrer-Policy": "no-referrer",
        "Content-Language": catalog.language,
    }
    return web.Response(status=status, text=text, headers=headers)
