import time

from playwright.async_api import expect

from tests.web.actions import button, is_accessible, is_idle, link, sees, send


async def test_reminders_are_added_cancelled_and_arrive_without_a_reload(ada, app, model, time_machine):
    await link(ada, "Reminders").click()
    await button(ada, "New reminder").click()
    await ada.get_by_label("What about").fill("Water the plants")
    await ada.get_by_label("Time (Europe/Rome)").fill("08:15")
    await ada.get_by_label("Day", exact=True).fill("2030-05-17")
    await ada.get_by_label("Repeats").select_option("weekly")
    await is_accessible(ada)
    await button(ada, "Save").click()
    await sees(ada.get_by_role("main"), "every week (Friday), next on Friday")
    await is_accessible(ada)
    await button(ada, "Cancel: Water the plants").click()
    await sees(ada, "No reminders are set.")

    await link(ada, "New chat").click()
    await send(ada, "/schedule in 5m count the ferries")
    await sees(ada, "Set. Scheduled prompt")
    await is_idle(ada)
    model.script("Three ferries.")
    time_machine.move_to(time.time() + 300)
    await app.mercury.scheduler.fire_due()
    await app.mercury.scheduler.finish_prompts()
    await ada.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # polls now
    await sees(ada.locator(".log"), "Three ferries.")
    await expect(ada.locator(".toast")).to_have_text("⏰ Scheduled prompt: count the ferries")
