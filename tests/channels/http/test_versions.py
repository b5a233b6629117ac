"""A write that is based on an old read is refused."""

import pytest

PATH = "personal/notes/plans.md"


def note(text):
    return "POST", "/wiki/write", {"path": PATH, "content": text}


def profile(name):
    return "PATCH", "/me", {"name": name}


@pytest.mark.parametrize(("change", "address"), [(note, f"/wiki/read?path={PATH}"), (profile, "/me")])
async def test_a_stale_version_gets_412_and_changes_nothing(alice, change, address):
    await alice.call(*change("First"))
    seen = {"If-Match": (await alice.call("GET", address)).headers["ETag"]}
    written = await alice.call(*change("Second"), headers=seen)
    assert (await alice.call(*change("Third"), headers=seen)).status == 412
    now = await alice.call("GET", address)
    assert ("Second" in now.json.values(), now.headers["ETag"]) == (True, written.headers["ETag"])
    assert (
        await alice.call(*change("Third"), headers={"If-Match": f"W/{now.headers['ETag']}"})
    ).status == 200
    assert (await alice.call(*change("Fourth"))).status == 200


async def test_creating_renaming_and_deleting_a_note_replace_nothing_unseen(alice):
    other = "personal/notes/other.md"
    assert (await alice.call(*note("one"), headers={"If-None-Match": "*"})).status == 200
    assert (await alice.call(*note("two"), headers={"If-None-Match": "*"})).status == 412
    await alice.call("POST", "/wiki/rename", {"from": PATH, "to": other})
    await alice.call(*note("three"))
    assert (await alice.call("POST", "/wiki/rename", {"from": PATH, "to": other})).status == 400
    assert (
        await alice.call("DELETE", f"/wiki/page?path={other}", headers={"If-Match": '"old"'})
    ).status == 412
    assert (await alice.get("/wiki/read", path=other))["content"] == "one"
    assert (await alice.call("DELETE", f"/wiki/page?path={other}")).status == 200
    assert (await alice.get("/wiki/list"))["files"] == [PATH]


@pytest.mark.parametrize(
    "path", ["curated/page.md", "personal/../curated/page.md", "personal/memory/MEMORY.md"]
)
async def test_only_ones_own_notes_are_renamed_or_deleted(alice, home, path):
    (page := home / "vault/curated/page.md").write_text("The team's")
    await alice.call(*note("mine"))
    for body in ({"from": path, "to": "personal/notes/x.md"}, {"from": PATH, "to": path}):
        assert (await alice.call("POST", "/wiki/rename", body)).status == 400
    assert (await alice.call("DELETE", "/wiki/page", params={"path": path})).status == 400
    assert page.read_text() == "The team's"
