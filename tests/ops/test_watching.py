import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from mercury_bot.ops import health
from mercury_bot.people import Client
from mercury_bot.settings import ConfigError
from tests.actions import another_try
from tests.fakes.steps import Call, Fail, Gate

TOKEN = "a-token-for-prometheus"


async def probed(api):
    replies = [await api.get(path) for path in ("/livez", "/readyz")]
    assert [reply.json for reply in replies] == [{"ok": reply.status == 200} for reply in replies]
    return [reply.status for reply in replies]


async def scraped(app):
    text = (await app.client(TOKEN).get("/metrics")).json
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {
        " ".join((each.name.removeprefix("mercury_"), *sorted(each.labels.values()))): each.value
        for each in samples
    }


async def test_readiness_follows_the_database_alone_with_the_http_surface_off(
    open_fake, start, home, monkeypatch
):
    await open_fake("slack")
    app = await start(AUTH_STATIC_TOKENS="", MERCURY_MODEL="ollama:absent", MERCURY_METRICS_TOKEN=TOKEN)
    anyone = app.client(None)
    assert ((await anyone.get("/health")).status, await probed(anyone)) == (404, [200, 200])
    with closing(sqlite3.connect(home / "mercury.db")) as connection:
        connection.executescript("ALTER TABLE spaces RENAME TO a; ALTER TABLE chat_events RENAME TO b")
        assert (await probed(anyone), (await scraped(app))["database_up"]) == ([200, 503], 0)
        connection.executescript("ALTER TABLE a RENAME TO spaces; ALTER TABLE b RENAME TO chat_events")
    assert await probed(anyone) == [200, 200]

    monkeypatch.setattr(health, "DATABASE_SECONDS", 0.01)
    released = threading.Event()
    hanging = asyncio.gather(*(app.mercury.database.read(lambda _: released.wait()) for _ in range(8)))
    try:
        assert await probed(anyone) == [200, 503]
    finally:
        released.set()
        await hanging


async def test_metrics_need_their_own_token(start):
    assert (await (await start()).client(TOKEN).get("/metrics")).status == 404
    app = await start(MERCURY_METRICS_TOKEN=TOKEN)
    for token in (None, "alice-token", TOKEN[:-1], f"{TOKEN}é"):
        assert (await app.client(token).get("/metrics")).refusal == (401, "unauthorized")
    with pytest.raises(ConfigError, match="MERCURY_METRICS_TOKEN: write 16 or more"):
        await start(MERCURY_METRICS_TOKEN="short")


async def test_metrics_count_what_happened_and_name_nobody(open_fake, start, model):
    chat = await open_fake("slack")
    app = await start(MERCURY_METRICS_TOKEN=TOKEN)
    model.script([Call("set_preferred_name", name="Ada"), Call("invented_by_the_model")], "Hello", Fail(401))
    await app.alice.say("call me Ada")
    await app.alice.say("again")
    model.script(["Part", Gate()], [gate := Gate()])
    first = await (await app.alice.start("one")).until("text")
    second = await app.alice.start("two")
    await chat.write("ann", "hi")
    await gate.reached.wait()
    busy = await scraped(app)
    assert [busy[name] for name in ("turns_running", "turns_queued", "inbox_depth slack")] == [2, 1, 1]
    await app.alice.say("/stop")
    await first.rest(), await second.rest()

    while not (values := await scraped(app))["event_loop_lag_seconds_count"]:
        await another_try()
    expected = {
        "turns_total answered http": 3,
        "turns_total failed http": 1,
        "turns_total http stopped": 1,
        "turn_seconds_count http": 5,
        "first_token_seconds_count http": 3,
        "tool_calls_total set_preferred_name success": 1,
        "tool_calls_total (unknown) failed": 1,
        "model_errors_total credentials ollama:fake": 1,
        "channel_connected slack": 1,
        "turns_queued": 0,
    }
    assert {name: values.get(name) for name in expected} == expected
    assert 0 < values["first_token_seconds_sum http"] < values["turn_seconds_sum http"]
    caller = await app.mercury.people.admit("static:alice", Client())
    (used,) = (await app.mercury.meter.report(caller.person.space)).today
    assert values["tokens_total chat input ollama:fake"] == used.input_tokens > 0
    assert values["process_resident_memory_bytes"] > 10_000_000
    assert not any(word in str(values) for word in ("alice", caller.person.id, "invented"))
