import asyncio
import csv
import json

import pytest

from mercury_bot.util import clock
from tests.actions import confirm, link, use
from tests.admin.actions import set_budget, usage

# The fake model reports this many tokens for each call: 30 read and 7 written.
CALL = 37


async def notices(app):
    await app.mercury.scheduler.fire_due()
    reply = await app.alice.get("/conversation", id="reminders")
    return [each["content"] for each in reply.json.get("messages", ())]


async def test_usage_counts_turns_tokens_and_cost_and_outlives_erasure(start, model):
    app = await start(MERCURY_PRICES=json.dumps({"openai:fake": {"input": 1000, "output": 10_000}}))
    await use(app.bob, model, "list_reminders")
    await app.bob.say("/help")
    await app.carol.say("hi")
    fields = "turns", "tokens", "cost"
    expected = {"static:bob": (1, 2 * CALL, 0.2), "static:carol": (1, CALL, 0.1)}
    assert await usage(app.alice, "person", *fields) == expected
    assert (await confirm(app.bob, (await app.bob.say("/erase me")).of("pending")[0]["token"]))["resolved"]
    assert (await usage(app.alice, "person", *fields))[None] == expected["static:bob"]
    for by, key in (("model", "openai:fake"), ("room", None), ("day", clock.iso(clock.now())[:10])):
        assert await usage(app.alice, by, *fields) == {key: (2, 3 * CALL, pytest.approx(0.3))}


async def test_a_spreadsheet_keeps_a_name_as_text(app):
    name = '=HYPERLINK("x"), Zoë'
    await app.bob.call("PATCH", "/me", {"name": name})
    await app.bob.say("hi")
    await set_budget(app.alice, 5, account="static:bob")
    for route, column in (("/admin/usage", "name"), ("/admin/audit", "subject_name")):
        text = (await app.alice.get(route, format="csv")).json
        assert text.startswith("\ufeff")
        assert [row[column] for row in csv.DictReader(text.splitlines())] == [f"'{name}"]


async def test_a_persons_budget_replaces_the_default_and_admins_are_told_once(start, time_machine):
    time_machine.move_to("2031-03-10 12:00Z")
    app = await start(MERCURY_DAILY_TOKENS=1)
    await app.alice.get("/me"), await app.bob.get("/me")
    await set_budget(app.alice, 5 * CALL, account="static:bob")
    assert (await app.bob.get("/usage"))["budget"] == 5 * CALL
    for told in (0, 0, 0, 1, 1):
        assert (await app.bob.say("hi")).final == "ok"
        assert len(await notices(app)) == told
    assert await notices(app) == ["static:bob has used 80% or more of today's budget of 185 tokens."]
    assert "used today's 185 tokens" in (await app.bob.say("hi")).final
    await set_budget(app.alice, None, account="static:bob")
    assert "used today's 1 tokens" in (await app.bob.say("hi")).final


async def test_the_monthly_budget_counts_everyone_until_the_month_ends(start, time_machine):
    time_machine.move_to("2031-03-30 12:00Z")
    app = await start()
    await set_budget(app.alice, 2 * CALL)
    await app.bob.say("hi")
    time_machine.move_to("2031-03-31 12:00Z")
    await app.carol.say("hi")
    refused, command = await asyncio.gather(app.alice.say("hi"), app.bob.say("remember: I like tea"))
    assert ("this month's 74 tokens" in refused.final, "tea" in command.final) == (True, True)
    assert await notices(app) == ["The team has used 80% or more of this month's budget of 74 tokens."]
    time_machine.move_to("2031-04-01 00:01Z")
    assert (await app.alice.say("hi")).final == "ok"


@pytest.mark.parametrize("carols", [None, 10, 500])
async def test_a_link_has_the_lower_budget_and_undoing_it_gives_each_their_own(app, carols):
    await app.bob.get("/me"), await app.carol.get("/me")
    await set_budget(app.alice, 10, account="static:bob")
    await set_budget(app.alice, carols, account="static:carol")
    await link(app.carol, app.bob)
    assert (await app.carol.get("/usage"))["budget"] == 10
    await app.bob.call("DELETE", "/accounts", params={"id": "static:bob"})
    assert [(await each.get("/usage"))["budget"] for each in (app.bob, app.carol)] == [10, carols]
