from playwright.async_api import expect

from tests.fakes.steps import Gate
from tests.servers.proxy import Proxy
from tests.web.actions import button, is_idle, sees, send, sign_in
from tests.web.conftest import browser, page  # noqa: F401 - fixtures


async def test_a_browser_follows_stops_and_finishes_a_turn_on_the_other_replica(page, start, own_home, model):  # noqa: F811
    page.expected += ["net::ERR_"]
    one, other = [await start(MERCURY_HOME=own_home(), MERCURY_STOP_GRACE_MS=0) for _ in range(2)]
    model.script(["First ", gate := Gate(), "answer."], ["Second", Gate()], ["Lost", Gate()], "Third answer.")
    async with Proxy(one.url) as proxy:

        async def send_and_switch(text, begins, to):
            await send(page, text)
            await sees(page.locator(".log"), begins)
            proxy.route_to(to.url)
            proxy.cut()
            await page.reload()
            await sees(page.locator(".log"), begins)

        await sign_in(page, one.alice, proxy.url)
        await send_and_switch("one", "First", other)
        gate.opened.set()
        await sees(page, "First answer.")

        await send_and_switch("two", "Second", one)
        await button(page, "Stop").click()
        await sees(page, "Stopped before the end.")

        await send_and_switch("three", "Lost", other)
        await one.stop()
        await expect(page.locator(".reply > .prose")).to_have_text(
            ["First answer.", "Second", "Third answer."]
        )
        await is_idle(page)
        await expect(page.locator(".question p")).to_have_text(["one", "two", "three"])
        await page.close()
