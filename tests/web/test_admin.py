import json
import os
from datetime import date, timedelta

import pytest
from playwright.async_api import expect
from sqlalchemy import insert

from mercury_bot.people import audit, rows
from mercury_bot.store import Space, tables
from tests.web.actions import (
    button,
    comes_back_to,
    fits,
    follow,
    go_to,
    is_accessible,
    leaving,
    link,
    sees,
    send,
)

PRICES = json.dumps({"ollama:fake": {"input": 2, "output": 10}})


@pytest.fixture
async def app(start):
    return await start(MERCURY_ADMINS="static:alice", MERCURY_PRICES=PRICES)


async def test_an_admin_invites_someone_gives_a_role_sees_their_usage_and_offboards_them(ada, browser):
    box, main = ada.get_by_role("dialog"), ada.locator("main")
    await follow(ada, "Admin")
    await follow(main, "People")
    await button(main, "Invite").click()
    await box.get_by_label("Name").fill("Dana")
    await button(box, "Invite").click()
    url = await box.locator("code").inner_text()
    await button(box, "Close").click()

    dana = await (await browser.new_context(locale="en-US")).new_page()
    await dana.goto(url)
    await sees(dana, "How can I help, Dana?")
    await send(dana, "a private question")
    await sees(dana.locator(".reply"), "ok")
    await expect(link(dana, "Admin")).to_have_count(0)

    await follow(main, "Dana")
    await expect(main.locator(".totals dd")).to_have_text(["1", "37", "$0.00013"])
    await main.get_by_label("Roles, with commas").fill("finance, admin")
    await button(main, "Save roles").click()
    await sees(main.locator(".badge"), "finance")
    await comes_back_to(dana)
    await expect(link(dana, "Admin")).to_be_visible()
    await main.get_by_label("Tokens a day").fill("50.000")
    await button(main, "Save the budget").click()
    await sees(main, "37 of 50,000")
    await expect(main).not_to_contain_text("private question")
    await is_accessible(ada)

    await button(main, "Offboard").click()
    await button(box, "Offboard").click()
    await sees(box, "mercury export --as invited:")
    await button(box, "Close").click()
    await sees(main, "Access is off")
    await comes_back_to(dana)
    await sees(dana, "Your sign-in has ended")
    await button(main, "Erase").click()
    async with leaving(ada):
        await button(box, "Erase").click()
    await follow(main, "Audit log")
    await sees(main, "An erased person")
    await expect(main).not_to_contain_text("Dana")


def add_a_company(connection):
    for number in range(250):
        name = "مريم عبد الرحمن " * 5 if number == 1 else f"Person {number}"
        rows.attach(
            connection, account := f"slack:U{number:08}", person := rows.add_person(connection, name=name)
        )
        room = Space.of_room(f"slack-C{number % 30}")
        rows.ensure_space(connection, room)
        day = str(date.today() - timedelta(1 + number % 23))  # noqa: DTZ011
        key = {"space": Space.of_person(person).key, "day": day, "room": room.key, "model": "ollama:fake"}
        counts = {"calls": 9, "turns": 5, "input_tokens": number**3, "output_tokens": number}
        connection.execute(insert(tables.usage), {"purpose": "chat", **key, **counts})
        audit.record(
            connection, account, audit.Action.CONFIRMED, room.key, "tracker__delete_" + "x" * (number % 70)
        )


async def test_every_tab_holds_a_company_on_a_phone_and_in_german(ada, app):
    await app.mercury.database.write(add_a_company)
    await app.alice.say("/language de")
    await ada.reload()
    await sees(ada, "Verwaltung")
    await ada.set_viewport_size({"width": 360, "height": 740})
    for path, words in (
        ("", "ollama:fake"),
        ("people", "Person 2"),
        ("rooms", "slack-C29"),
        ("rooms/slack-C1", "wiki"),
        ("audit", "tracker__"),
        ("usage", "Person 249"),
    ):
        await go_to(ada, f"admin/{path}")
        await sees(ada.locator("main .rows, main form"), words)
        assert await fits(ada), path
        if folder := os.environ.get("MERCURY_TEST_SCREENSHOTS"):
            await ada.screenshot(path=f"{folder}/admin-{path.replace('/', '-')}.png")
    await expect(ada.locator(".daily-chart").first.locator("rect")).to_have_count(23)
    async with ada.expect_download() as download:
        await button(ada, "CSV").click()
    assert (await download.value).suggested_filename == "mercury-usage-by-person.csv"
