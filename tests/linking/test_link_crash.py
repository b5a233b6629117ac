import sys
from pathlib import Path

import pytest

from tests.actions import belongings, write
from tests.memory.actions import end_session, save


@pytest.fixture
def provider():
    return "ollama"  # no SDK to import, in each of many processes


@pytest.mark.timeout(300)
async def test_a_link_killed_at_any_step_ends_fully_merged_or_untouched(
    start, model, command, home, tmp_path
):
    app = await start()
    await app.bob.say("/timezone Asia/Tokyo")
    for person, name, text in [
        ("alice", "a.md", "1"),
        ("bob", "a.md", "2"),
        ("bob", "a.md", "3"),
        ("bob", "x/b.md", "4"),
    ]:
        await write(getattr(app, person), model, name, text)
    await app.bob.say("pin this: Always be brief")
    await end_session(app, app.bob)
    await save(app.alice, "Always be kind", pin=True)
    code = (await app.alice.call("POST", "/link"))["code"]
    await app.bob.say(code)
    untouched = [await belongings(app.alice), await belongings(app.bob)]
    await app.stop()

    command.program = [sys.executable, str(Path(__file__).parents[1] / "kill_at_each_step.py")]
    ran = await command(str(home), str(tmp_path / "copies"), code)
    assert ran.status == 0, ran.err

    outcomes = []
    for copy in sorted((tmp_path / "copies").iterdir()):
        restarted = await start(MERCURY_HOME=copy)
        outcomes.append([await belongings(restarted.alice), await belongings(restarted.bob)])
        assert sorted(file.read_text() for file in copy.glob("vault/spaces/*/[wv]*/**/*.md*")) == [
            "1",
            "2",
            "3",
            "4",
        ]
        await restarted.stop()
    merged = outcomes[-1]
    assert merged[0] == merged[1]
    assert (sorted(merged[0]["notes"].values()), len(merged[0]["conversations"])) == (["1", "3", "4"], 2)
    assert (len(merged[0]["semantic_facts"]), len(merged[0]["episodic_memory"])) == (2, 1)
    assert all(outcome in (untouched, merged) for outcome in outcomes)
    assert outcomes.count(untouched) > 5
    assert outcomes.count(merged) > 5
