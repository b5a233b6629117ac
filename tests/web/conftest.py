"""The system's Chromium, on a page that fails its test at any console error or request to another server."""

from urllib.parse import urlsplit

import pytest
from playwright.async_api import async_playwright, expect

from tests.web.actions import sign_in

expect.set_options(timeout=30_000)


@pytest.fixture
def provider():
    return "ollama"


@pytest.fixture
async def browser(chromium_url):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium_url)
        yield browser
        await browser.close()


@pytest.fixture
async def page(browser, start):
    """A test that causes failed requests names them in `page.expected`, which the browser logs by itself.

    It asks for `start` so that it closes before the server does, and no late request is refused.
    """
    context = await browser.new_context(
        viewport={"width": 1280, "height": 800},
        locale="en-US",
        timezone_id="Europe/Rome",
        reduced_motion="reduce",  # an animation is drawn sixty times a second
        permissions=["clipboard-read", "clipboard-write"],
    )
    context.set_default_timeout(30_000)
    page, errors, requests = await context.new_page(), [], []
    page.expected, page.requests_made = [], requests
    succeeded = set()

    def note_error(message):
        url = message.location["url"]
        # The app keeps reading what it shows, so a read may cross the request that deletes or renames it.
        has_just_gone = url in succeeded and "status of 404" in message.text
        if message.type == "error" and not has_just_gone:
            errors.append(f"{message.text} {urlsplit(url).path}")

    context.on("console", note_error)
    context.on(
        "response", lambda reply: reply.ok and reply.request.method == "GET" and succeeded.add(reply.url)
    )
    context.on("weberror", lambda error: errors.append(error.error.stack))
    context.on("request", lambda request: requests.append(request.url))
    yield page
    await context.close()
    assert [error for error in errors if not any(each in error for each in page.expected)] == []
    assert [url for url in requests if not url.startswith(("http://127.0.0.1:", "blob:", "file:"))] == []


@pytest.fixture
async def ada(page, app):
    """Alice's browser, signed in through a link. She has a name, so Mercury does not ask for one."""
    await sign_in(page, app.alice)
    return page
