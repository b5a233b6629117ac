import json

from playwright.async_api import expect

from tests.actions import belongings, write
from tests.actions import link as link_accounts
from tests.memory.actions import facts, save
from tests.web.actions import another_tab, button, comes_back_to, follow, is_accessible, link, sees, send


async def test_a_change_of_language_translates_the_whole_app(ada, app):
    await follow(ada, "Settings")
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
    await follow(ada, "Settings")
    await button(ada, "Link another account").click()
    code = await ada.locator(".link-code").inner_text()
    await expect(link(ada, "Open in Telegram")).to_have_attribute("href", f"https://t.me/bot?start={code}")
    for _ in range(2):
        await app.bob.say(code)
    await button(ada, "Unlink: static:bob").click()
    await button(ada.get_by_role("dialog"), "Unlink").click()
    await expect(ada.get_by_role("main").get_by_text("static:bob")).to_have_count(0)
    assert (await belongings(app.alice))["accounts"] == ["static:alice"]


async def test_notes_are_browsed_and_all_data_is_exported_imported_and_erased(ada, app, model):
    await write(app.alice, model, "plans.md", "# Plans\n\nSail to (Elba)")
    await save(app.alice, "Ann likes tea")
    await follow(ada, "Wiki")
    await ada.get_by_role("searchbox", name="Search the wiki").fill("(elba")
    await follow(ada, "Sail to")
    await expect(ada.get_by_role("heading", name="Plans", level=2)).to_be_visible()

    await follow(ada, "Settings")
    await ada.get_by_label("Keep a journal").check()
    await button(ada, "Save memory settings").click()
    await sees(ada, "Saved.")
    async with ada.expect_download() as download:
        await button(ada, "Export").click()
    rows = [json.loads(line) for line in (await (await download.value).path()).read_text().splitlines()]
    assert (rows[0]["memory"], rows[1]["text"]) == ({"journal": True}, "Ann likes tea")

    await button(ada, "Import").click()
    lines = [
        json.dumps(rows[1]),
        json.dumps({"type": "fact", "text": "Bea likes jazz", "timestamp": rows[1]["timestamp"]}),
        "not JSON",
    ]
    file = {"name": "more.jsonl", "mimeType": "text/plain", "buffer": "\r\n".join(lines).encode("utf-8-sig")}
    await ada.get_by_label("A file from Export").set_input_files(file)
    await button(ada.get_by_role("dialog"), "Import").click()
    await sees(ada, "Added: 1. Already there: 1. Skipped: 1.")
    await sees(ada, "Line 3")
    await button(ada, "Close").click()

    ada.expected += ["401", "403"]  # a poll may be on its way
    await button(ada, "Erase").click()
    await button(ada.get_by_role("dialog"), "Erase").click()
    await expect(ada.get_by_role("heading", name="Sign in to Mercury")).to_be_visible()
    assert await facts(app.alice) == []


async def test_a_stale_tab_undoes_nothing_and_a_name_can_be_cleared(ada, app):
    ada.expected += ["412"]
    await follow(ada, "Settings")
    await ada.get_by_label("Time zone").select_option("Asia/Kolkata")
    await app.alice.say("/name Adele")
    await comes_back_to(ada)
    await button(ada, "Save").click()
    await sees(ada, "changed elsewhere")
    await expect(ada.get_by_label("Name")).to_have_value("Adele")
    await button(ada, "Save").click()
    await sees(ada, "Saved.")

    tab = await another_tab(ada)
    await expect(tab.get_by_label("Time zone")).to_have_value("Asia/Kolkata")
    await tab.get_by_label("Name").fill("")
    await button(tab, "Save").click()
    await expect(ada.get_by_label("Name")).to_have_value("")
    assert (await app.alice.get("/me"))["name"] is None


async def test_an_unlinked_accounts_tab_catches_up_and_its_reminders_are_accounted_for(ada, app):
    await link_accounts(app.bob, app.alice)
    await app.bob.call("POST", "/reminders", {"when": "in 2h", "text": "Bob's call"})
    await app.alice.call("POST", "/reminders", {"when": "in 3h", "text": "Ada's call"})
    await follow(ada, "Reminders")
    await sees(ada, "Bob's call")
    await app.bob.say("/unlink static:alice")
    await comes_back_to(ada)
    await sees(ada, "No reminders are set.")
    assert [each["text"] for each in (await app.bob.get("/reminders"))["reminders"]] == ["Bob's call"]
    ((_, notice),) = await app.bob.transcript("reminders")
    assert "Cancelled, because static:alice set it: Ada's call" in notice.replace("\\", "")
