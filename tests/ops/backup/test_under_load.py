"""With `-s`, it prints the figures that docs/backup.md gives."""

import asyncio
import itertools
import json
import os
from collections import Counter

import pytest

from mercury_bot.ops.backup import BackupError, back_up, restore
from mercury_bot.ops.backup.archive import Writer
from tests.actions import link
from tests.memory.actions import save
from tests.ops.backup.fixture import exported

LINKS_FIRST = int(os.environ.get("MERCURY_TEST_BACKUP_LINKS", "2"))
PAIRS = LINKS_FIRST + 500
ONE_OF_EACH = Counter(turns=1, saves=1, links=1)


class Load:
    """Alice talks, Bob saves facts, and pairs of accounts bring a fact and a conversation to a link."""

    def __init__(self, app):
        self.app = app
        self.done = Counter()
        self._progress, self._is_over = asyncio.Event(), False

    async def __aenter__(self):
        self._running = asyncio.gather(*map(self._keep, (self.turns, self.saves, self.links)))
        self._running.add_done_callback(lambda _: self._progress.set())
        await self.until(ONE_OF_EACH | Counter(links=LINKS_FIRST))
        return self

    async def __aexit__(self, *_):
        self._is_over = True
        await self._running

    async def until(self, wanted):
        while not (self.done >= wanted or self._running.done()):
            self._progress.clear()
            await self._progress.wait()

    async def turns(self, number):
        await self.app.alice.say(f"message {number}")

    async def saves(self, number):
        await self.app.bob.say(f"remember: Shelf {number} holds box {number}")

    async def links(self, number):
        issuer, claimant = pair(self.app, number)
        await save(claimant, f"Pair {number} likes tea")
        await claimant.say("hello", "brought")
        await link(issuer, claimant)

    async def _keep(self, act):
        for number in itertools.takewhile(lambda _: not self._is_over, itertools.count()):
            await act(number)
            self.done[act.__name__] += 1
            self._progress.set()


def slowed_by(load):
    """Each kind of write happens after the backup has read the people, and before it reads the rest."""
    add_table, loop = Writer.add_table, asyncio.get_running_loop()

    def add_and_wait(archive, name, *table):
        add_table(archive, name, *table)
        if name == "people":
            asyncio.run_coroutine_threadsafe(load.until(load.done + ONE_OF_EACH), loop).result()

    return add_and_wait


def pair(app, number):
    return [app.client(f"{side}{number}-token") for side in "ab"]


async def data_of(person):
    """Messages, and facts in the order of their saving. Filing gives a fact its topic later."""
    rows = await exported(person)
    facts = sorted((row["timestamp"], row["text"]) for row in rows if row["type"] == "fact")
    return [row for row in rows if row["type"] == "message"], facts


@pytest.mark.parametrize(("store", "target"), [("sqlite", "postgres"), ("postgres", "sqlite")])
async def test_a_backup_under_load_restores_the_same_facts_links_and_transcripts(
    start, command, run, postgres, store, target, tmp_path, monkeypatch
):
    names = ["alice", "bob", *(f"{side}{number}" for number in range(PAIRS) for side in "ab")]
    settings = {"AUTH_STATIC_TOKENS": json.dumps({f"{name}-token": {"id": name} for name in names})}
    settings |= {"MERCURY_MEMORY_DIRECTORY": "memory", "TURN_PER_MINUTE": "100000"}
    command.environ |= settings
    app, file = await start(**settings), tmp_path / "backup.zip"
    async with Load(app) as load:
        meanwhile = Counter()
        while not meanwhile >= ONE_OF_EACH:  # A backup that was quicker than the load shows nothing.
            file.unlink(missing_ok=True)
            before = load.done.copy()
            if store == "sqlite":  # whose locks differ between processes
                made = await command("backup", file)
                assert (made.status, made.err) == (0, "")
            else:
                monkeypatch.setattr(Writer, "add_table", slowed_by(load))
                await run(back_up, file, **settings)
            meanwhile = load.done - before
    assert file.stat().st_mode & 0o777 == 0o600
    with pytest.raises(BackupError, match="in use"):
        await run(restore, file, True, **settings)

    with postgres.new_database(is_migrated=False) as url:
        settings |= {"MERCURY_HOME": tmp_path / "new", "DATABASE_URL": url if target == "postgres" else ""}
        await run(restore, file, False, **settings)
        copy = await start(**settings)
        (said, _), (all_said, _) = await data_of(copy.alice), await data_of(app.alice)
        assert (len(said) >= 2 * before["turns"], said) == (True, all_said[: len(said)])
        (asked, kept), (all_asked, all_kept) = await data_of(copy.bob), await data_of(app.bob)
        assert (len(kept) >= before["saves"], kept) == (True, all_kept[: len(kept)])
        assert asked == all_asked[: len(asked)]
        # Pages and rows are of one instant: a fact is saved after its request, and before its receipt.
        roles = Counter(row["role"] for row in asked)
        assert roles["assistant"] <= len(kept) <= roles["user"]

        same = Counter(facts=len(kept), messages=len(said) + len(asked))
        for number in itertools.count():
            issuer, claimant = pair(copy, number)
            if len((await issuer.get("/accounts"))["accounts"]) == 1:
                assert (number >= before["links"], await data_of(issuer)) == (True, ([], []))
                break
            messages, facts = await data_of(claimant)
            assert (messages, facts) == await data_of(pair(app, number)[0])
            assert [text for _, text in facts] == [f"Pair {number} likes tea"]
            same.update(links=1, facts=len(facts), messages=len(messages))

        assert (await copy.alice.say("and on", "new")).final == "ok"
        await copy.stop()
    print(f"\n{store} to {target}. The same: {dict(same)}. Done during the backup: {dict(meanwhile)}.")
