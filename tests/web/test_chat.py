import sqlite3
from contextlib import closing

from playwright.async_api import expect

from mercury_bot.plugins import OAuth, Plugin, tool
from tests.fakes.steps import Call, Cut, Fail, Gate, Think
from tests.web.actions import (
    button,
    composer,
    fits,
    follow,
    is_accessible,
    is_idle,
    link,
    sees,
    send,
    sign_in,
)

HOSTILE = (
    "<img src=x onerror=alert(1)> <script>alert(1)</script> [a](javascript:alert(1)) "
    "![b](http://tracker.example/p.png) [c](data:text/html,x)"
)


async def test_an_answer_is_rendered_as_it_streams_and_a_reload_shows_the_same(ada, model):
    table = "# Plan\n\nFirst **this**.\n\n| Step | Days |\n|---|--:|\n| Pack | 2 |\n\n1. one\n"
    model.script(
        [Think("weighing it"), Call("list_files")],
        [table, gate := Gate(), "2. two\n\n```py\nprint('<hi>')\n```"],
    )
    await send(ada, "Plan the move")
    await expect(ada.get_by_role("cell", name="Pack")).to_be_visible()
    await expect(button(ada, "Stop")).to_be_visible()
    await expect(ada.get_by_text("weighing it")).to_be_hidden()
    gate.opened.set()
    await is_idle(ada)
    await send(ada, "/timezone")
    await sees(ada, "Europe/Rome")
    await is_idle(ada)
    await composer(ada).fill("half a thought")

    before = await ada.locator(".log").inner_text()
    await ada.reload()
    await expect(ada.locator(".log")).to_have_text(before, use_inner_text=True)
    await expect(composer(ada)).to_have_value("half a thought")
    await expect(ada.locator(".log ol li")).to_have_text(["one", "two"])
    await sees(ada, "Listing the wiki")
    await ada.get_by_text("Reasoning").click()
    await sees(ada, "weighing it")
    await button(ada, "Copy the code").click()
    await sees(ada, "Copied.")
    assert await ada.evaluate("navigator.clipboard.readText()") == "print('<hi>')"
    await is_accessible(ada)


async def test_stop_and_a_failure_say_so_and_can_be_retried(ada, app, model):
    model.script(["Once upon", Gate()], Fail(400), "The end.", ["Half", Cut()])
    await send(ada, "a story")
    await sees(ada, "Once upon")
    await button(ada, "Stop").click()
    await sees(ada, "Stopped before the end.")
    await model.aborted.wait()
    await is_idle(ada)
    await button(ada, "Try again").click()
    await sees(ada, "rejected the request")
    await is_idle(ada)
    await button(ada, "Try again").click()
    await sees(ada.locator(".log"), "The end.")
    await send(ada, "more")
    await sees(ada, "was cut off")
    await is_idle(ada)
    assert await ada.locator(".reply > .prose").last.inner_text() == "Half"
    before = await ada.locator(".log").inner_text()
    await ada.reload()
    await expect(ada.locator(".log")).to_have_text(before, use_inner_text=True)


async def test_a_broken_database_is_named_and_the_message_stays_to_be_sent(ada, home):
    ada.expected += ["503"]
    with closing(sqlite3.connect(home / "mercury.db")) as connection:
        connection.executescript("DROP TABLE spaces; DROP TABLE accounts")
    await send(ada, "are you there?")
    await sees(ada, "Mercury cannot reach its database")
    await button(ada, "Do not send").click()
    await expect(composer(ada)).to_have_value("are you there?")


async def test_a_confirmation_outlasts_a_reload_resumes_and_expires(page, start, model):
    @tool(label="Reading mail")
    async def mail(context):
        """Mail."""

    login = OAuth(f"{model.url}/authorize", f"{model.url}/token", "mercury")
    app = await start(
        [Plugin("Post", [mail], login=login)],
        WEB_FETCH_ALLOW_INTERNAL="127.0.0.1",
        HTTP_SURFACE_PUBLIC_URL="http://127.0.0.1",
    )
    await page.clock.install()
    await sign_in(page, app.alice)
    model.script(
        Call("web_fetch", url=f"{model.url}/v1/models"), "It lists one model.", Call("mail"), "Sign in first."
    )
    await send(page, "read that page")
    await sees(page, "Expires in")
    await page.reload()
    card = page.locator(".card")
    await expect(card.get_by_role("button")).to_have_count(3)
    await is_accessible(page)
    await card.get_by_role("button", name="Always").click()
    await sees(page.locator(".log"), "It lists one model.")
    assert (await app.alice.get("/sites"))["sites"] == ["127.0.0.1"]

    await send(page, "my mail")
    assert (await link(page, "Sign in to Post").get_attribute("href")).startswith(f"{model.url}/authorize?")

    await send(page, "/erase me")
    await button(card, "Decline").click()
    await sees(page.locator(".log"), "Declined, so nothing was done")
    await send(page, "/erase me")
    await sees(card, "Expires in")
    await is_idle(page)
    while not await card.get_by_text("This has expired").is_visible():
        await page.clock.fast_forward("05:10")  # a response still on its way brings back the server's time
    await expect(card.get_by_role("button")).to_have_count(0)


async def test_conversations_are_listed_searched_renamed_and_erased(ada, app, model):
    for number in range(35):
        await app.alice.say("The ferry leaves from pier nine" if number == 1 else f"filler {number}", "long")
    await composer(ada).press_sequentially("/la")
    await expect(ada.get_by_role("option")).to_have_text(["/languageShow or set your language"])
    await is_accessible(ada)
    await composer(ada).press("Tab")
    await expect(composer(ada)).to_have_value("/language ")
    await composer(ada).fill("")

    await ada.get_by_role("searchbox", name="Search chats").fill("ferries")
    await follow(ada, "pier nine")
    await expect(ada.locator(".found")).to_contain_text("The ferry leaves")
    await expect(ada.locator(".found")).to_be_in_viewport()
    await ada.get_by_role("searchbox", name="Search chats").fill("")

    await button(ada, "Rename this conversation").click()
    await expect(ada.get_by_label("Title")).to_have_value("filler 0")
    await ada.get_by_label("Title").fill("Island trip")
    await ada.keyboard.press("Enter")
    await expect(link(ada, "Island trip")).to_be_visible()
    await button(ada, "Erase this conversation").click()
    await button(ada.get_by_role("dialog"), "Erase").click()
    await sees(ada, "Your conversations will appear here.")
    assert await app.alice.transcript("long") == []


async def test_markup_stays_text_everywhere(ada, app, model, home):
    ada.on("dialog", lambda dialog: ada.requests_made.append("a script ran"))
    (home / "vault/curated/page.md").write_text(f"{HOSTILE}\n\n[next](other.md)")
    (home / "vault/curated/other.md").write_text("The other page")
    model.script(HOSTILE)
    await app.alice.say(HOSTILE)
    await app.alice.say(f"pin this: {HOSTILE} </script>")
    await app.alice.call("PATCH", "/conversation?id=c", {"title": HOSTILE[:60]})
    await app.alice.call("PATCH", "/me", {"name": HOSTILE[:60]})
    for route in (
        "chat/c",
        "chat",
        "memory/pins",
        "memory/record/seq:1",
        "memory/graph",
        "wiki/curated%2Fpage.md",
    ):
        await ada.goto(f"{app.url}/#/{route}")
        await ada.reload()
        await sees(ada.get_by_role("main"), "<img src=x onerror=alert(1)>")
        await expect(
            ada.locator("body script, img:not([src='app/icon.svg']), a:not([href^='#'], [href^='http'])")
        ).to_have_count(0)
    await follow(ada, "next")
    await sees(ada, "The other page")


async def test_on_a_phone_the_menu_is_a_drawer_and_nothing_overflows(ada, app, model):
    await ada.set_viewport_size({"width": 390, "height": 800})
    model.script(f"{'w' * 200}\n\n```\n{'x' * 200}\n```\n\n| {'a | ' * 30}\n|{'-|' * 30}")
    await send(ada, "y" * 200)
    await expect(ada.locator("table")).to_be_visible()
    for name in ("Memory", "Wiki", "Settings", ""):
        assert await fits(ada)
        await button(ada, "Open the menu").click()
        if name:
            await follow(ada, name)
            await expect(ada.get_by_role("heading", name=name, level=1)).to_be_visible()
    await is_accessible(ada)
    await ada.keyboard.press("Escape")
    await expect(button(ada, "Open the menu")).to_be_focused()


async def test_maths_task_lists_code_and_links_are_rendered(ada, model):
    model.script(
        "See [the plan][1].\n\nIt costs $5 or $10, as $e^{i\\pi}$ shows.\n\n"
        "$$\\frac{a}{b}$$\n\n- [x] pack\n- [ ] go\n\n"
        "```python\nimport os\n```\n\n2*3*4 at https://example.com/a_b_(c)\n\n[1]: https://example.com/plan"
    )
    await send(ada, "go")
    await expect(link(ada, "the plan")).to_have_attribute("href", "https://example.com/plan")
    await expect(link(ada, "a_b_")).to_have_attribute("href", "https://example.com/a_b_(c)")
    await expect(ada.locator("math msup, math[display=block] mfrac")).to_have_text(["eiπ", "ab"])
    await expect(ada.locator(".token.keyword")).to_have_text("import")
    assert [await each.is_checked() for each in await ada.get_by_role("checkbox").all()] == [True, False]
    for text in ("2*3*4", "$5 or $10"):
        await sees(ada, text)
    await is_accessible(ada)
