import time

from playwright.async_api import expect

from tests.web.actions import (
    another_tab,
    button,
    comes_back_to,
    follow,
    is_accessible,
    is_idle,
    sees,
    send,
    sign_in,
)

# A headless browser shows no notification, and its windows always have the focus.
RECORDS_NOTIFICATIONS = """
window.notified = [];
window.Notification = class {
    static permission = "granted";
    constructor(_, { body }) { notified.push(body) }
};
document.hasFocus = () => false;
"""


async def test_reminders_are_added_cancelled_and_arrive_without_a_reload(ada, app, model, time_machine):
    await follow(ada, "Reminders")
    await button(ada, "New reminder").click()
    await ada.get_by_label("What about").fill("Water the plants")
    await ada.get_by_label("Time (Europe/Rome)").fill("08:15")
    await ada.get_by_label("Day", exact=True).fill("2030-05-17")
    await ada.get_by_label("Repeats").select_option("weekly")
    await is_accessible(ada)
    await button(ada, "Save").click()
    await sees(ada.get_by_role("main"), "every week (Friday), next on Friday, May 17, 2030")
    await is_accessible(ada)
    await button(ada, "Cancel: Water the plants").dblclick()
    await button(ada, "Cancel it").click()
    await sees(ada, "No reminders are set.")

    await follow(ada, "New chat")
    await send(ada, "/schedule in 5m count the ferries")
    await sees(ada, "Set. Scheduled prompt")
    await is_idle(ada)
    model.script("Three ferries.")
    time_machine.move_to(time.time() + 300)
    await app.mercury.scheduler.fire_due()
    await app.mercury.scheduler.finish_prompts()
    await comes_back_to(ada)
    await sees(ada.locator(".log"), "Three ferries.")
    await expect(ada.locator(".toast span")).to_have_text("⏰ Scheduled prompt: count the ferries")
    await expect(ada.get_by_role("img", name="Unread")).to_have_count(0)


async def test_an_arrival_notifies_once_and_stays_unread_until_it_is_seen(page, app, time_machine):
    await page.context.add_init_script(RECORDS_NOTIFICATIONS)
    await sign_in(page, app.alice)
    await app.alice.call("POST", "/reminders", {"when": "in 5m", "text": "Feed the cat"})
    time_machine.move_to(time.time() + 300)
    await app.mercury.scheduler.fire_due()
    await comes_back_to(page)
    await expect(page.get_by_role("img", name="Unread")).to_be_visible()
    await page.wait_for_function("() => notified.length")
    assert ["Feed the cat" in each for each in await page.evaluate("notified")] == [True]

    tab = await another_tab(page)
    await expect(tab.get_by_role("img", name="Unread")).to_be_visible()
    assert (await tab.evaluate("notified"), await tab.locator(".toast").count()) == ([], 0)
    await follow(tab, "Unread")
    await expect(page.get_by_role("img", name="Unread")).to_have_count(0)
