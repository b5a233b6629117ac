import json

from playwright.async_api import expect

from tests.actions import belongings, write
from tests.memory.actions import facts, save
from tests.web.actions import button, is_accessible, link, sees, send


async def test_a_change_of_language_translates_the_whole_app(ada, app):
    await link(ada, "Settings").click()
    await ada.get_by_label("Name").fill("Adele")
    await ada.get_by_label("Language").select_option(label="italiano")
    await ada.get_by_label("Time zone").select_option("Asia/Tokyo")
    await is_accessible(ada)
    await button(ada, "Save").click()
    await expect(ada.get_by_role("heading", name="Impostazioni")).to_be_visible()
    await expect(ada.locator("html")).to_have_attribute("lang", "it")
    assert (await app.alice.get("/me")).json == {
        "ok": True,
        "name": "Adele",
        "language": "it",
        "timeZone": "Asia/Tokyo",
    }

    strings = (await app.alice.get("/strings", language="it"))["strings"]
    english = {source for source, forms in strings.items() if source not in forms}
    for route in ("settings", "memory", "memory/maintenance", "memory/graph", "wiki", "chat"):
        await ada.goto(f"{app.url}/#/{route}")
        await ada.reload()
        await expect(ada.get_by_role("heading", level=1)).to_be_visible()
        assert english.isdisjoint((await ada.locator("body").inner_text()).splitlines()), route

    await send(ada, "/language de")
    await expect(link(ada, "Einstellungen")).to_be_visible()
    await sees(ada.locator(".log"), "Deutsch")


async def test_an_account_is_linked_and_unlinked(ada, app):
    app.mercury.linking.deep_links["telegram"] = "https://t.me/bot?start={}"
    await link(ada, "Settings").click()
    await button(ada, "Link another account").click()
    code = await ada.locator(".link-code").inner_text()
    await expect(link(ada, "Open in Telegram")).to_have_attribute("href", f"https://t.me/bot?start={code}")
    for _ in range(2):
        await app.bob.say(code)
    await button(ada, "Unlink: static:bob").click()
    await button(ada.get_by_role("dialog"), "Unlink").click()
    await expect(ada.get_by_role("main").get_by_text("static:bob")).to_have_count(0)
    assert (await belongings(app.alice))["accounts"] == ["static:alice"]


async def test_notes_are_browsed_and_all_data_is_exported_and_erased(ada, app, model):
    await write(app.alice, model, "plans.md", "# Plans\n\nSail to (Elba)")
    await save(app.alice, "Ann likes tea")
    await link(ada, "Wiki").click()
    await ada.get_by_role("searchbox", name="Search the wiki").fill("(elba")
    await link(ada, "Sail to").click()
    await expect(ada.get_by_role("heading", name="Plans", level=2)).to_be_visible()

    await link(ada, "Settings").click()
    await ada.get_by_label("Keep a journal").check()
    await button(ada, "Save memory settings").click()
    await sees(ada, "Saved.")
    async with ada.expect_download() as download:
        await button(ada, "Export").click()
    rows = [json.loads(line) for line in (await (await download.value).path()).read_text().splitlines()]
    assert (rows[0]["memory"], rows[1]["text"]) == ({"journal": True}, "Ann likes tea")

    await button(ada, "Erase").click()
    await button(ada.get_by_role("dialog"), "Erase").click()
    await expect(ada.get_by_role("heading", name="Sign in to Mercury")).to_be_visible()
    assert await facts(app.alice) == []
