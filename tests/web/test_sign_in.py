from playwright.async_api import expect

from tests.fakes.steps import Gate
from tests.web.actions import button, composer, follow, is_accessible, is_idle, sees, send

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


async def test_a_link_signs_in_once_and_mercury_asks_a_newcomers_name(page, app, model):
    address = (await app.alice.say("/web")).of("login")[0]["url"]
    model.script("Hello! What should I call you?")
    await page.goto(address)
    await sees(page.locator(".log"), "What should I call you?")
    assert "code" not in page.url
    assert not any("mercury-" in url.partition("#")[0] for url in page.requests_made)

    await is_idle(page)
    await follow(page, "Settings")
    await button(page, "Link another account").click()
    code = await page.locator(".link-code").inner_text()
    page.expected += ["401"]  # a poll may be on its way
    await button(page, "Sign out").click()
    await expect(page.get_by_role("heading", name="Sign in to Mercury")).to_be_visible()
    assert (await app.alice.get("/tokens"))["tokens"] == []
    for _ in range(2):
        await app.bob.say(code)
    assert len((await app.bob.get("/accounts"))["accounts"]) == 1
    page.expected += ["400"]
    await page.goto(address)
    await sees(page, "expired or was already used")
    await sees(page, "mercury web")
    await is_accessible(page)

    await page.goto((await app.alice.say("/web")).of("login")[0]["url"])
    await sees(page, "How can I help?")
    assert len(model.requests) == 1


async def test_an_issuer_signs_in_with_pkce(page, start, issuer):
    app = await start(OIDC_ISSUER=issuer, OIDC_AUDIENCE="mercury", OIDC_CLIENT_SECRET="secret")

    async def sign_in_as_dana(route):  # the issuer's own form loads styles from the internet
        assert "code_challenge_method=S256" in route.request.url
        await route.fulfill(
            response=await route.fetch(method="POST", post_data="sub=dana", headers=FORM, max_redirects=0)
        )

    await page.route(f"{issuer}/**", sign_in_as_dana)
    await page.goto(f"{app.url}/#/settings")
    await button(page, "Continue with 127.0.0.1").click()
    await sees(page.get_by_role("main"), "oidc:dana")
    assert page.url == f"{app.url}/#/settings"
    await follow(page, "New chat")
    await sees(page.locator(".log"), "ok")
    await send(page, "/web")
    await sees(page.locator(".log"), "with your organisation's account")


async def test_a_token_that_ends_keeps_what_was_typed_and_a_pasted_one_goes_on(ada, app, model):
    async def end_the_sign_in(route):
        await app.alice.say("/web revoke")
        await route.continue_()

    ada.expected += ["401"]
    # If it ended any earlier, a poll might find that out before the message is typed.
    await ada.route("**/turn", end_the_sign_in, times=1)
    await send(ada, "a long and careful question")
    await sees(ada, "Your sign-in has ended")
    await ada.get_by_label("Or paste a token").fill("wrong")
    await button(ada, "Sign in").click()
    await sees(ada, "That token was not accepted.")
    await ada.get_by_label("Or paste a token").fill(" alice-token ")
    await button(ada, "Sign in").click()
    await expect(ada.locator(".question p")).to_have_text("a long and careful question")
    await sees(ada.locator(".reply"), "ok")
    await follow(ada, "Settings")
    await expect(ada.get_by_role("listitem").filter(has_text="Chrome")).to_contain_text("This one")


async def test_anothers_link_asks_first_and_nothing_of_a_running_turn_stays(ada, app, model):
    model.script(["Your salary is", Gate()])
    await composer(ada).fill("my secret question")
    await button(ada, "Send").dblclick()
    await sees(ada, "Your salary is")
    await expect(button(ada, "Stop")).to_be_visible()

    await composer(ada).fill("another secret")
    ada.expected += ["401"]

    other_tab = await ada.context.new_page()
    await other_tab.goto((await app.bob.say("/web")).of("login")[0]["url"])
    await sees(other_tab, "This link is for static:bob.")
    await button(other_tab, "Sign in").click()
    await sees(ada, "static:bob")
    assert (await app.alice.get("/tokens"))["tokens"] == []
    assert "secret" not in await ada.evaluate("JSON.stringify(localStorage) + document.body.innerText")
