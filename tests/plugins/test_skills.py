import pytest

from mercury_bot.plugins import Plugin
from mercury_bot.plugins.skills import Skill, skills_in
from tests.actions import use

CLEAN = "---\nname: release\ndescription: Cut a release\n---\n\nTag it.\nShip it.\n"


def save(folder, content):
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_bytes(content if isinstance(content, bytes) else content.encode())


async def test_the_prompt_lists_skills_and_the_tool_opens_them(start, model, home, tmp_path):
    save(home / "skills/release", CLEAN)
    save(tmp_path / "own/triage", "---\ndescription: Sort tickets\n---\nOldest first.")
    alice = (await start([Plugin("desk", skills=tmp_path / "own")])).alice
    assert (await use(alice, model, "read_skill", name="release")).result == "Tag it.\nShip it."
    assert "- release: Cut a release" in model.last_system
    assert "Tag it" not in model.last_system
    assert (await use(alice, model, "read_skill", name="../release")).outcome == "failed"
    manifest = (await alice.get("/manifest"))["manifest"]
    assert [skill["name"] for skill in manifest["skills"]] == ["triage", "release"]
    assert (manifest["plugins"][-1]["name"], manifest["plugins"][-1]["skills"]) == ("desk", ["triage"])


async def test_without_skills_there_is_no_tool(alice, model):
    await alice.say("hi")
    assert "read_skill" not in model.last_text


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("---\n", "--- \n"),
        CLEAN.replace("Cut a release", ">\n  Cut a\n  release").replace("name", "Name"),
    ],
)
def test_a_skill_as_people_save_it(tmp_path, saved):
    save(tmp_path / "folder", saved)
    assert skills_in(tmp_path) == [Skill("release", "Cut a release", "Tag it.\nShip it.")]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("Tag it.", "between two lines of ---"),
        (CLEAN.replace("Cut a", "Use when: a"), "quote a value"),
        (CLEAN.replace("description", "about"), "needs a description"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_broken_skill_is_left_out_with_its_cause(tmp_path, caplog, saved, cause):
    save(tmp_path / "broken", saved)
    save(tmp_path / "good", CLEAN)
    assert len(skills_in(tmp_path)) == 1
    assert cause in caplog.text
