"""Reloads, lost connections, restarts and second tabs cost nothing in a chat."""

import pytest
from playwright.async_api import expect

from mercury_bot.plugins import Consent, Plugin, tool
from tests.fakes.steps import Call, Fail, Gate
from tests.servers.proxy import Proxy
from tests.web.actions import (
    another_tab,
    button,
    comes_back_to,
    composer,
    follow,
    is_idle,
    link,
    sees,
    send,
    sign_in,
)


def attach(page, name, content=b"the words of the file", media_type="text/plain"):
    return page.locator("input[type=file]").set_input_files(
        {"name": name, "mimeType": media_type, "buffer": content}
    )


@pytest.fixture
async def proxy(page):
    page.expected += ["net::ERR_"]
    async with Proxy() as proxy:
        yield proxy


async def test_a_message_with_files_behind_another_tabs_answer_outlasts_a_reload(ada, model):
    model.script(["Slow ", gate := Gate(), "answer."], "Read it.")
    await send(ada, "first")
    await sees(ada, "Slow")
    await expect(link(ada, "first")).to_be_visible()
    tab = await another_tab(ada)
    await attach(tab, 'the "plan".txt')
    await composer(tab).fill("second")
    await composer(tab).press("Enter")
    await tab.reload()
    await expect(tab.locator(".question p")).to_have_text(["first", "second"])
    await expect(tab.locator(".reply > .prose")).to_have_text(["Slow"])
    await link(ada, "first").focus()
    gate.opened.set()
    for each in (ada, tab):
        await expect(each.locator(".reply > .prose")).to_have_text(["Slow answer.", "Read it."])
        await is_idle(each)
        await expect(each.locator(".question .attached")).to_have_text('the "plan".txt')
    await expect(link(ada, "first")).to_be_focused()
    assert "the words of the file" in model.last_text


async def test_unreadable_files_and_a_refused_key_are_explained_after_a_reload(ada, model):
    await attach(ada, "thing.bin", bytes(range(256)), "application/octet-stream")
    await send(ada, "look at this")
    await sees(ada.locator(".reply"), "thing.bin")
    model.script(Fail(401))
    await send(ada, "hello")
    reason = await ada.locator(".reply").nth(1).locator(".problem").inner_text()
    await is_idle(ada)
    await expect(composer(ada)).to_be_focused()

    tab = await another_tab(ada)
    await expect(tab.locator(".question p")).to_have_text(["look at this", "hello"])
    await sees(tab, reason)
    await button(tab, "Try again").click()
    await expect(ada.locator(".reply > .prose").last).to_have_text("ok")


async def test_a_slow_action_is_shown_as_it_ended_and_cannot_be_asked_for_twice(page, start, model, proxy):
    runs, gate = [], Gate()

    async def ask(context):
        return Consent("Pay the bill?")

    @tool(label="Paying", consent=ask)
    async def pay(context):
        """Pay."""
        runs.append(gate.reached.set())
        await gate.opened.wait()
        return "The bill is paid."

    app = await start([Plugin("Bills", [pay])])
    proxy.route_to(app.url)
    await sign_in(page, app.alice, proxy.url)
    model.script(Call("pay"), "The bill is paid.")
    await send(page, "pay it")
    await sees(page, "Expires in")
    await expect(button(page, "Try again")).to_have_count(0)
    await button(page, "Confirm").dblclick()
    await gate.reached.wait()
    await page.reload()
    await expect(button(page, "Stop")).to_be_visible()
    await expect(page.locator(".card")).to_have_count(0)
    proxy.is_up = False
    proxy.cut()
    await sees(page, "Reconnecting")
    gate.opened.set()
    proxy.is_up = True
    await sees(page, "The bill is paid.")
    await is_idle(page)
    await expect(page.get_by_text("Needs your confirmation")).to_have_count(0)
    assert len(runs) == 1


async def test_a_message_whose_response_is_lost_is_answered_once(page, app, model, proxy):
    proxy.route_to(app.url)
    await sign_in(page, app.alice, proxy.url)
    proxy.loses_responses = True
    await send(page, "are you there?")
    await sees(page, "will be sent as soon as")
    await expect(composer(page)).to_have_value("")
    await page.get_by_role("searchbox", name="Search chats").fill("there")
    await sees(page.get_by_role("navigation", name="Conversations"), "cannot be reached")

    proxy.loses_responses = False
    await comes_back_to(page)
    await expect(page.locator(".reply > .prose")).to_have_text(["ok"])
    await expect(page.locator(".hit")).to_be_visible()
    await expect(page.locator(".question")).to_have_count(1)
    assert len(model.requests) == 1


async def test_a_new_chats_draft_and_files_outlast_a_switch_and_a_reload(ada, app, model):
    await composer(ada).fill("half a thought")
    await attach(ada, "a.txt")
    await follow(ada, "New chat")
    await expect(composer(ada)).to_have_value("")
    await ada.reload()
    await follow(ada, "Draft: half a thought")
    await expect(ada.locator(".composer .attached")).to_have_text("a.txt")
    await composer(ada).press("Enter")
    await sees(ada.locator(".reply"), "ok")
    assert all(words in model.last_text for words in ("half a thought", "the words of the file"))
    await expect(link(ada, "Draft:")).to_have_count(0)


async def test_an_export_can_still_be_saved_after_a_reload(ada, app):
    await app.alice.say("remember: Ann likes tea")
    await send(ada, "/export")
    await expect(file := ada.locator(".additions button")).to_be_visible()
    await is_idle(ada)
    await ada.reload()
    async with ada.expect_download() as download:
        await file.click()
    assert "Ann likes tea" in (await (await download.value).path()).read_text()
