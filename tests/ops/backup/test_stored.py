"""Every later version must open each stored home folder, and restore each stored backup, whole."""

import itertools
import json

import pytest

from mercury_bot.ops.backup import restore
from mercury_bot.settings import ConfigError
from tests.actions import ask, use
from tests.memory.actions import found, save
from tests.ops.backup.conftest import STORED, unpack
from tests.ops.backup.fixture import all_seen_by, surroundings

WORDING = ("when",)


def as_far_as(known, now):
    """`now`, without the fields that later versions have added, and with its old wording."""
    if isinstance(known, dict) and isinstance(now, dict):
        return {key: known[key] if key in WORDING else as_far_as(known[key], now.get(key)) for key in known}
    if isinstance(known, list) and isinstance(now, list) and len(known) == len(now):
        return list(map(as_far_as, known, now))
    return now


def data_in(home):
    files = (*home.glob("vault/**/*"), home / "mercury.db")
    return {file: file.read_bytes() for file in files if file.is_file()}


@pytest.mark.parametrize("stored", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
@pytest.mark.parametrize(("way", "store"), [("open", "sqlite"), ("restore", "sqlite"), ("move", "postgres")])
async def test_it_opens_whole(stored, way, home, environ, start, run, command, model, time_machine):
    about = json.loads((stored / "seen.json").read_text())
    model.capabilities += ("vision",)
    del environ["MERCURY_SECRET_KEY"], command.environ["MERCURY_SECRET_KEY"]
    if way == "restore":
        await run(restore, stored / "backup.zip", False)
    else:
        unpack(stored, home)
    if way == "move":
        with pytest.raises(ConfigError, match="mercury move"):
            await start()
        before = data_in(home)
        moved = await command("move")
        assert (moved.status, moved.err, data_in(home) == before) == (0, "", True)
        assert f"MERCURY_SECRET_KEY: the content of {home}/secret.key" in moved.out
        assert (home / "secret.key").read_text() not in moved.out
        (home / "vault").rename(home / "not read")

    time_machine.move_to(about["madeAt"] + 60)
    async with surroundings(home) as slack:
        slack.numbers, slack.threads = itertools.count(1000), about["threads"]
        model.script("Here after all.")
        app = await start(**slack.environ)
        await slack.hears("ben", "Here after all.")
        assert "Is anyone there?" in model.last_text
        for name, known in about["people"].items():
            assert as_far_as(known, await all_seen_by(getattr(app, name))) == known

        assert await found(app.carol, "locker") == ["My locker is 47"]
        assert '"signed_in": true' in (await use(app.carol, model, "desk_get", path="/tickets")).result
        await app.alice.say("Hello again", "new")
        assert all(words in model.last_system for words in ("Heron", "Cut a release", "answer briefly"))
        await ask(slack, model, "ann", "And the plant?", where="room")
        assert ("is a fern" in model.last_system, "Who waters it?" in model.last_text) == (True, True)
        assert await save(app.bob, "Ho un gatto", pin=True) == "seq:2"
        await app.stop()
