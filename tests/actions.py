"""Things that people do in many tests."""

import asyncio
import json

from mercury_bot import admin
from tests.fakes.steps import Call


async def another_try():
    """Between two looks at what gives no signal. Spinning would take the core from what is waited for."""
    await asyncio.sleep(0.01)


async def use(person, model, tool, conversation="c", /, **arguments):
    """Has the model call one tool. Returns the stream, with what the model was told as `result`."""
    model.script(Call(tool, **arguments))
    stream = await person.say("please", conversation)
    stream.outcome = stream.of("tool_finish")[0]["outcome"]
    stream.result = None if stream.outcome == "pending" else model.last_chat[-1]["content"]
    return stream


async def write(person, model, name, content, conversation="c"):
    stream = await use(
        person, model, "write_file", conversation, path=f"personal/notes/{name}", content=content
    )
    assert stream.outcome == "success", stream.result


async def stage(person, model, tool, conversation="c", /, **arguments):
    """The first choice's token."""
    stream = await use(person, model, tool, conversation, **arguments)
    assert stream.outcome == "pending", stream.result
    return stream.of("pending")[0]["token"]


async def confirm(person, token, conversation="c", **fields):
    return (
        await person.call("POST", "/confirm", {"token": token, "conversationId": conversation, **fields})
    ).json


async def promote(person, model, name, to):
    return await confirm(
        person, await stage(person, model, "promote_note", **{"from": f"personal/notes/{name}", "to": to})
    )


async def link(issuer, claimant):
    code = (await issuer.call("POST", "/link"))["code"]
    await claimant.say(code, None)
    assert (await claimant.say(code, None)).final.startswith("Linked.")


async def set_disabled(app, account, disabled):
    await admin.people.change(admin.Admin(app.mercury, None), account, disabled)


async def belongings(person):
    """All that a person can read of their own."""
    conversations = [row["conversationId"] for row in (await person.get("/conversations"))["conversations"]]
    notes = [path for path in (await person.get("/wiki/list"))["files"] if path.startswith("personal/")]
    return {
        "accounts": [account["id"] for account in (await person.get("/accounts"))["accounts"]],
        "me": (await person.get("/me")).json,
        "conversations": {each: await person.transcript(each) for each in conversations},
        "notes": {path: (await person.get("/wiki/read", path=path))["content"] for path in notes},
        "tool_log": [entry["input"] for entry in (await person.get("/tool-log"))["entries"]],
        **{
            name: [
                point["payload"][field]
                for point in (await person.get("/memory/scroll", collection=name))["points"]
            ]
            for name, field in (("semantic_facts", "value"), ("episodic_memory", "summary"))
        },
    }


def directory(**people):
    """For DIRECTORY_STATIC_PEOPLE: each person's accounts, and their roles as `@role`."""
    return json.dumps(
        [
            {
                "id": person,
                "identities": [each for each in listed if ":" in each],
                "roles": [each[1:] for each in listed if each[0] == "@"],
            }
            for person, listed in people.items()
        ]
    )


async def ask(chat, model, user, text, *replies, where=None):
    """Returns the messages of the answer, which is made to end in a word of its own."""
    *steps, last = replies or ["ok"]
    before, end = len(chat.seen(where or user)), f"end{next(chat.numbers)}"
    unanswered = await chat.unanswered()
    model.script(*steps, [*(last if isinstance(last, list) else [last]), f"\n\n{end}"])
    await chat.write(user, text, where)
    await chat.hears(where or user, end)
    while await chat.unanswered() - unanswered:
        await another_try()
    return chat.seen(where or user)[before:]


async def read_history(chat, model, user, where=None, **arguments):
    """Has the model call `read_history`. Returns what it was told, and the answer's last message."""
    answer = await ask(
        chat, model, user, "look it up", Call("read_history", **arguments), "Here.", where=where
    )
    return model.last_chat[-1]["content"], answer[-1]
