import asyncio
import itertools
import json

import pytest

from mercury_bot.backup import BackupError, restore
from tests.backup.fixture import exported
from tests.doing import belongings, link
from tests.memory.doing import facts, save

PAIRS = 40


async def said_by(person):
    return [row for row in await exported(person) if row["type"] == "message"]


@pytest.mark.parametrize(("store", "target"), [("sqlite", "postgres"), ("postgres", "sqlite")])
async def test_a_backup_under_load_restores_the_same_facts_links_and_transcripts(
    start, command, run, postgres, target, tmp_path
):
    names = ["alice", "bob", *(f"{side}{number}" for number in range(PAIRS) for side in "ab")]
    settings = {"AUTH_STATIC_TOKENS": json.dumps({f"{name}-token": {"id": name} for name in names})}
    settings |= {"MERCURY_MEMORY_DIRECTORY": "memory", "TURN_PER_MINUTE": "10000"}
    command.environ |= settings
    app, done = await start(**settings), {"turns": 0, "saves": 0, "links": 0}
    progress, is_backed_up = asyncio.Event(), False

    async def turn(number):
        await app.alice.say(f"message {number}")

    async def saving(number):
        await app.bob.say(f"remember: Shelf {number} holds box {number}")

    async def linking(number):
        issuer, claimant = (app.client(f"{side}{number % PAIRS}-token") for side in "ab")
        if number >= PAIRS:
            return await issuer.get("/me")
        await save(claimant, f"Pair {number} likes tea")
        await claimant.say("hello", "brought")
        await link(issuer, claimant)

    async def keep(kind, act):
        for number in itertools.count():
            if is_backed_up:
                return
            await act(number)
            done[kind] += 1
            progress.set()

    load = asyncio.gather(keep("turns", turn), keep("saves", saving), keep("links", linking))
    while min(done.values()) < 2 and not load.done():
        progress.clear()
        await progress.wait()
    before, file = dict(done), tmp_path / "backup.zip"
    made = await command("backup", file)
    is_backed_up = True
    await load
    assert (made.status, made.err, file.stat().st_mode & 0o777) == (0, "", 0o600)
    assert all(done[kind] > before[kind] for kind in done)
    with pytest.raises(BackupError, match="in use"):
        await run(restore, file, True, **settings)

    with postgres.new_database(is_migrated=False) as url:
        settings |= {"MERCURY_HOME": tmp_path / "new", "DATABASE_URL": url if target == "postgres" else ""}
        await run(restore, file, False, **settings)
        copy = await start(**settings)
        said, kept = await said_by(copy.alice), await facts(copy.bob)
        assert len(said) >= 2 * before["turns"]
        assert said == (await said_by(app.alice))[: len(said)]
        assert len(kept) >= before["saves"]
        assert kept == sorted(f"Shelf {number} holds box {number}" for number in range(len(kept)))
        # Pages and rows are of one instant: a fact is saved after its request, and before its receipt.
        roles = [row["role"] for row in await said_by(copy.bob)]
        assert roles.count("assistant") <= len(kept) <= roles.count("user")

        for number in range(min(done["links"], PAIRS)):
            issuer, claimant = f"a{number}-token", f"b{number}-token"
            restored = await belongings(copy.client(issuer))
            if len(restored["accounts"]) == 1:
                assert number >= before["links"]
                assert (restored["semantic_facts"], restored["conversations"]) == ([], {})
                break
            assert restored["semantic_facts"] == [f"Pair {number} likes tea"]
            assert restored["conversations"] == {"brought": await app.client(claimant).transcript("brought")}

        assert (await copy.alice.say("and on", "new")).final == "ok"
        await copy.stop()
