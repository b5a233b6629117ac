import pytest

from tests.actions import promote, write
from tests.knowledge.actions import paths


@pytest.fixture
async def app(start, model):
    app = await start(MERCURY_WIKI_PUBLISH="review")
    await app.alice.get("/me")
    await write(app.carol, model, "n.md", "Bicycles go in the cellar.")
    await promote(app.carol, model, "n.md", "bikes.md")
    return app


async def told(app, person):
    await app.mercury.scheduler.fire_due()
    return str((await person.get("/conversations"))["conversations"])


async def test_a_note_waits_for_an_admin_and_is_then_its_authors_page(app, model):
    assert (await paths(app.bob, "bicycles"), (await app.bob.get("/wiki/submissions"))["submissions"]) == (
        [],
        [],
    )
    assert "wants to publish curated/bikes.md" in await told(app, app.alice)
    assert (await app.carol.say("/review approve 1")).final == "Only an admin may do that."
    await write(app.carol, model, "n.md", "Changed after it was sent.")
    assert "Bicycles go in the cellar." in (await app.alice.say("/review 1")).final
    assert (await app.alice.say("/review approve 1")).final == "Published bikes.md."
    assert await paths(app.bob, "bicycles") == ["bikes.md"]
    assert "has published curated/bikes.md" in await told(app, app.carol)
    assert "No such note" in (await app.alice.say("/review reject 1")).final


async def test_a_rejected_note_is_not_published_and_an_admins_own_needs_no_review(app, model):
    assert '"submission"' in (await app.carol.get("/export")).json
    await app.alice.call("POST", "/wiki/submissions/decide", {"id": 1, "approve": False})
    await write(app.alice, model, "n.md", "Bicycles stay outside.")
    await promote(app.alice, model, "n.md", "rules.md")
    assert await paths(app.bob, "bicycles") == ["rules.md"]


async def test_a_new_home_has_review_on(command, home):
    await command("init", "--no-ask")
    assert '\npublish = "review"' in (home / "mercury.toml").read_text()
