from playwright.async_api import expect

from tests.web.actions import button, fits, follow, is_accessible, sees


async def test_a_token_is_made_shown_once_used_and_revoked(ada, app):
    await follow(ada, "Settings")
    await button(ada, "Make a token").click()
    dialog = ada.get_by_role("dialog")
    await dialog.get_by_label("Name").fill("My <b>editor</b>")
    await dialog.get_by_label("Access").select_option(label="Read and write")
    await button(dialog, "Make it").click()
    await sees(dialog, f"{app.url}/v1")
    token = await dialog.locator("code").first.inner_text()
    await ada.set_viewport_size({"width": 360, "height": 700})
    assert await fits(ada)
    await is_accessible(ada)
    await button(dialog, "Close").click()
    row = ada.get_by_role("listitem").filter(has_text="My <b>editor</b>")
    await sees(row, "Never used")
    await sees(row, "Read and write")

    assert (await app.client(token).get("/v1/models")).status == 200
    await ada.reload()
    await sees(row, "Last used")
    assert token not in await ada.content()

    await button(row, "Revoke: My <b>editor</b>").click()
    await button(dialog, "Revoke").click()
    await expect(row).to_have_count(0)
    assert (await app.client(token).get("/v1/models")).status == 401
