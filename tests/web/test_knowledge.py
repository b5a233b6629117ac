from playwright.async_api import expect

from tests.actions import write
from tests.knowledge.actions import add, paths, search, write_files
from tests.web.actions import button, fits, follow, go_to, is_accessible, sees, send, sign_in

LONG = "\n\n".join(f"## Clause {n}\n\nRule number{n}. " + "Filler words. " * 40 for n in range(80))


async def test_a_citation_opens_its_passage_within_the_document(ada, app, model, tmp_path):
    await add(app, write_files(tmp_path / "docs", {"rules.md": f"# Rules\n\n{LONG}"}))
    model.script(f"It says so [{(await search(app.alice, 'number60'))[0]['id']}].")
    await send(ada, "What is rule number60?")
    await expect(ada.get_by_role("list", name="Sources")).to_have_text("Rules Clause 60 · handbook")
    await ada.reload()
    await follow(ada, "[1]")
    await expect(ada.locator(".cited")).to_contain_text("Rule number60.")
    await expect(ada.locator(".cited")).to_be_in_viewport()
    await is_accessible(ada)
    await button(ada, "Read from the start").click()
    await sees(ada, "Rule number0.")


async def test_an_admin_uploads_sees_failures_searches_and_reviews(page, start, model, tmp_path):
    app = await start(MERCURY_ADMINS="static:alice", MERCURY_WIKI_PUBLISH="review")
    await write(app.bob, model, "n.md", "Bicycles go in the cellar.")
    assert not (await app.bob.call("POST", "/wiki/share", {"from": "personal/notes/n.md", "to": "bikes.md"}))[
        "published"
    ]
    await sign_in(page, app.alice)
    await follow(page, "Knowledge")
    await button(page, "Review").click()
    await page.get_by_label("Publish it for the whole team").check()
    await button(page, "Confirm").click()
    await sees(page, "Published curated/bikes.md.")
    assert await paths(app.bob, "bicycles") == ["bikes.md"]

    files = write_files(
        tmp_path / "files", {"badges.txt": "Badges are <b>blue</b>.", "broken.pdf": "%PDF-1.7 x"}
    )
    await button(page, "Upload").click()
    await page.get_by_label("Files").set_input_files(sorted(files.iterdir()))
    await button(page.get_by_role("dialog"), "Upload").click()
    await sees(page, "“broken.pdf” seems to be damaged")
    await is_accessible(page)
    await page.set_viewport_size({"width": 360, "height": 700})
    assert await fits(page)
    await follow(page.get_by_role("main"), "Knowledge")
    await page.get_by_role("searchbox", name="Search the team's documents").fill("badge")
    await follow(page, "badges")
    await expect(page.locator(".cited")).to_contain_text("Badges are")


async def test_a_note_is_shared_without_a_model(ada, app):
    await app.alice.call(
        "POST", "/wiki/write", {"path": "personal/notes/Bikes.md", "content": "In the cellar."}
    )
    await go_to(ada, "wiki/personal%2Fnotes%2FBikes.md")
    await button(ada, "Share").click()
    await button(ada.get_by_role("dialog"), "Share").click()
    await sees(ada, "Published curated/Bikes.md.")
    assert await paths(app.bob, "cellar") == ["Bikes.md"]
