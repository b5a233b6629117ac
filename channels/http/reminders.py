"""Routes to list, set and cancel the caller's reminders, and to fetch those that were delivered."""

import asyncio
from contextlib import suppress
from datetime import date

from aiohttp import web

from mercury_bot.channel import Reminder, TurnContext, clock, redact

from . import inputs
from .api_call import ApiCall, signed_in, with_context
from .responses import ApiError, ok

routes = web.RouteTableDef()


@routes.get("/reminders")
@with_context
async def listing(call: ApiCall, context: TurnContext) -> web.Response:
    reminders = context.reminders
    held = await reminders.all()
    shown = await asyncio.to_thread(lambda: [_reminder_json(context, each) for each in held])
    return call.translated_ok(
        reminders=shown, places=list(reminders.elsewhere), timeZone=call.caller.time_zone
    )


@routes.post("/reminders")
@signed_in
async def add(call: ApiCall) -> web.Response:
    body = await inputs.json_object(call.request)
    when, text, conversation = (inputs.string(body, name) for name in ("when", "text", "conversationId"))
    if not (when and text):
        raise ApiError(400, "missing when or text")
    context = await call.context(inputs.conversation_id(conversation))
    reminders = context.reminders
    _, text = await redact(call.mercury.database, inputs.valid_text("text", text))
    with call.user_errors_as(400):
        to = reminders.destination(inputs.string(body, "to") or "")
        schedule = await reminders.read(when, is_24_hour=True)
        if starts_on := _start_day(body):
            schedule = await asyncio.to_thread(schedule.starting_on, starts_on)
        reminder = await reminders.add(schedule, text, body.get("prompt") is True, to)
    shown = await asyncio.to_thread(_reminder_json, context, reminder)
    return call.translated_ok(reminder=shown, notices=[await reminders.receipt(reminder)])


@routes.delete("/reminders")
@with_context
async def cancel(call: ApiCall, context: TurnContext) -> web.Response:
    with call.user_errors_as(404):
        receipt = await context.reminders.cancel(inputs.required_query(call.request, "id"))
    return call.translated_ok(notices=[receipt])


@routes.get("/reminders/arrivals")
@with_context
async def arrivals(call: ApiCall, context: TurnContext) -> web.Response:
    return ok(
        arrivals=[
            {
                "conversationId": row.key,
                "position": row.position,
                "lastPosition": row.length,
                "content": row.content,
                "timestamp": clock.iso(row.created_at),
            }
            for row in await context.reminders.arrivals(inputs.flag(call.request, "unread"))
        ]
    )


def _start_day(body: dict[str, object]) -> date | None:
    if not (text := inputs.string(body, "startsOn")):
        return None
    with suppress(ValueError):
        if 1970 < (day := date.fromisoformat(text)).year < 9000:
            return day
    raise ApiError(400, "startsOn must be a date, such as 2030-05-17")


def _reminder_json(context: TurnContext, reminder: Reminder) -> dict[str, object]:
    return {
        "id": reminder.id,
        "text": reminder.text,
        "prompt": reminder.is_prompt,
        "dueAt": clock.iso(reminder.due_at),
        "cron": reminder.cron,
        "timeZone": reminder.time_zone,
        "channel": reminder.channel,
        "when": context.reminders.time_in_words(reminder),
    }
