import pytest
from playwright.async_api import expect

from tests.fakes.steps import Call
from tests.web.actions import button, follow, is_accessible, is_idle, sees, send


@pytest.fixture
async def app(start):
    return await start(MERCURY_MODELS="anthropic:claude", ANTHROPIC_API_KEY="")


async def test_side_models_are_picked_and_consulted(ada, app, model):
    await follow(ada, "Settings")
    signed_out = ada.get_by_label("The console's model").locator("option:disabled")
    await expect(signed_out).to_contain_text("anthropic:claude (Mercury has no key")
    for label in ("The console's model", "The advisor's model"):
        await ada.get_by_label(label).select_option("ollama:fake")
    await button(ada, "Save model settings").click()
    await sees(ada, "Saved.")

    await follow(ada, "New chat")
    await button(ada, "Model and advisor").click()
    await ada.get_by_label("Let the advisor read").check()
    await button(ada, "Save").click()
    await sees(ada, "The advisor is on")
    model.script(Call("ask_advisor", question="Well?"), "Mind the gap.", "Crossed.", "It was a small gap.")
    await send(ada, "cross")
    await sees(ada.locator(".log"), "Crossed.")
    await is_idle(ada)
    await ada.reload()
    await expect(ada.locator(".muted-row")).to_have_text(["[advisor] Mind the gap."])
    await sees(ada, "Asking the advisor")

    await button(ada, "Console").click()
    await expect(ada.get_by_role("dialog").get_by_role("textbox")).to_be_focused()
    await ada.keyboard.type("How large?\n")
    await sees(ada.get_by_role("dialog"), "It was a small gap.")
    await is_accessible(ada)
    await ada.keyboard.press("Escape")
    await follow(ada, "Settings")
    await sees(ada, "ollama:fake · console")
