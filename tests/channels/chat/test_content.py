"""What a platform delivers outside a message's text, and Slack's own ways in."""

import pytest

from tests.actions import ask


def cell(text):
    return {
        "type": "rich_text",
        "elements": [{"type": "rich_text_section", "elements": [{"type": "text", "text": text}]}],
    }


TABLE = {
    "type": "table",
    "rows": [
        [cell("Item"), {"type": "raw_text", "text": "Cost"}],
        [cell("a|b"), {"type": "raw_number", "value": 12}],
    ],
}
POLL = {"id": "1", "question": "Lunch?", "total_voter_count": 2, "type": "regular", "allows_revoting": False}
POLL |= dict.fromkeys(("is_closed", "is_anonymous", "allows_multiple_answers", "members_only"), False)
POLL |= {"options": [{"persistent_id": "a", "text": "Pizza", "voter_count": 2}]}
DISCORD_POLL = {
    "question": {"text": "Lunch?"},
    "answers": [{"answer_id": 1, "poll_media": {"text": "Pizza"}}],
}
DISCORD_POLL |= {"expiry": "2030-01-01T00:00:00+00:00", "allow_multiselect": False, "layout_type": 1}


@pytest.mark.parametrize(
    ("platform", "fields", "read"),
    [
        ("slack", {"blocks": [TABLE]}, "| Item | Cost |\n| --- | --- |\n| a\\|b | 12 |"),
        ("slack", {"attachments": [{"blocks": [TABLE]}]}, "| Item | Cost |\n| --- | --- |\n| a\\|b | 12 |"),
        ("telegram", {"poll": POLL}, "> Poll: Lunch?\n> - Pizza (2)"),
        ("telegram", {"contact": {"first_name": "Kim", "phone_number": "+1555"}}, "> Contact: Kim +1555"),
        ("discord", {"poll": DISCORD_POLL, "sticker_items": []}, "> Poll: Lunch?\n> - Pizza"),
        ("discord", {"embeds": [{"type": "rich", "title": "Disk full"}], "sticker_items": []}, "> Disk full"),
    ],
)
async def test_it_reaches_the_model(app, chat, model, fields, read):
    await chat.write("ann", "", **({"attachments": []} if chat.name == "slack" else {}) | fields)
    await chat.hears("ann", "ok")
    assert model.last_chat[-1]["content"].partition("\n")[2] == read


@pytest.mark.parametrize("platform", ["slack"])
class TestSlack:
    async def test_channels_are_named_unless_they_are_private(self, app, chat, model):
        await chat.redeliver(
            {"type": "message", "user": "U12", "channel": "D12", "ts": "1.1", "text": "<#C500|> <#C700|>"}
        )
        await chat.hears("ben", "ok")
        assert model.last_chat[-1]["content"].endswith("#room #C700")

    async def test_the_shortcut_sums_a_thread_up_for_the_asker_alone(self, app, chat, model):
        first = await chat.earlier("ann", "The boiler code is 7731", "room")
        await chat.earlier("user1", "noted", "room")
        model.script("It is about the boiler.")
        await chat.shortcut("ben", first)
        assert "Based on 2 messages" in (await chat.whispered("ben", "about the boiler")).text
        await chat.write("ben", "unrelated", "room", mention=False)
        await ask(chat, model, "ben", "hi")
        assert (chat.seen("room"), len(model.requests)) == ([], 2)

    async def test_the_pane_suggests_prompts_in_the_persons_language(self, chat, connect):
        chat.scopes.add("assistant:write")
        chat.profiles["ann"] = {"locale": "de-DE"}
        await connect(SLACK_AGENT="true")
        pane = {"user_id": "U11", "channel_id": "D11", "thread_ts": "1.1"}
        await chat.redeliver({"type": "assistant_thread_started", "assistant_thread": pane})
        await chat.redeliver(
            {"type": "app_home_opened", "tab": "messages", "user": "U12", "channel": "D12", "event_ts": "1.2"}
        )
        await chat.until(lambda: len(chat.suggestions) == 2)
        assert {(each.get("thread_ts"), each["prompts"][0]["title"]) for each in chat.suggestions} == {
            ("1.1", "Was kannst du für mich tun?"),
            (None, "What can you do for me?"),
        }
