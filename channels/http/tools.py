"""Routes to list the caller's tools, skills and commands, and to read the log of their tool calls."""

from aiohttp import web

from mercury_bot.channel import API_VERSION, TurnContext, clock

from .api_call import ApiCall, signed_in, with_context
from .responses import ok

routes = web.RouteTableDef()


@routes.get("/manifest")
@with_context
async def manifest(call: ApiCall, context: TurnContext) -> web.Response:
    offer = call.mercury.plugins.for_caller(call.caller, context.memory.settings)
    servers = call.mercury.plugins.mcp.states
    plugins = [
        {
            "name": plugin.name,
            "apiVersion": plugin.api_version,
            "active": True,
            "skills": [skill.name for skill in skills],
            "tools": [tool.name for tool in plugin.tools],
            "hasBuild": False,
            "customStatus": bool(plugin.tools),
            **({"mcpState": servers[plugin.name]["state"]} if plugin.name in servers else {}),
        }
        for plugin, skills in offer.plugins
    ]
    skills = [{"name": skill.name, "description": skill.description} for skill in offer.skills.values()]
    return ok(
        manifest={"coreApiVersion": API_VERSION, "plugins": plugins, "activeClis": [], "skills": skills}
    )


@routes.get("/commands")
@signed_in
async def commands(call: ApiCall) -> web.Response:
    return call.translated_ok(
        commands=[
            {
                "name": each.name,
                "summary": call.caller.say(each.summary),
                "takesArgument": each.takes_argument,
            }
            for each in call.mercury.commands.for_roles(call.caller.roles)
        ]
    )


@routes.get("/tool-log")
@with_context
async def tool_log(call: ApiCall, context: TurnContext) -> web.Response:
    return ok(
        entries=[
            {
                "timestamp": clock.iso(entry.created_at),
                "channel": entry.channel,
                "sessionKey": entry.session_key,
                "owner": entry.account,
                "toolName": entry.tool,
                "input": entry.input,
                "output": entry.output,
            }
            for entry in await context.tool_log.newest()
        ]
    )
