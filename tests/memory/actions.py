"""Things that people do with memory."""

import asyncio
import json

from tests.fakes.steps import Call


async def save(person, text, pin=False):
    reply = await person.call("POST", "/memory/facts", {"text": text, "pin": pin})
    assert reply.status == 201, reply.json
    return reply["id"]


async def facts(person):
    points = (await person.get("/memory/scroll", collection="semantic_facts", limit=1000))["points"]
    return sorted(point["payload"]["value"] for point in points)


async def record(person, record_id):
    return (await person.get("/memory/record", id=record_id))["record"]


async def found(person, query, **params):
    return [
        pointer["title"] for pointer in (await person.get("/memory/search", q=query, **params))["pointers"]
    ]


async def call(person, model, typed, tool, conversation="c", /, answer="ok", **arguments):
    """The person types, and the model calls a tool. Returns the stream, with what the model was told."""
    model.replies.clear()
    model.script(Call(tool, **arguments), answer)
    stream = await person.say(typed, conversation)
    model.replies.clear()
    stream.outcome = stream.of("tool_finish")[0]["outcome"]
    stream.result = None if stream.outcome == "pending" else model.last_chat[-1]["content"]
    return stream


async def agree(person, text, conversation="c"):
    """Sends a message that asks for a confirmation, and confirms. Returns what was asked, and the answer."""
    (pending,) = (await person.say(text, conversation)).of("pending")
    return pending["command"], (await person.say(pending["token"], conversation)).final


async def sessions_closed(app):
    sessions = app.mercury.sessions
    await sessions.sweep()
    await asyncio.gather(*(task for _, task in sessions._writers.values()))


async def end_session(app, person, conversation="c"):
    await person.say("/new", conversation)
    await sessions_closed(app)


def page_with(home, text):
    (page,) = [path for path in home.glob("vault/spaces/*/memory/**/*.md") if text in path.read_text()]
    return page


def files_holding(home, *texts):
    held = {path: path.read_bytes().lower() for path in home.rglob("*") if path.is_file()}
    named = [path for path in home.rglob("*") if any(text.lower() in path.name.lower() for text in texts)]
    return named + [path for path in held if any(text.lower().encode() in held[path] for text in texts)]


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def fact_row(text, timestamp="2026-03-01T09:00:00Z", **more):
    return {"type": "fact", "text": text, "timestamp": timestamp, **more}
