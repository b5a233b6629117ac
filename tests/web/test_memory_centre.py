from playwright.async_api import expect

from tests.memory.actions import end_session, facts, page_with, save
from tests.web.actions import another_tab, button, follow, go_to, is_accessible, leaving, link, sees


async def test_a_fact_is_found_corrected_pinned_retired_and_erased_by_keyboard(ada, app):
    await app.alice.say("remember: Staging runs in Frankfurt")
    await app.alice.say("hello")
    await end_session(app, app.alice)
    main, keys = ada.get_by_role("main"), ada.keyboard
    await follow(ada, "Memory")
    await expect(link(main, "Facts")).to_contain_text("1")
    await is_accessible(ada)

    await keys.type("stag")
    await sees(main, "Staging runs in Frankfurt")
    await keys.press("ArrowDown")
    async with leaving(ada):
        await keys.press("Enter")
    for text in ("It shares words with your search", "remember: Staging runs in Frankfurt", "Offered"):
        await sees(main, text)
    await is_accessible(ada)

    ada.expected += ["400"]
    await keys.press("c")
    await ada.get_by_label("Fact", exact=True).fill("my password is hunter2-Xy9")
    await keys.press("Enter")
    await sees(ada.get_by_role("dialog"), "looks like a password")
    await is_accessible(ada)
    await ada.get_by_label("Fact", exact=True).fill("Staging runs in Dublin")
    await keys.press("Enter")
    await expect(link(main, "Staging runs in Frankfurt")).to_be_visible()
    assert await facts(app.alice) == ["Staging runs in Dublin"]

    for key, then in (("p", "Unpin"), ("u", "Pin"), ("x", "Press again to retire it")):
        await keys.press(key)
        await expect(button(main, then)).to_be_visible()
    assert await facts(app.alice) == ["Staging runs in Dublin"]
    await keys.press("x")
    await expect(button(main, "Restore")).to_be_visible()
    await keys.press("r")
    await expect(button(main, "Pin")).to_be_visible()
    assert await facts(app.alice) == ["Staging runs in Dublin"]

    await button(main, "Erase").click()
    await sees(ada.get_by_role("dialog"), "What remains")
    await button(ada.get_by_role("dialog"), "Erase").click()
    await sees(main, "Nothing matches.")
    assert (await app.alice.get("/memory/record", id="seq:1")).status == 404


async def test_each_section_opens_and_esc_goes_back_one_level(ada, app, model, home):
    (home / "AGENTS.md").write_text("Be kind.\nMind the budget.")
    model.notes.append("The boiler is half fixed.")
    await app.alice.say("hello")
    await end_session(app, app.alice)
    main = ada.get_by_role("main")
    await follow(ada, "Memory")
    await button(main, "Add").click()
    await ada.get_by_label("Fact", exact=True).fill("Ann likes tea")
    await button(ada, "Save").click()
    await sees(main, "Where it came from")
    async with leaving(ada):
        await ada.keyboard.press("Escape")
    await follow(main, "Maintenance")
    await button(main, "Run now").click()
    await sees(ada, "Filed: 1.")
    await follow(main, "Memory")

    for steps, text in (
        (["Topics", "general", "Ann likes tea"], "Where it came from"),
        (["Sessions", "EPISODE"], "half fixed"),
    ):
        for step in steps:
            await follow(main, step)
        await sees(main, text)
        for step in reversed(steps):
            async with leaving(ada):
                await ada.keyboard.press("Escape")
            await expect(link(main.locator(".rows"), step)).to_be_visible()

    await main.get_by_role("searchbox").fill("budget")
    await follow(main, "Mind the budget.")
    await expect(main.locator(".found")).to_have_text("Mind the budget.")
    await follow(main, "Instruction files")
    await follow(main, "Your instructions")
    await expect(button(main, "Edit")).to_be_visible()
    await ada.keyboard.press("e")
    await ada.get_by_label("Text, in Markdown").fill("Call me Captain.")
    await button(ada, "Save").click()
    await sees(main, "Call me Captain.")
    await app.alice.say("hello")
    assert "Call me Captain." in model.last_system


async def test_the_graph_stays_usable_at_1000_facts_and_is_saved_as_one_file(ada, app, home, tmp_path):
    await app.alice.say("pin this: Staging releases need a review")
    await app.alice.say("remember: Bea did the staging review </script>")
    await app.alice.say(f"/memory correct {await save(app.alice, 'Ann likes tea')} Ann likes coffee")
    old = (f"- Room {n} has a projector <!-- seq={100 + n} at=2020-01-01 -->\n" for n in range(996))
    page_with(home, "releases").with_name("rooms.md").write_text("".join(old))
    await go_to(ada, "memory/graph")
    await sees(ada, "1,000 facts")
    for selector, count in (
        (".node .mark.pinned", 1),
        (".node .mark.stale", 996),
        ("path.supersedes", 1),
        ("path.ruling", 1),
        ("path.session", 3),
    ):
        await expect(ada.locator(selector)).to_have_count(count)
    places = await ada.evaluate(
        "[...document.querySelectorAll('.node')].map((n) => [n.offsetLeft, n.offsetTop])"
    )
    assert not any(
        abs(x - a) < 280 and abs(y - b) < 32 for n, (x, y) in enumerate(places) for a, b in places[:n]
    )

    await ada.get_by_role("searchbox", name="Filter").fill("room 777")
    await expect(node := ada.get_by_role("button", name="Room 777 has")).to_be_in_viewport()
    await node.focus()
    await ada.keyboard.press("ArrowDown")
    await ada.keyboard.press("Enter")
    await sees(ada.get_by_label("The selected record"), "Room 776 has a projector")

    async with ada.expect_download() as download:
        await button(ada, "Save as a file").click()
    await (await download.value).save_as(saved := tmp_path / "graph.html")
    await ada.goto(saved.as_uri())
    asked = len(ada.requests_made)
    await ada.get_by_role("button", name="Bea did the staging review").click()
    await sees(ada.get_by_label("The selected record"), "Bea did the staging review </script>")
    assert len(ada.requests_made) == asked

    page_with(home, "Room 7").unlink()
    await ada.goto(f"{app.url}/#/memory/graph")
    await ada.get_by_role("button", name="Ann likes coffee").click()
    await is_accessible(ada)


async def test_a_list_is_filtered_by_the_whole_of_each_fact(ada, app):
    await save(app.alice, f"The runbook says {'step ' * 40}and then Frankfurt")
    await save(app.alice, "Ann likes tea")
    main = ada.get_by_role("main")
    await follow(ada, "Memory")
    await follow(main, "Facts")
    await ada.get_by_role("searchbox", name="Filter").fill("frankfurt")
    await expect(link(main, "Ann likes tea")).to_be_hidden()
    await expect(link(main, "The runbook says")).to_be_visible()


async def test_a_double_click_retires_nothing_and_retiring_can_be_undone(ada, app):
    await go_to(ada, f"memory/record/{await save(app.alice, 'Ann likes tea')}")
    await expect(ada.get_by_role("heading", level=1)).to_have_text("Fact")
    await button(ada, "Retire").dblclick()
    await expect(again := button(ada, "Press again to retire it")).to_be_visible()
    assert await facts(app.alice) == ["Ann likes tea"]
    await again.dblclick()
    await expect(button(ada, "Restore")).to_be_visible()
    await follow(ada.get_by_role("main"), "Memory")
    await follow(ada, "Retired")
    await expect(link(ada, "Ann likes tea")).to_be_visible()
    await button(ada, "Undo").click()
    await sees(ada, "There is nothing here yet.")
    assert await facts(app.alice) == ["Ann likes tea"]


async def test_adding_a_contradiction_offers_to_replace_and_the_choice_is_for_those_words_only(ada, app):
    ada.expected += ["409"]
    for text in ("My locker is 417", "My desk is on floor 3"):
        await save(app.alice, text)
    await follow(ada, "Memory")
    await button(ada, "Add").click()
    await ada.get_by_label("Fact", exact=True).fill("My locker is 418")
    await button(ada, "Save").click()
    await ada.get_by_label("Keep both").check()
    await ada.get_by_label("Fact", exact=True).fill("My desk is on floor 4")
    await button(ada, "Save").click()
    await expect(ada.get_by_label("Replace")).to_be_checked()
    await button(ada, "Save").click()
    await sees(ada, "Earlier wordings")
    assert sorted(await facts(app.alice)) == ["My desk is on floor 4", "My locker is 417"]


async def test_an_erased_fact_leaves_other_tabs_and_what_remains_is_linked(ada, app):
    ada.expected += ["404"]
    await app.alice.say("hello")
    await app.alice.say("remember: The vault opens with Zebra")
    await app.alice.call(
        "POST", "/wiki/write", {"path": "personal/notes/Doors.md", "content": "vault opens: Zebra"}
    )
    await go_to(ada, "memory/record/seq:1")
    await sees(ada, "from a session that is still open")
    tabs = [await another_tab(ada), await another_tab(ada)]
    await follow(tabs[1], "Open the conversation")
    await sees(tabs[1].locator(".log"), "Zebra")

    await button(ada, "Erase").click()
    await button(ada.get_by_role("dialog"), "Erase").click()
    for tab in tabs:
        await expect(tab.get_by_text("Zebra")).to_have_count(0)
    await follow(ada.get_by_role("dialog", name="Erased."), "Doors")
    await expect(ada.get_by_role("heading", level=1)).to_have_text("Doors")


async def test_instructions_are_shown_with_memory_off_and_say_when_they_are_cut(ada, app):
    await app.alice.call("PATCH", "/memory/settings", {"enabled": False})
    ada.expected += ["409"]
    await follow(ada, "Memory")
    await follow(ada, "Instruction files")
    await follow(ada, "Your instructions")
    await button(ada, "Edit").click()
    await ada.get_by_label("Text, in Markdown").fill("Be brief. " * 5000)
    await sees(ada.get_by_role("dialog"), "The model reads only the first")
    await button(ada, "Save").click()
    await sees(ada.get_by_role("main"), "The model reads only the first")
