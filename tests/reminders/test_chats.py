import pytest

from tests.actions import directory, set_disabled
from tests.fakes.steps import Call

MORNING = "2027-03-26T09:00Z"


def reminders_in(chat):
    return sorted((post.where.partition("/")[0], post.text) for post in chat.posts if "⏰" in post.text)


@pytest.mark.parametrize("platform", ["slack", "telegram", "discord"])
async def test_it_arrives_where_it_was_set_or_asked_for(platform, open_fake, connect, model, at):
    await at(MORNING)
    chat = await open_fake(platform)
    app = await connect()
    await chat.write("ann", "remember: my locker is 4417386")
    await chat.hears("ann", "Saved as")
    model.script(Call("set_reminder", when="in 5m", text="stretch"), "ok")
    await chat.write("ann", "remind me")
    await chat.hears("ann", "Set. Reminder #1")
    await chat.write("ann", "/schedule in 10m tell my locker", "room")
    await chat.until(lambda: any("Scheduled prompt #2" in post.text for post in chat.posts))

    code = (await app.alice.call("POST", "/link"))["code"]
    for answer in ("share everything", "Linked."):
        await chat.write("ann", code)
        await chat.hears("ann", answer)
    assert "#3" in (await app.alice.say(f"/remind via {platform} in 6m from the web")).final

    await at("2027-03-26T09:06Z", app, app)
    await chat.hears("ann", "⏰ Reminder: stretch")
    await chat.hears("ann", "⏰ Reminder: from the web")
    model.script("I do not know it.")
    await at("2027-03-26T09:10Z", app)
    await chat.until(lambda: any("I do not know it." in post.text for post in chat.posts))
    assert "4417386" not in str(model.requests[-1])
    assert [where for where, _ in reminders_in(chat)] == ["ann", "ann", "room"]


async def test_restarts_rooms_and_people_who_have_left(open_fake, connect, at):
    await at(MORNING)
    chat = await open_fake("telegram")
    app = await connect(DIRECTORY_STATIC_PEOPLE=directory(guest=["telegram:13"], alice=["static:alice"]))
    for number, user in enumerate(("stranger", "ben", "ann"), 1):
        await chat.write(user, "/remind in 5m tea")
        await chat.hears(user, f"#{number}")
    for user, said, answer in (
        ("ann", "/reminders", "No reminders"),
        ("ann", "/remind via web in 1d x", "arrives there"),
        ("ann", "/remind in 1d retro", "#4"),
        ("ben", "/reminders cancel 4", "Only the person who set"),
    ):
        await chat.write(user, said, "room")
        await chat.hears("room", answer)
    await set_disabled(app, "telegram:12", True)
    await app.stop()

    await at("2027-03-26T10:00Z")
    app = await connect()
    await at("2027-03-26T10:00Z", app)
    assert "This is late" in (await chat.hears("ann", "⏰")).text
    await chat.write("ann", "/reminders")
    await chat.hears("ann", "No reminders")
    await app.stop()

    await at("2027-03-27T09:00Z", await connect())
    await chat.hears("room", "Reminder: retro")
    assert [where for where, _ in reminders_in(chat)] == ["ann", "room"]
