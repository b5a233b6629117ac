"""Reminders for colleagues, and posts to a room on a schedule."""

import re

import pytest
from sqlalchemy import update

from mercury_bot.store.tables import reminders
from mercury_bot.util import clock
from tests.actions import ask
from tests.fakes.chat.base import Refused
from tests.fakes.steps import Call


async def fire(app):
    await app.mercury.database.change(update(reminders).values(due_at=clock.now() - next(app.moments)))
    await app.mercury.scheduler.fire_due()


@pytest.fixture
async def app(reading, chat):
    chat.may_ping = {"ann", "ben"}
    reading.moments = iter(range(100))
    return reading


async def confirm(chat, words, where="ann"):
    """Presses Confirm on the card, and returns the reminder's number."""
    card = await chat.until(lambda: next((p for p in chat.posts if p.buttons and words in p.text), None))
    await chat.press("ann", card, "Confirm")
    return re.search(r"#(\d+)", (await chat.hears(where, "Set. ")).text)[1]


async def listed(chat, user):
    before = len(chat.posts)
    await chat.write(user, "/reminders")
    return (await chat.until(lambda: chat.posts[before:]))[0].text


async def test_a_colleague_is_reminded_after_a_card_sees_who_set_it_and_can_cancel(app, chat, model):
    model.script(Call("set_reminder", when="every friday 9:00", text="send the report", to="@Ben"))
    await chat.write("ann", "remind @{ben} on Fridays", "room")
    await chat.hears("room", "Remind @Ben?")
    assert "No reminders" in await listed(chat, "ben")
    number = await confirm(chat, "Remind @Ben?", "room")
    assert "set by Ann: send the report" in await listed(chat, "ben")
    assert "→ @Ben: send the report" in await listed(chat, "ann")
    assert "No reminders" in await listed(chat, "user1")

    await fire(app)
    assert (
        f"reminders cancel {number}" in (await chat.hears("ben", "Reminder from Ann: send the report")).text
    )
    await chat.write("ben", f"/reminders cancel {number}")
    await chat.hears("ben", "Cancelled")
    assert "No reminders" in await listed(chat, "ann")


async def test_a_colleague_is_found_by_name_and_the_author_learns_if_they_cannot_be_reached(app, chat, model):
    await ask(chat, model, "ben", "hi")
    await chat.write("ann", "/remind @ben in 20m stretch")
    await confirm(chat, "They will see that you set it")
    chat.blocked.add("ben")
    await fire(app)
    await chat.hears("ann", "I could not reach @Ben with this: stretch")


async def test_a_stranger_gets_no_reminder_and_a_colleague_no_prompt(app, chat):
    chat.members["room"].discard("stranger")
    await chat.write("ann", "/remind @{stranger} in 20m stretch")
    await chat.hears("ann", "I know of no colleague called")
    await chat.write("ann", "/schedule @{ben} in 20m list my notes")
    await chat.hears("ann", "not a scheduled prompt")
    assert not any(post.buttons for post in chat.posts)


async def test_erasing_the_author_takes_what_they_set_for_others(app, chat):
    await chat.write("ann", "/remind @{ben} in 20m stretch")
    await confirm(chat, "Remind @Ben?")
    await chat.write("ann", "/export")
    assert '"recipient":"@Ben"' in (await chat.gets_file("ann")).text
    await chat.write("ann", "/erase me")
    await chat.press("ann", await chat.hears("ann", "for good?"), "Confirm")
    await chat.hears("ann", "Erased.")
    assert "No reminders" in await listed(chat, "ben")


async def test_a_digest_is_written_with_the_rooms_audience_and_stops_when_its_author_leaves(app, chat, model):
    await chat.write("ann", "remember: my locker is the turquoise one")
    await chat.earlier("ann", "the disk is full", chat.top_of("ops"))
    model.script(Call("set_reminder", when="every monday 9:00", text="sum up the week", run=True, to="#ops"))
    await chat.write("ann", "post a digest in #ops every Monday")
    await confirm(chat, "Post in #ops")
    model.requests.clear()
    model.script([Call("read_history", since="7 days"), Call("recall", query="locker")], "The disk was full.")
    await fire(app)
    assert "Ann · Scheduled prompt: sum up the week" in (await chat.hears("ops", "The disk was full.")).text
    assert ("disk is full" in model.last_text, "turquoise" in model.last_text) == (True, False)

    chat.members["ops"].remove("ann")
    await fire(app)
    await chat.hears("ops", "I have stopped a scheduled post, because Ann")
    await fire(app)
    assert "No reminders" in await listed(chat, "ann")
    assert (len(chat.seen("ops")), len(model.requests)) == (2, 2)


async def test_a_post_goes_only_to_a_room_that_the_asker_is_in(app, chat):
    await chat.write("ben", "/schedule #ops daily 9:00 say hello")
    await chat.hears("ben", "I know of no room #ops")


@pytest.mark.parametrize("platform", ["telegram"])
async def test_someone_who_is_admitted_only_in_a_group_is_reminded_there(app, chat):
    chat.members["room"].add("stranger")
    chat.may_ping.add("stranger")
    await chat.write("ann", "/remind @{stranger} in 20m stretch", "room")
    await confirm(chat, "Remind @Stranger?", "room")
    await fire(app)
    assert (await chat.hears("room", "Reminder from Ann: stretch")).pings == {"stranger"}


async def test_code_sets_it_for_a_small_model(chat, connect, model):
    chat.may_ping = {"ben"}
    await connect(MERCURY_MODEL_SMALL="true")
    await chat.write("ann", "Remind @{ben} tomorrow at 9:00 to send the report.")
    await confirm(chat, "Remind @Ben?")
    assert ("set by Ann: send the report" in await listed(chat, "ben"), model.requests) == (True, [])


@pytest.mark.parametrize("platform", ["slack"])
async def test_a_room_does_not_learn_the_name_of_a_private_one(app, chat):
    await chat.write("ann", "/remind #C700 in 20m hello", "room")
    await chat.hears("room", "Post this in #C700")
    await chat.write("ann", "/remind #C700 in 20m hello", "outside")
    await chat.hears("outside", "For another place, write to me")


@pytest.mark.parametrize("platform", ["slack"])
async def test_a_typed_name_may_have_several_words(app, chat):
    for user, name in (("user1", "Sam Lee"), ("user2", "Sam Roy")):
        chat.profiles[user] = {"profile": {"display_name": name}}
    await chat.write("ann", "/remind @Sam Lee tomorrow 9:00 send the report")
    await confirm(chat, "Remind @Sam Lee?")
    assert "@Sam Lee: send the report" in await listed(chat, "ann")


@pytest.mark.parametrize("fault", ["members", "send"])
async def test_the_author_learns_of_a_post_that_could_not_be_made(app, chat, fault):
    await chat.write("ann", "/remind #ops in 20m hello")
    await confirm(chat, "Post this in #ops")
    # On Slack, the members are listed once to look for guests, and once to look for the author.
    times = 2 if (chat.name, fault) == ("slack", "members") else 1
    chat.faults[fault] = [Refused("hidden" if chat.name == "discord" else "blocked")] * times
    await fire(app)
    await chat.hears("ann", "I could not reach #ops with this: hello")
    assert not chat.seen("ops")
