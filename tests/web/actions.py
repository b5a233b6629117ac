"""Things that people do in the web app."""

from contextlib import asynccontextmanager
from pathlib import Path

from playwright.async_api import Page, expect

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
FINDINGS = """async (options) => (await axe.run({ ...options, resultTypes: ["violations"] })).violations
    .filter((each) => ["serious", "critical"].includes(each.impact))
    .map((each) => `${each.id}: ${each.nodes.map((node) => node.html.slice(0, 120)).slice(0, 3)}`)"""
# A theme changes only colours.
RULES = {"dark": {"runOnly": ["color-contrast", "link-in-text-block"]}, "light": {}}


async def is_accessible(page):
    if not await page.evaluate("'axe' in window"):
        await page.evaluate(AXE.read_text())
    for theme, rules in RULES.items():
        await page.emulate_media(color_scheme=theme)
        assert await page.evaluate(FINDINGS, rules) == [], theme


def composer(page):
    return page.locator(".composer textarea")


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def link(scope, name):
    return scope.get_by_role("link", name=name)


@asynccontextmanager
async def leaving(page):
    """Waits for the page that the block leads to. Until that is drawn, the earlier one still takes clicks."""
    await page.locator("main > live-view").evaluate("(view) => view.dataset.left = true")
    yield
    await expect(page.locator("main > live-view:not([data-left])")).to_be_attached()


async def follow(scope, name):
    async with leaving(scope if isinstance(scope, Page) else scope.page):
        await link(scope, name).click()


async def go_to(page, route):
    async with leaving(page):
        await page.goto(f"{page.url.partition('#')[0]}#/{route}")


async def send(page, text):
    await expect(page.locator(".send:not([aria-label=Stop])")).to_be_visible()
    await composer(page).fill(text)
    await composer(page).press("Enter")


async def sees(scope, text):
    await expect(scope.get_by_text(text).locator("visible=true").first).to_be_visible()


async def is_idle(page):
    """Waits until no turn runs, and every answer is drawn."""
    await expect(button(page, "Send")).to_be_visible()
    await expect(page.locator(".reply[aria-busy]")).to_have_count(0)


async def sign_in(page, person, url=None):
    """Opens a sign-in link for a person with a name, whom Mercury therefore does not ask for one."""
    await person.say("/name Ada")
    code = (await person.say("/web")).of("login")[0]["url"].partition("#")[2]
    await page.goto(f"{url or person.url}/#{code}")
    await expect(page.get_by_role("heading", name="How can I help, Ada?")).to_be_visible()


async def another_tab(page):
    tab = await page.context.new_page()
    await tab.goto(page.url)
    await expect(tab.get_by_role("heading", level=1)).to_be_visible()
    return tab


async def comes_back_to(page):
    """The app refreshes when its tab is shown, so this saves waiting for the next poll."""
    await page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


async def fits(page):
    return await page.evaluate(
        """[...document.querySelectorAll("html, .scroller, .bar, dialog")]
            .every((each) => each.scrollWidth <= each.clientWidth)"""
    )
