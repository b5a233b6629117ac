import pytest

from tests.fakes.steps import Gate


async def pages(api, path, field, **params):
    found, offset = [], ""
    while offset is not None:
        page = await api.get(path, offset=offset, **params)
        found.append(page[field])
        offset = page["nextOffset"]
    return found


@pytest.mark.parametrize(("limit", "sizes"), [(4, [4, 2]), (3, [3, 3]), ("", [6]), ("9" * 5000, [6])])
async def test_a_transcript_is_paged_oldest_first(alice, limit, sizes):
    for text in "abc":
        await alice.say(text)
    found = await pages(alice, "/conversation", "messages", id="c", limit=limit)
    assert [len(page) for page in found] == sizes
    assert [message["content"] for page in found for message in page] == ["a", "ok", "b", "ok", "c", "ok"]


async def test_conversations_are_listed_newest_first_with_a_preview(alice, model):
    model.script("1", "x" * 120, "3", "é" * 121)
    for conversation in "abca":
        await alice.say("hi", conversation)
    found = await pages(alice, "/conversations", "conversations", limit=2)
    assert [[(row["conversationId"], row["preview"]) for row in page] for page in found] == [
        [("a", "é" * 120 + "…"), ("c", "3")],
        [("b", "x" * 120)],
    ]


@pytest.mark.parametrize(
    ("params", "error"),
    [
        ({}, "missing ?id"),
        ({"id": ""}, "missing ?id"),
        ({"id": "a/b"}, "invalid conversationId"),
        ({"id": "a\x00"}, "invalid conversationId"),
        *(({"id": "c", "limit": bad}, "invalid limit") for bad in ("0", "-1", "1.5", "ten", "²")),
        *(
            ({"id": "c", "offset": bad}, "invalid offset")
            for bad in ("1", "é", "__________8", "AAAA", "\x00")
        ),
    ],
)
async def test_a_bad_query_is_named(alice, params, error):
    status, message = (await alice.get("/conversation", **params)).refusal
    assert (status, message.partition(":")[0]) == (400, error)


async def test_the_same_id_from_someone_else_is_a_conversation_of_their_own(app, model):
    await app.alice.say("locker 4711")
    assert await app.bob.transcript() == []
    assert (await app.bob.get("/conversations"))["conversations"] == []
    for method in ("PATCH", "DELETE"):
        assert (await app.bob.call(method, "/conversation?id=c", {"title": "x"})).refusal == (
            404,
            "no such conversation",
        )
    await app.bob.say("what do you know?")
    assert "4711" not in model.last_text
    assert len(await app.alice.transcript()) == 2


async def test_a_title_shows_in_both_reads(alice):
    await alice.say("hi")
    title = "'; DROP TABLE messages; <b>"
    assert (await alice.call("PATCH", "/conversation?id=c", {"title": f" {title} "})).json == {
        "ok": True,
        "title": title,
    }
    for bad in ("", " ", "x" * 101, 5, None, "a\x00", "\ud800"):
        assert (await alice.call("PATCH", "/conversation?id=c", {"title": bad})).status == 400
    assert (await alice.get("/conversation", id="c"))["title"] == title
    assert (await alice.get("/conversations"))["conversations"][0]["title"] == title


async def test_a_deleted_conversation_is_gone_from_the_model_too(alice, model):
    await alice.say("locker 4711")
    assert (await alice.call("DELETE", "/conversation?id=c")).json == {"ok": True}
    assert await alice.transcript() == []
    await alice.say("hi")
    assert "4711" not in model.last_text


async def test_deleting_during_a_turn_stops_it_and_nothing_comes_back(alice, model):
    model.script(["Part", Gate()])
    stream = await (await alice.start("hi")).until("text")
    queued = await alice.start("and this")
    await alice.call("DELETE", "/conversation?id=c")
    assert ((await stream.rest()).final, (await queued.rest()).final) == ("Part", "")
    assert (await alice.get("/conversations"))["conversations"] == []
