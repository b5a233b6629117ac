"""What is particular to one platform, and one story across them all."""

import asyncio
import logging
import re
from pathlib import Path

import pytest
import yaml
from mercury_bot.channels.slack.config import SCOPES

from mercury_bot.settings import ConfigError
from tests.actions import another_try
from tests.channels.chat.test_contract import CODE, ask, echo
from tests.fakes.chat import discord, slack, telegram
from tests.fakes.chat.base import USERS, Refused
from tests.fakes.steps import Call, Gate

on_slack, on_telegram, on_discord = (
    pytest.mark.parametrize("platform", [name]) for name in ("slack", "telegram", "discord")
)


async def test_one_person_from_the_web_to_every_chat(open_fake, connect, model):
    in_telegram, in_slack, in_discord = [await open_fake(name) for name in ("telegram", "slack", "discord")]
    app = await connect()
    deep_link = (await app.alice.call("POST", "/link"))["links"]["telegram"]
    code = deep_link.removeprefix("https://t.me/mercury_bot?start=")
    for text in (f"/start {code}", code):
        await in_telegram.write("stranger", text)
    await in_telegram.hears("stranger", "Linked.")
    for chat in (in_slack, in_discord):
        in_telegram.posts.clear()
        await in_telegram.write("stranger", "/link")
        code = re.search(CODE, (await in_telegram.hears("stranger", "link code is")).text)[0]
        for _ in range(2):
            await chat.write("ann", code)
        await chat.hears("ann", "Linked.")
        await in_telegram.hears("stranger", f"{chat.account('ann')} was linked")

    await in_slack.command("ann", "/name Ada")
    await in_slack.whispered("ann", "I will call you Ada")
    await in_discord.command("ann", "/language it")
    await in_discord.whispered("ann", "La tua lingua")
    note = Call("write_file", path="personal/notes/n.md", content="locker 4711953")
    await ask(in_telegram, model, "stranger", "note it", note, "Fatto")

    assert (await app.alice.get("/me")).json | {"timeZone": None} == {
        "ok": True,
        "name": "Ada",
        "language": "it",
        "timeZone": None,
    }
    assert (await app.alice.get("/wiki/read", path="personal/notes/n.md"))["content"] == "locker 4711953"
    for chat, user in ((in_telegram, "stranger"), (in_slack, "ann"), (in_discord, "ann")):
        await ask(chat, model, user, "my locker?", Call("grep", pattern="locker"), "Eccolo")
        assert all(known in model.last_text for known in ("Ada", "answer in Italian", "4711953"))
        await ask(chat, model, user, "my locker?", Call("grep", pattern="locker"), "No", where="room")
        assert "4711953" not in model.last_text


async def test_init_checks_each_credential_before_it_saves_it(open_fake, command, home):
    for name in ("discord", "slack", "telegram"):
        command.environ |= {
            key: value for key, value in (await open_fake(name)).environ.items() if key.endswith("URL")
        }
    typed = ["y", discord.TOKEN, "50", "", "y", slack.BOT_TOKEN, slack.APP_TOKEN, ""]
    typed += ["y", "1:wrong", "", "y", telegram.TOKEN, "11, 12"]
    ran = await command("init", "--ask", stdin="\n".join([*typed, ""]).encode())
    assert all(
        said in ran.out for said in ("Invite it", "@mercury in Team", "refused the bot token", "@mercury_bot")
    ), ran
    saved = dict(re.findall(r"(\w+)='(.*)'", (home / ".env").read_text()))
    assert (saved["TELEGRAM_BOT_TOKEN"], saved["TELEGRAM_ALLOWED_USERS"], len(saved)) == (
        telegram.TOKEN,
        "11, 12",
        6,
    )


@on_telegram
async def test_telegram_drafts_in_private_with_a_stop_button(app, chat, model):
    model.script(["So far", Gate()])
    await chat.write("ann", "hi")
    await chat.until(lambda: ("ann", "So far") in chat.drafts)
    assert chat.posts == []
    await chat.deliver(
        {"stopped_message_generation": {"chat": {"id": USERS["ann"], "type": "private"}, "draft_id": 1}}
    )
    await chat.hears("ann", "So far")


@on_telegram
async def test_telegram_polls_again_after_a_poll_that_never_answers(chat, connect, model, loop_clock, caplog):
    caplog.set_level(logging.DEBUG)
    chat.mute_polls = 1
    await connect()
    await chat.until(lambda: chat.calls["poll"])
    loop_clock.skip(36)
    chat.faults["send"] = [Refused("down")]
    await ask(chat, model, "ann", "hi")
    assert [
        record.message
        for record in caplog.records
        if "telegram-secret" in record.getMessage() and record.name != "aiohttp.access"
    ] == []


@on_telegram
async def test_telegram_webhook(chat, connect, model, unused_tcp_port, caplog):
    url = f"http://127.0.0.1:{unused_tcp_port}"
    app = await connect(
        TELEGRAM_WEBHOOK="true", HTTP_SURFACE_PORT=unused_tcp_port, HTTP_SURFACE_PUBLIC_URL=url
    )
    for headers in ({}, {"X-Telegram-Bot-Api-Secret-Token": "guess"}):
        assert (
            await app.client(None).call("POST", "/telegram/webhook", {"update_id": 1}, headers=headers)
        ).status == 403
    await chat.redeliver({"nonsense": True})
    await ask(chat, model, "ann", "hi")
    assert (chat.calls["poll"], "wrong secret" in caplog.text) == (0, True)


@on_telegram
async def test_telegram_menus_commands_and_senders(app, chat, model):
    assert (chat.menus["it"]["help"], chat.menus[None]["help"]) == ("Elenca i comandi", "List the commands")
    await chat.write("ann", "as the group", "room", sender_chat={"id": -500, "type": "supergroup"})
    await chat.write("ann", "/help@another_bot", "room")
    await chat.write("ann", None, "room", new_chat_title="Renamed")
    await chat.write("ann", "/help@Mercury_Bot", "room", language="de")
    answer = await chat.hears("room", "Die Befehle anzeigen")
    model.otherwise = echo
    await chat.write("stranger", "a reply", "room", mention=False, reply_to_message=chat._reply(answer))
    await chat.hears("room", "re: a reply")
    assert len(chat.posts) == 2


@on_telegram
async def test_telegram_in_privacy_mode_is_reached_by_commands_and_replies(app, chat, model):
    chat.is_admin, model.otherwise = False, echo
    await chat.write("ann", "a mention", "room")
    await chat.write("ann", "/ask one", "room")
    answer = await chat.hears("room", "re: one")
    await chat.write("ann", "two", "room", mention=False, reply_to_message=chat._reply(answer))
    await chat.hears("room", "re: two")
    assert len(model.requests) == 2


@on_telegram
async def test_telegram_says_so_in_the_room_when_it_cannot_write_privately(app, chat):
    chat.blocked.add("ben")
    await chat.write("ben", "/link", "room")
    assert not re.search(CODE, (await chat.hears("room", "Send me a direct message")).text)


@on_slack
async def test_slack_streams_natively_and_follows_its_threads(app, chat, model):
    model.script(["One two ", first := Gate(), "**three", second := Gate(), "** four"])
    await chat.write("ann", "hi", "room")
    await chat.until(lambda: chat.streamed)
    first.opened.set()
    await chat.until(lambda: len(chat.streamed) > 1)
    second.opened.set()
    await chat.hears("room", "four")
    assert "".join(chat.streamed) == "One two **three** four"
    await chat.write("ben", "a < b & c", "room", mention=False)
    await chat.hears("room", "ok")
    assert (len(model.requests), model.last_chat[-1]["content"].endswith("a < b & c")) == (2, True)


@on_slack
async def test_slack_falls_back_to_edits_and_names_a_missing_scope(app, chat, model, caplog):
    chat.missing_scopes = {"chat.startStream": "chat:write", "conversations.info": "channels:read"}
    model.script(["One two", gate := Gate(), " three"])
    await chat.write("ann", "hi", "room")
    await chat.hears("room", "One two")
    gate.opened.set()
    await chat.hears("room", "three")
    assert (chat.streamed, len(chat.posts), "lacks the scope channels:read" in caplog.text) == ([], 1, True)


@on_slack
async def test_slack_stop_button(chat, connect, model):
    await connect(SLACK_AGENT="true")
    model.script(["So far so good", Gate()])
    await chat.write("ann", "hi", "room")
    await chat.until(lambda: chat.streamed and chat.calls["processing"])
    chat.posts[0].is_streaming = False
    await chat.redeliver(
        {
            "type": "agent_session_stopped",
            "channel": "C500",
            "thread_ts": chat.threads["room"],
            "user": "U11",
            "event_ts": "9.9",
        }
    )
    await chat.hears("room", "So far so good")
    await chat.until(lambda: chat.calls["active"])


@on_slack
async def test_slack_zone_locale_guests_and_outsiders(chat, connect, model):
    chat.profiles |= {"ann": {"tz": "Asia/Tokyo", "locale": "fr-FR"}, "ben": {"team_id": "T2"}}
    await connect(SLACK_ALLOW_GUESTS="true")
    await ask(chat, model, "ann", "hi")
    assert ("Asia/Tokyo]" in model.last_text, "French" in model.last_system) == (True, True)
    await ask(chat, model, "stranger", "a guest")
    await chat.write("ben", "an outsider")
    await chat.hears("ben", "I don't know you yet")


@on_slack
async def test_slack_events_api_works_with_the_http_surface_off(chat, start, model):
    app = await start(SLACK_APP_TOKEN="", SLACK_SIGNING_SECRET=slack.SIGNING_SECRET, AUTH_STATIC_TOKENS="")
    chat.events_url = f"{app.url}/slack/events"
    challenge = {"type": "url_verification", "challenge": "abc"}
    while (reply := await chat.post_signed(challenge))[0] == 503:
        await another_try()
    assert "abc" in reply[1]
    # Decoding with this codec would take quadratic time, before the signature is checked.
    assert await chat.post_signed(challenge, kind="application/json; charset=punycode") == reply
    assert [
        (await chat.post_signed(challenge, **flaw))[0] for flaw in ({"secret": "guess"}, {"age": 600})
    ] == [401, 401]
    await chat.redeliver({"type": "message", "user": "U11"})
    await chat.redeliver({"type": "reaction_added"})
    await ask(chat, model, "ann", "hi")


@on_slack
async def test_slack_answers_a_command_in_plain_blocks_where_markdown_is_refused(app, chat, model):
    chat.blocked.add("outside")
    model.otherwise = lambda _: ["**Bold** answer"]
    await chat.command("ann", "/ask hi", "outside")
    assert (await chat.whispered("ann", "Bold answer")).is_plain
    chat.responses_take_markdown = True
    await chat.command("ben", "/ask hi", "outside")
    assert "**Bold**" in (await chat.whispered("ben", "Bold answer")).markup


@on_slack
async def test_a_slack_app_without_im_read_does_everything(app, chat, model, caplog):
    chat.scopes.remove("im:read")
    await ask(chat, model, "ann", "hi")
    await ask(chat, model, "ann", "hi", where="room")
    await chat.command("ann", "/help")
    await chat.whispered("ann", "/new")
    assert "lacks the scope" not in caplog.text


def test_the_slack_manifest_asks_for_what_is_used():
    manifest = yaml.safe_load((Path(__file__).parents[3] / "config/slack-manifest.yaml").read_text())
    assert set(SCOPES) <= set(manifest["oauth_config"]["scopes"]["bot"])
    assert {"app_mention", "message.im"} <= set(manifest["settings"]["event_subscriptions"]["bot_events"])


@on_discord
async def test_discord_needs_no_privileged_intent_and_makes_its_commands_once(app, chat, connect):
    assert chat.intents & discord.PRIVILEGED == 0
    assert chat.commands[0]["description_localizations"]["it"] == "Elenca i comandi"
    await app.stop()
    await connect()
    assert chat.calls["sync"] == 1


@on_discord
async def test_discord_resumes_its_session(app, chat, model):
    await chat.socket.close(code=4000)
    await ask(chat, model, "ann", "while it was away")
    assert chat.calls["identify"] == 1


@on_discord
async def test_discord_follows_its_threads_when_it_may_read_them(chat, connect, model):
    await connect(DISCORD_MESSAGE_CONTENT="true")
    await ask(chat, model, "ann", "hi", where="room/5")
    for where in ("room/9", "room", "room/5"):
        await chat.write("ben", f"in {where}", where, mention=False)
    await chat.until(lambda: len(chat.seen("room/5")) == 2)
    assert len(model.requests) == 2


@on_discord
async def test_discord_says_how_to_reach_it_when_a_role_mention_comes_without_text(app, chat, model):
    await chat.mention_role("ann", "staff", "lunch?", "room")
    await chat.mention_role("stranger", "bot", "hello", "outside")
    await chat.mention_role("ann", "bot", "hello", "room")
    await chat.hears("room", "Mention me instead")
    await ask(chat, model, "ann", "hi", where="room")
    assert (len(chat.posts), len(model.requests)) == (2, 1)


@on_discord
async def test_discord_answers_a_mention_of_its_role_when_it_may_read_it(chat, connect, model):
    await connect(DISCORD_MESSAGE_CONTENT="true")
    model.otherwise = echo
    await chat.mention_role("ann", "staff", "lunch?", "room")
    await chat.mention_role("ann", "bot", "hello", "room")
    await chat.hears("room", "re: hello")
    assert (len(model.requests), "<@&" in model.last_text) == (1, False)


@on_discord
async def test_discord_fetches_what_it_missed_page_by_page_where_it_may(app, chat, connect, model):
    await app.stop()
    chat.lacks = {"room/5": "VIEW_CHANNEL", "room/9": "READ_MESSAGE_HISTORY"}
    for where in chat.lacks:
        await chat.write("ann", "out of reach", where)
    for _ in range(100):
        await chat.write("ben", "chatter", "room", mention=False)
    await chat.mention_role("ann", "bot", "hello", "room")
    await connect()
    await chat.hears("room", "Mention me instead")
    assert (len(chat.posts), model.requests) == (1, [])


@on_discord
async def test_discord_leaves_no_command_thinking(app, chat):
    await chat.command("ann", "/ask hello", "room")
    await chat.command("stranger", "/ask hello", "outside")
    assert (await chat.hears("room", "ok")).text == "Ann: hello\nok"
    await chat.whispered("stranger", "I don't know you yet")
    await asyncio.wait_for(
        chat.until(lambda: not any("thinking" in each for each in chat.interactions.values())), 10
    )


async def test_a_message_waits_for_the_channel_that_must_vouch_for_its_sender(
    open_fake, connect, start, model, home
):
    in_telegram, in_slack = await open_fake("telegram"), await open_fake("slack")
    app = await connect()
    await ask(in_slack, model, "ann", "hi")
    await app.mercury.linking.link(
        in_telegram.account("stranger"), await app.mercury.people.find(in_slack.account("ann"))
    )
    await app.stop()
    (home / "mercury.toml").write_text("[channels.slack]\npace = 0.01")  # Telegram keeps its usual patience
    in_slack.missing_scopes["auth.test"] = "anything"
    await in_telegram.write("stranger", "hello")
    await start()
    await in_telegram.until(lambda: not in_telegram.updates)
    in_slack.missing_scopes.clear()
    await in_telegram.until(lambda: in_telegram.seen("stranger"))
    assert in_telegram.texts("stranger") == ["ok"]


@on_telegram
async def test_telegram_passes_over_an_update_that_it_cannot_parse(app, chat, model):
    await chat.redeliver({"message": {"message_id": 1, "chat": {"type": "private"}}})
    await ask(chat, model, "ann", "hi")
    assert chat.texts("ann")[0].startswith("ok")


@on_slack
async def test_slack_a_strangers_mention_does_not_enrol_it_in_a_thread(app, chat, model):
    await chat.write("stranger", "hi", "room/5")
    await ask(chat, model, "ann", "one")
    await chat.write("ben", "among ourselves", "room/5", mention=False)
    await ask(chat, model, "ann", "two")
    assert (chat.seen("room/5"), len(model.requests)) == ([], 2)


@pytest.mark.parametrize("platform", ["slack", "discord"])
async def test_a_slash_command_keeps_its_secrets_and_is_answered_where_it_cannot_post(app, chat):
    await chat.command("ann", "/ask why does https://a.test/?state=mercury-login-abc fail", "room")
    assert "mercury-login" not in (await chat.hears("room", "ok")).text
    code = (await app.alice.call("POST", "/link"))["code"]
    await chat.command("ann", f"/link {code}", "room")
    await chat.whispered("ann", "would link your account")
    chat.blocked.add("outside")
    await chat.command("ben", "/ask hello", "outside")
    await chat.whispered("ben", "ok")
    assert len(chat.seen("room")) == 1


@on_slack
async def test_a_poisoned_event_is_given_up_with_an_apology_and_holds_up_nobody_else(app, chat, model):
    chat.profiles["ben"] = {"profile": "not an object"}
    await chat.write("ben", "hi")
    await ask(chat, model, "ann", "hi")
    await chat.hears("ben", "Something went wrong")
    assert len(model.requests) == 1


async def test_a_channel_declared_without_its_token_stops_start_up(start, home, platform):
    (home / "mercury.toml").write_text(f"[channels.{platform}]\npace = 1")
    with pytest.raises(ConfigError, match=f"{platform.upper()}_BOT_TOKEN"):
        await start()
