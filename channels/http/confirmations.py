"""Routes to list, confirm and decline the actions that wait for the caller's confirmation."""

from dataclasses import replace
from typing import Any

from aiohttp import web

from mercury_bot.channel import Decision, PendingAction, TurnContext, events

from . import inputs
from .api_call import ApiCall, signed_in, with_context
from .responses import ApiError, ok

routes = web.RouteTableDef()


@routes.get("/confirmations")
@with_context
async def list_pending(call: ApiCall, context: TurnContext) -> web.Response:
    return ok(pending=[*map(pending_json, await context.confirmations.pending_anywhere())])


def pending_json(pending: PendingAction) -> dict[str, object]:
    return {
        "id": pending.id,
        "channel": pending.channel,
        "conversationId": pending.conversation,
        "sessionKey": pending.session_key,
        "summary": pending.summary,
        "choices": [{"label": label} for label in pending.labels],
        "expiresAt": pending.expires_at,
        "erases": pending.tool.startswith("erase."),
        "offer": pending.is_offer,
    }


@routes.post("/confirm")
@signed_in
async def confirm(call: ApiCall) -> web.Response:
    conversation, decision = await _decision(call, await inputs.json_object(call.request))
    turn = call.start(conversation, replace(decision, defers_result=True))
    try:
        seen = [event async for event in turn]
    finally:
        turn.abandon()
    match seen:
        case [events.Settled(resume=True), *_]:
            return call.translated_ok(resolved=True, resume=True)
        case [events.Settled(resolved=True), *_, events.Final(text=text)]:
            return call.translated_ok(resolved=True, text=text)
        case [events.Settled(retry_after_seconds=seconds), *_] if seconds:
            message = call.caller.say("Too many wrong codes. Wait a few minutes and try again.")
            raise ApiError(429, message, {"Retry-After": str(seconds), **call.language_header})
        case [*_, events.Failure(message=message)]:
            raise call.error(503, message, reason="unavailable")
    return call.translated_ok(resolved=False)


async def _decision(call: ApiCall, body: dict[str, Any]) -> tuple[str | None, Decision]:
    token, conversation, pending_id = (
        inputs.string(body, name) for name in ("token", "conversationId", "id")
    )
    if not ((token and conversation) or pending_id):
        raise ApiError(400, "missing token or conversationId")
    if token and conversation:
        decline = _declines(body)
        return inputs.conversation_id(conversation), Decision(token, decline=decline)
    decision = decision_by_id(pending_id or "", body)
    waiting = await (await call.context()).confirmations.pending_anywhere()
    named = next((pending for pending in waiting if pending.id == pending_id), None)
    return named.conversation if named else None, decision


def decision_by_id(pending_id: str, body: dict[str, Any]) -> Decision:
    decline, choice = _declines(body), body.get("choice", 0)
    if type(choice) is not int or choice < 0:
        raise ApiError(400, "choice must be the index of one of the choices")
    return Decision(id=pending_id, choice=choice, decline=decline)


def _declines(body: dict[str, Any]) -> bool:
    if not isinstance(decline := body.get("decline", False), bool):
        # If the string "true" were read as false, the action would run.
        raise ApiError(400, "decline must be true or false")
    return decline
