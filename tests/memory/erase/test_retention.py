import asyncio
from datetime import timedelta

from mercury_bot.memory.erase.retention import expire
from tests.actions import stage
from tests.memory.actions import call, facts, files_holding, save, sessions_closed


async def test_no_copy_of_an_expired_message_stays(start, model, home, time_machine):
    app = await start(MERCURY_RETENTION_DAYS=30)
    await save(app.alice, "Ann likes tea")
    await app.alice.say("the locker is swordfish", "old")
    await call(app.bob, model, "look", "read_file", None, path="swordfish.md")  # it leaves no transcript
    await stage(app.carol, model, "web_fetch", None, url="http://swordfish.invalid/")
    time_machine.move_to(timedelta(days=29))
    searched = await call(app.alice, model, "what was it?", "recall_verbatim", "new", query="locker")
    assert "swordfish" in searched.result
    time_machine.move_to(timedelta(days=2))
    await sessions_closed(app)

    assert await expire(app.mercury.memories)
    assert await asyncio.to_thread(files_holding, home, "swordfish") == []
    await call(app.alice, model, "and now?", "recall_verbatim", "new", query="locker")
    assert ("swordfish" in model.last_text, "what was it?" in model.last_text) == (False, True)
    assert await facts(app.alice) == ["Ann likes tea"]
