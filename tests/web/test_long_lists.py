"""Every list with more than fits, with long and right-to-left text.

Set `MERCURY_TEST_SCREENSHOTS` to a folder to get a picture of each page.
"""

import json
import os
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.web.actions import button, fits, follow, go_to, leaving, link, sees

LONG = "Donaudampfschifffahrtsgesellschaftskapitänswitwenrentenantragsformular"
TEXTS = ("Budget für Büro {}", "מה התקציב של משרד {}?", "ما هي ميزانية المكتب {}؟", f"{LONG} {LONG} {{}}")
NOW = datetime.now(UTC).isoformat()
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
PAGES = (
    *("chat/c1", "memory", "memory/facts", "memory/record/seq:4", "memory/topics", "memory/maintenance"),
    *("memory/files", "memory/file/personal%2Fnotes%2FMERCURY.md", "memory/graph", "wiki"),
    *(f"wiki/personal%2Fnotes%2F{LONG}.md", "reminders", "settings"),
)
SMALL_BUTTONS = """[...document.querySelectorAll(".bar button, .content > button, .send")]
    .filter((each) => each.offsetWidth && Math.min(each.offsetWidth, each.offsetHeight) < 44).length"""


def text(number):
    return TEXTS[number % len(TEXTS)].format(number)


@pytest.fixture
async def app(start):
    app = await start(TURN_PER_MINUTE=1000)
    for number in range(200):
        await app.alice.say(text(number), f"c{number}")
    rows = "\n".join(
        json.dumps({"type": "fact", "text": text(number), "timestamp": NOW}) for number in range(1000)
    )
    async with app.alice.request("POST", "/import", data=rows) as response:
        assert (await response.json())["added"] == 1000
    await app.alice.call("POST", "/memory/maintenance")
    for number in range(100):
        added = await app.alice.call(
            "POST", "/reminders", {"when": f"in {number + 1}h", "text": text(number)}
        )
        assert added.status == 200
    for title in (LONG, *map(str, range(120))):
        await app.alice.call(
            "POST", "/wiki/write", {"path": f"personal/notes/{title}.md", "content": "Büro\n" * 10}
        )
    return app


@pytest.mark.timeout(180)
async def test_lists_can_be_searched_and_walked_and_every_page_fits_in_german(ada, app):
    sidebar, main = ada.get_by_role("navigation", name="Conversations"), ada.get_by_role("main")
    await follow(sidebar, text(188))
    await expect(ada.get_by_role("heading", level=1)).to_have_text(text(188))
    await button(sidebar, "Show more").press("Enter")
    await expect(link(sidebar, text(149))).to_be_focused()
    boxes = await sidebar.get_by_role("link").evaluate_all(
        "(all) => all.map((a) => [a.offsetTop, a.offsetHeight])"
    )
    assert all(height > 30 and top + height <= below + 1 for (top, height), (below, _) in pairwise(boxes))
    await app.alice.call("PATCH", "/conversation?id=c0", {"title": "Café in Zürich"})
    await sidebar.get_by_role("searchbox").fill("zurich cafe")
    await expect(link(sidebar, "Café in Zürich")).to_be_visible()

    await follow(ada, "Memory")
    await main.get_by_role("searchbox").fill("Budget")
    await button(main, "Show more").click()
    await expect(main.locator(".rows a")).to_have_count(40)
    await (last := main.locator(".rows a").last).click()
    await sees(main, "Why it matched")
    async with leaving(ada):
        await ada.go_back()
    await expect(main.locator(".rows a")).to_have_count(40)
    await expect(last).to_be_in_viewport()

    await go_to(ada, "memory/topics")
    async with leaving(ada):
        await main.locator(".rows a").first.click()
    await expect(main.locator(".trail")).to_contain_text("Topics")
    await main.get_by_role("searchbox").fill("996 buro")
    await follow(main, text(996))
    await sees(main, "Where it came from")
    async with leaving(ada):
        await ada.go_back()
    await expect(main.get_by_role("searchbox")).to_have_value("996 buro")

    await app.alice.say("/language de")
    await ada.reload()
    for address in PAGES:
        await go_to(ada, address)
        await expect(ada.locator("main h1")).to_be_visible()
        for size in (DESKTOP, PHONE):
            await ada.set_viewport_size(size)
            if folder := os.environ.get("MERCURY_TEST_SCREENSHOTS"):
                await ada.screenshot(path=Path(folder, f"{size['width']}-{PAGES.index(address):02}.png"))
            assert await fits(ada), (address, size)
        assert await ada.evaluate(SMALL_BUTTONS) == 0, address
