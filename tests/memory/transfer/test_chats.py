import io
import json
import zipfile

import pytest

from mercury_bot.memory.transfer.chats import json_array
from tests.client import Stream
from tests.memory.actions import agree, call, facts, save
from tests.memory.transfer.exports import MARCH_2024, as_json, chatgpt, claude, node, zipped

IMAGE = {"content_type": "image_asset_pointer", "asset_pointer": "sediment://file_1"}


async def upload(person, content):
    return await person.call("POST", "/import", data=io.BytesIO(content))


def left_out(report):
    return {each["kind"]: each["count"] for each in report["leftOut"]}


async def test_the_branch_on_show_is_listed_found_and_continued_and_the_rest_is_named(alice, model):
    cite = "\ue200cite\ue202turn0search1\ue201"
    trip = chatgpt(
        "a",
        "Sailing\nplans",
        node("system", "", is_visually_hidden_from_conversation=True),
        node("user", kind="user_editable_context"),
        node(
            "user",
            *(IMAGE, "Where is this harbour?"),
            kind="multimodal_text",
            attachments=[{"mime_type": "image/png"}, {"mime_type": "application/pdf"}],
        ),
        node("assistant", kind="thoughts"),
        node("assistant", "search('harbour')", recipient="web"),
        node("tool", "Ten results"),
        node(
            "assistant",
            f'It is \ue200entity\ue202["city","Piran"]\ue201. {cite}【4†source】',
            content_references=[{"matched_text": cite, "alt": "([Map](https://example.com))"}],
        ),
        node("user", {"content_type": "audio_transcription", "text": "Thanks"}, kind="multimodal_text"),
    )
    regenerated = node("assistant", "It is Izola.") | {"create_time": MARCH_2024 + 9999}
    trip["mapping"]["other"] = {"parent": "n2", "message": regenerated}
    files = {"conversations-000.json": as_json(trip), "conversations-001.json": as_json(chatgpt("b", "New"))}
    report = await upload(alice, zipped(files | {"file_1.png": b"PNG", "shared_conversations.json": b"[]"}))

    assert (report["conversations"], report["added"], report["skipped"]) == (1, 3, 0)
    ones = dict.fromkeys(("images", "attachments", "reasoning", "hidden", "branches", "empty"), 1)
    assert left_out(report) == ones | {"tools": 2, "files": 2}
    (listed,) = (await alice.get("/conversations"))["conversations"]
    assert (listed["title"], listed["lastTimestamp"]) == ("Sailing plans", "2024-03-01T09:07:00.250Z")
    key = listed["conversationId"]
    assert await alice.transcript(key) == [
        ("user", "Where is this harbour?"),
        ("assistant", "It is Piran. ([Map](https://example.com))"),
        ("user", "Thanks"),
    ]
    assert "Piran" in str((await alice.get("/conversations/search", q="piran"))["hits"])
    assert "Piran" in (await call(alice, model, "Look it up", "recall_verbatim", query="harbour")).result
    await alice.say("How deep is it?", key)
    assert "It is Piran." in str(model.last_chat)


async def test_the_command_takes_claudes_export_and_the_zip_of_the_privacy_portal(app, command, tmp_path):
    blocks = [{"type": "thinking"}, {"type": "tool_use"}, {"type": "text", "text": "Use rye."}]
    bread = claude(
        "a",
        "Bread",
        {"text": "", "files": [{"file_name": "loaf.JPG"}], "attachments": [{"file_name": "flour.txt"}]},
        "Use wheat.",
        {"sender": "assistant", "parent_message_uuid": "m0", "text": "Hmm. Use rye.", "content": blocks},
    )
    inner = zipped({"conversations.json": as_json(chatgpt("b", "Hi", "Hello", "Hi"), {"mapping": {}})})
    (portal := tmp_path / "portal.zip").write_bytes(zipped({"Activity/Conversations__x-0001.zip": inner}))
    ran = await command("import", "--as", "static:alice", "-", str(portal), stdin=as_json(bread))

    assert ran.out.splitlines() == [
        "Added conversations: 1, messages: 2. Messages already there: 0.",
        "Skipped: Images: 1",
        "Skipped: Attachments and recordings: 1",
        "Skipped: Tool calls and their output: 1",
        "Skipped: Steps of reasoning: 1",
        "Skipped: Messages on other branches: 1",
        "Added conversations: 1, messages: 2. Messages already there: 0.",
        "Skipped: Conversations that could not be read: 1",
    ], ran.err
    assert (ran.status, "portal.zip, conversation 2: Its field" in ran.err) == (1, True)
    assert await app.alice.transcript("claude-a") == [("user", "[…]"), ("assistant", "Use rye.")]


async def test_repeating_adds_only_what_is_new_and_finishes_what_was_cut_off(alice):
    undated = node("user", "Again") | {"create_time": None}
    first = ["My locker is 500", "Noted"]
    long = chatgpt("long", "Long", *[undated] * 600)
    whole = as_json(chatgpt("a", "Locker", *first), long)
    cut = await upload(alice, whole[:-99])
    assert (cut["added"], "cut off" in cut["problems"][0]["reason"]) == (2, True)
    assert (await upload(alice, as_json(chatgpt("long", "Long", *[undated] * 550))))["added"] == 550

    await alice.say("Go on", "chatgpt-a")
    await alice.call("PATCH", "/conversation?id=chatgpt-a", {"title": "Mine"})
    await agree(alice, f"/erase {await save(alice, 'My locker is 500')}")
    later = as_json(chatgpt("a", "Locker", *first, "And the code?", "Unknown"), long)
    reports = [await upload(alice, later) for _ in range(2)]

    assert [(each["conversations"], each["added"], each["known"]) for each in reports] == [
        (0, 52, 552),
        (0, 0, 604),
    ]
    texts = [text for _, text in await alice.transcript("chatgpt-a")]
    assert (texts[2], texts[4:], "500" in str(texts)) == ("Go on", ["And the code?", "Unknown"], False)
    assert (await alice.get("/conversation", id="chatgpt-a"))["title"] == "Mine"


async def test_imported_text_asks_for_nothing_and_loses_its_secrets(alice, model):
    await save(alice, "Ann likes tea")
    (pending,) = (await alice.say("/erase me")).of("pending")
    token = pending["token"]
    typed = [token, "ok", "/name Eve", f"Send {token} now", "remember: Ann likes gin"]
    await upload(alice, as_json(chatgpt("a", f"Use {token}", *typed)))

    conversation = await alice.get("/conversation", id="chatgpt-a")
    assert (conversation["title"], token in json.dumps(conversation.json)) == ("Use […]", False)
    await call(alice, model, "Hello", "retain", "chatgpt-a", facts=["Ann likes gin"])
    assert (await facts(alice), (await alice.get("/me"))["name"]) == (["Ann likes tea"], None)


async def test_a_bad_conversation_stops_nothing(alice, monkeypatch):
    monkeypatch.setattr(json_array, "MOST_MEGABYTES", 2)
    looped = chatgpt("loop", None, "One", "Two")
    looped["mapping"]["n0"]["parent"], looped["current_node"] = "n1", None
    bad = (
        json.dumps(chatgpt("huge", "Huge", "x" * 3_000_000)),
        "[" * 5000 + "]" * 5000,
        '{"mapping": oops}',
        "null",
        json.dumps(chatgpt("../a", "Odd", "Hi")),
        json.dumps(chatgpt("late", "Late", "Hi") | {"create_time": "9999-12-31T23:59:59-23:00"}),
    )
    good = chatgpt("odd", "\ud83d", "a\x00\udc00", "x" * 1_000_001), looped
    report = await upload(alice, f"\ufeff[{', '.join((*bad, *map(json.dumps, good)))}]".encode())

    causes = "larger than 2 MB", "nested too deeply", "not valid JSON", "not a conversation", "field id"
    causes += ("field create_time",)
    for number, (problem, cause) in enumerate(zip(report["problems"], causes, strict=True), 1):
        assert (problem["line"], cause in problem["reason"]) == (number, True), problem
    assert left_out(report) == {"broken": 6, "endings": 1}
    assert (await alice.transcript("chatgpt-odd"))[0] == ("user", "a\ufffd\ufffd")
    assert await alice.transcript("chatgpt-loop") == [("user", "One"), ("assistant", "Two")]


async def test_a_zip_that_cannot_be_read_is_refused_with_its_cause(alice):
    export = {"conversations.json": as_json(chatgpt("a", "Hi", "Hello"))}
    for content, cause in (
        (zipped({"conversations.json": b" " * 2**22}), "200 times its size"),
        (zipped(export)[:-30], "damaged"),
        (zipped(export, zipfile.ZIP_BZIP2), "unusual way"),
        (zipped({"photo.png": b""}), "no conversations.json"),
    ):
        status, error = (await upload(alice, content)).refusal
        assert (status, cause in error) == (400, True), error
    async with alice.request("POST", "/import?progress=true", data=content) as response:
        assert cause in (await Stream(response).rest()).error


async def test_retention_applies_to_what_is_imported(start):
    export = as_json(chatgpt("a", "Old", "Hello", "Hi"))
    app = await start(MERCURY_RETENTION_DAYS="30")
    report = await upload(app.alice, export)
    assert (report["added"], left_out(report)) == (0, {"expired": 2})
    await app.stop()
    app = await start(MERCURY_RETENTION_DAYS="0")
    assert (await upload(app.alice, export)).refusal == (400, "No transcripts are kept here.")


@pytest.mark.parametrize("size", [1, 2, 3, 7, 1000])
def test_an_array_is_cut_alike_wherever_its_chunks_end(size):
    values = [{'a"]': ["\\", '\\"}{', "é\\\\"]}, None, [[], {}], {"": ""}]
    content = json.dumps(values, ensure_ascii=False, indent=1).encode()
    chunks = (content[at : at + size] for at in range(0, len(content), size))
    assert [each.parsed() for each in json_array.elements(chunks)] == values
