"""Things that people do in the web app."""

from playwright.async_api import expect

from tests.web.conftest import AXE

FINDINGS = """async () => (await axe.run()).violations
    .filter((each) => ["serious", "critical"].includes(each.impact))
    .map((each) => `${each.id}: ${each.nodes.map((node) => node.html.slice(0, 120)).slice(0, 3)}`)"""


async def is_accessible(page):
    if not await page.evaluate("'axe' in window"):
        await page.evaluate(AXE.read_text())
    for theme in ("dark", "light"):
        await page.emulate_media(color_scheme=theme)
        assert await page.evaluate(FINDINGS) == [], theme


def composer(page):
    return page.locator(".composer textarea")


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def link(scope, name):
    return scope.get_by_role("link", name=name)


async def send(page, text):
    await expect(page.locator(".send:not([aria-label=Stop])")).to_be_visible()
    await composer(page).fill(text)
    await composer(page).press("Enter")


async def sees(scope, text):
    await expect(scope.get_by_text(text).locator("visible=true").first).to_be_visible()


async def is_idle(page):
    await expect(button(page, "Send")).to_be_visible()
