import json

import pytest

from tests.actions import belongings, write
from tests.fakes.embeddings import embeddings_server
from tests.memory.actions import call, end_session, fact_row, facts, found, lines, record


@pytest.fixture
def provider():
    return "ollama"


async def test_an_export_comes_back_whole_and_importing_it_again_adds_nothing(app, alice, model, command):
    for text in (
        "/name Zoë",
        "/config journal on",
        "remember: Ann likes tea",
        "pin this: Always\nbe brief",
        "ok",
        "ok",
    ):
        await alice.say(text)
    await alice.say("/memory correct seq:1 Ann likes 茶")
    await write(alice, model, "n.md", "a note")
    await call(alice, model, "go", "journal", entry="A line.")
    await alice.call("PATCH", "/conversation?id=c", {"title": "Tea"})
    await end_session(app, alice)

    exported = (await command("export", "--as", "static:alice")).out
    assert (
        exported
        == (await alice.get("/export")).json
        == (await alice.say("/export")).of("final")[0]["file"]["text"]
    )
    first = await command("import", "--as", "static:bob", "-", stdin=exported.encode())
    again = await command("import", "--as", "static:bob", "-", stdin=exported.encode())
    assert (first.status, again.status, again.out.startswith("Added nothing.")) == (0, 0, True), first.err

    def without_ids(text):
        return [{**json.loads(line), "id": None} for line in text.splitlines()]

    assert without_ids((await app.bob.get("/export")).json) == without_ids(exported)
    assert {row["type"] for row in without_ids(exported)} == {
        "profile",
        "fact",
        "message",
        "session",
        "journal",
        "note",
    }
    assert (await belongings(app.bob))["conversations"] == (await belongings(alice))["conversations"]
    assert (await record(app.bob, "seq:3"))["replaces"] == ["seq:1"]


async def test_an_import_beside_a_live_server_names_bad_lines_and_makes_the_rest_searchable(
    start, command, tmp_path
):
    message = {
        "type": "message",
        "conversationId": "c1",
        "role": "user",
        "speaker": "Ann",
        "content": "My notebook broke",
    }
    good = lines(
        fact_row("I live in Paris"),
        fact_row("I live in Rome", "2026-03-02"),
        message | {"timestamp": "2026-03-01T09:00:05Z"},
    )
    bad = lines(
        message,
        fact_row(" "),
        fact_row("x", "soon"),
        {"type": "poem"},
        [],
        message | {"timestamp": 0, "conversationId": "a b"},
    )
    (file := tmp_path / "in.jsonl").write_bytes(
        f"\ufeff{good}\n{bad}{{oops\n".replace("\n", "\r\n").encode() + b'"caf\xe9"'
    )
    async with embeddings_server() as server:
        server.synonyms = {"laptop": "notebook"}
        settings = {"MERCURY_EMBEDDING_MODEL": "openai:fake", "MERCURY_EMBEDDING_URL": server.url}
        app, command.environ = await start(**settings), command.environ | settings
        await app.alice.say("remember: Ann likes tea")
        assert await found(app.alice, "tea") == ["Ann likes tea"]

        ran = await command("import", "--as", "static:carol", str(file))
        assert (ran.status, ran.out) == (
            1,
            "Added facts: 2, messages: 1. Already there: 0. Bad rows, skipped: 8.\n",
        )
        causes = (
            "timestamp",
            "text: it is blank",
            "timestamp",
            "poem",
            "object",
            "conversationId",
            "JSON",
            "not UTF-8",
        )
        problems = [line for line in ran.err.splitlines() if line.startswith("mercury:")]
        for number, (problem, cause) in enumerate(zip(problems, causes, strict=True), 5):
            assert (f"line {number}: " in problem, cause in problem) == (True, True), problem
        assert ("facts: 2/2" in ran.err, any("notebook" in text for text in server.texts)) == (True, True)
        assert await facts(app.carol) == ["I live in Paris", "I live in Rome"]
        assert (await app.carol.get("/conversations/search", q="laptop"))["hits"][0]["speaker"] == "Ann"
        assert "I live in Rome" in (await command("memory", "--as", "static:carol", "search", "rome")).out
