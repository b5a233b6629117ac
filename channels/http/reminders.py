"""Listing, setting and cancelling the caller's reminders."""

import asyncio

from aiohttp import web

from mercury_bot.auth.redaction import screen
from mercury_bot.i18n import UserError
from mercury_bot.reminders import Reminder, Reminders, rows, wording
from mercury_bot.util import clock

from . import inputs
from .replies import Refusal, ok
from .surface import Call, signed_in

routes = web.RouteTableDef()


@routes.get("/reminders")
@signed_in
async def listing(call: Call) -> web.Response:
    reminders = _reminders(call)
    held = await reminders.all()
    shown = await asyncio.to_thread(lambda: [_shown(call, each) for each in held])
    return call.translated_ok(
        reminders=shown, places=list(reminders.elsewhere), timeZone=call.caller.time_zone
    )


@routes.post("/reminders")
@signed_in
async def add(call: Call) -> web.Response:
    body = await inputs.json_object(call.request)
    when, text, conversation = (inputs.string(body, name) for name in ("when", "text", "conversationId"))
    if not (when and text):
        raise Refusal(400, "missing when or text")
    reminders = _reminders(call, conversation and inputs.conversation_id(conversation))
    _, text = await screen(call.mercury.database, inputs.storable("text", text))
    try:
        to = reminders.destination(inputs.string(body, "to") or "")
        schedule = await reminders.read(when, is_24_hour=True)
        reminder = await reminders.add(schedule, text, body.get("prompt") is True, to)
    except UserError as problem:
        raise call.refusal(400, problem) from None
    shown = await asyncio.to_thread(_shown, call, reminder)
    return call.translated_ok(reminder=shown, notices=[await reminders.receipt(reminder)])


@routes.delete("/reminders")
@signed_in
async def cancel(call: Call) -> web.Response:
    try:
        receipt = await _reminders(call).cancel(inputs.required_query(call.request, "id"))
    except UserError as problem:
        raise call.refusal(404, problem) from None
    return call.translated_ok(notices=[receipt])


@routes.get("/reminders/arrivals")
@signed_in
async def arrivals(call: Call) -> web.Response:
    return ok(
        arrivals=[
            {
                "conversationId": row.key,
                "position": row.position,
                "lastPosition": row.length,
                "content": row.content,
                "timestamp": clock.iso(row.created_at),
            }
            for row in await call.caller.database.read(rows.arrivals, call.caller.space)
        ]
    )


def _reminders(call: Call, conversation: str | None = None) -> Reminders:
    transcript = call.archive.transcript(conversation) if conversation else None
    return Reminders(call.mercury.settings, call.caller, transcript)


def _shown(call: Call, reminder: Reminder) -> dict[str, object]:
    return {
        "id": reminder.id,
        "text": reminder.text,
        "prompt": reminder.is_prompt,
        "dueAt": clock.iso(reminder.due_at),
        "cron": reminder.cron,
        "timeZone": reminder.time_zone,
        "channel": reminder.channel,
        "when": wording.when(reminder.schedule, call.caller.catalog),
    }
