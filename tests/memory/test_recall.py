from datetime import timedelta

from tests.actions import write
from tests.fakes.embeddings import embeddings_server
from tests.fakes.steps import Call
from tests.memory.actions import call, end_session, found, record, save


async def test_a_search_gives_pointers_and_a_read_gives_the_record_with_its_footnotes(alice, model):
    await alice.say("pin this: Staging deploys always need a review")
    await alice.say(f"remember: We deployed staging from a branch {'and so on ' * 20}at last")
    await alice.say("/memory enqueue")

    pointers = (await call(alice, model, "?", "recall", query="deploying branches")).result
    assert pointers.startswith("- seq:2 (fact): We deployed staging")
    assert ("- seq:1 (ruling)" in pointers, "at last" in pointers, "words only" in pointers) == (
        True,
        False,
        True,
    )
    opened = (await call(alice, model, "?", "recall", read="seq:2", answer="It was a branch [seq:2].")).result
    assert all(part in opened for part in ("at last", "own words", "on doc:general", "from session ledger:1"))
    assert (await record(alice, "seq:2"))["counts"] == {"offered": 2, "opened": 1, "cited": 1}
    assert "seq:2: We deployed" in (await call(alice, model, "?", "recall", read="doc:general")).result
    assert "Nothing matches" in (await call(alice, model, "?", "recall", query="zebra")).result
    assert (await call(alice, model, "?", "recall", read="doc:../../x")).outcome == "failed"


async def test_a_fact_names_the_rule_that_it_fell_under(alice):
    await save(alice, "Staging releases need a review", pin=True)
    under, other = await save(alice, "Bea did the staging review"), await save(alice, "Bea likes tea")
    assert [(await record(alice, each))["ruling"] for each in (under, other)] == ["seq:1", None]


async def test_the_newer_wins_a_tie_until_the_older_is_opened_and_cited(alice, model):
    older, _ = await save(alice, "Ann likes jazz"), await save(alice, "Bea likes jazz")
    assert await found(alice, "jazz") == ["Bea likes jazz", "Ann likes jazz"]
    await call(alice, model, "?", "recall", read=older, answer=f"Ann does [{older}].")
    assert await found(alice, "jazz") == ["Ann likes jazz", "Bea likes jazz"]


async def test_a_cut_search_says_whether_the_limit_can_be_raised(alice, model):
    for number in range(22):
        await save(alice, f"Room {number} has a projector")
    few = (await call(alice, model, "?", "recall", query="projector", limit=3)).result
    most = (await call(alice, model, "?", "recall", query="projector", limit=99)).result
    assert (few.count("(fact)"), "Raise `limit`" in few) == (3, True)
    assert (most.count("(fact)"), "Raise" in most, "ceiling" in most) == (20, False, True)


async def test_an_unused_fact_goes_stale_then_to_the_archive_and_comes_back_when_used(
    alice, model, time_machine
):
    time_machine.move_to(1_800_000_000)
    await save(alice, "I am allergic to peanuts")
    await save(alice, "Always be brief", pin=True)
    time_machine.shift(timedelta(days=61))
    assert "stale: not confirmed since Jan 15, 2027" in (await record(alice, "seq:1"))["footnotes"]
    assert "peanuts (stale: not confirmed since Jan 15, 2027)" in (await alice.say("/memory peanuts")).final
    assert "- Facts: 1 · Jan 15, 2027 · 1 is stale\n" in (await alice.say("/memory")).final
    time_machine.shift(timedelta(days=304))
    assert "Stale: 1. Archived: 1." in (await alice.say("/memory enqueue")).final
    assert [(await record(alice, each))["state"] for each in ("seq:1", "seq:2")] == ["archived", "live"]

    assert "peanuts" in (await call(alice, model, "am I allergic?", "recall", query="allergic")).result
    assert "stale: not confirmed since Jan 15, 2027] I am allergic" in model.last_system
    await call(alice, model, "?", "recall", read="seq:1")
    back = await record(alice, "seq:1")
    assert (back["state"], back["staleSince"], back["page"]) == ("live", None, "doc:general")


async def test_only_a_wiki_page_that_is_really_gone_demotes_a_fact(alice, model):
    await write(alice, model, "plan.md", "text")
    kept = "The budget is in personal/notes/plan.md, see https://x.example/curated/plan.md"
    await save(alice, kept)
    gone = await save(alice, "Old budget: personal/notes/old-plan.md")
    assert (await found(alice, "budget"))[0] == kept
    assert "cites personal/notes/old-plan.md, which is gone" in (await record(alice, gone))["footnotes"]


async def test_facts_rank_ahead_of_notes_unless_the_query_is_about_sessions(app, alice, model):
    model.notes.append("We were tuning the boiler.")
    await write(alice, model, "heating.md", "text")
    await end_session(app, alice)
    await save(alice, "The boiler is old")
    assert await found(alice, "boiler") == ["The boiler is old", "We were tuning the boiler."]
    assert await found(alice, "boiler session") == ["We were tuning the boiler.", "The boiler is old"]
    assert await found(alice, "heating.md") == ["We were tuning the boiler."]


async def test_a_session_is_found_by_its_own_id_and_by_those_of_its_facts(app, alice):
    for conversation, text in (("c", "Ann likes tea"), ("d", "The boiler is in the cellar")):
        await alice.say(f"remember: {text}", conversation)
        await end_session(app, alice, conversation)
    for query, ids in (("ledger:2", ["ledger:2"]), ("seq:1", ["seq:1", "ledger:1"]), ("ledger:9", [])):
        assert [each["id"] for each in (await alice.get("/memory/search", q=query))["pointers"]] == ids


async def test_reflect_passes_only_an_answer_that_cites_what_was_recalled(alice, model):
    fact = await save(alice, "Staging runs in Frankfurt")
    outcomes = []
    for answer in ("In Frankfurt.", "In Frankfurt [seq:9].", f"In Frankfurt [{fact}]."):
        model.script(Call("reflect", question="Where is staging?"), answer)
        outcomes.append((await alice.say("?")).of("tool_finish")[0]["outcome"])
    assert outcomes == ["failed", "failed", "success"]
    assert model.last_chat[-1]["content"] == f"In Frankfurt [{fact}]."
    assert (await record(alice, fact))["counts"]["cited"] == 1


async def test_past_conversations_are_searched_as_they_are_now(alice, model):
    await alice.say("The ferry leaves from pier nine", "trip")
    result = (await call(alice, model, "which ferry pier?", "recall_verbatim", query="ferry pier")).result
    assert ("pier nine" in result, "which ferry" in result) == (True, False)
    hit = (await alice.get("/conversations/search", q="nine"))["hits"][0]
    assert (hit["conversationId"], hit["role"], hit["content"]) == (
        "trip",
        "user",
        "The ferry leaves from pier nine",
    )
    await alice.call("DELETE", "/conversation?id=trip")
    assert (await alice.get("/conversations/search", q="nine"))["hits"] == []


async def test_scroll_pages_through_each_collection(app, alice):
    for text in ("remember: Ann likes tea", "remember: Bea likes jazz", "hello"):
        await alice.say(text)
    await end_session(app, alice)

    async def everything(collection):
        page = await alice.get("/memory/scroll", collection=collection, limit=1)
        payloads = [point["payload"] for point in page["points"]]
        while page["nextOffset"]:
            page = await alice.get(
                "/memory/scroll", collection=collection, limit=1, offset=page["nextOffset"]
            )
            payloads += [point["payload"] for point in page["points"]]
        assert all(each.pop("userId") == "alice" and each.pop("timestamp") for each in payloads)
        return payloads

    assert (await everything("verbatim_archive"))[4:] == [
        {"sessionKey": "alice:c", "role": role, "content": text}
        for role, text in (("user", "hello"), ("assistant", "ok"))
    ]
    assert await everything("episodic_memory") == [{"sessionKey": "alice:c", "summary": "EPISODE"}]
    assert [each["value"] for each in await everything("semantic_facts")] == [
        "Ann likes tea",
        "Bea likes jazz",
    ]
    assert (await alice.get("/memory/scroll", collection="x")).refusal == (400, "unknown collection: x")
    assert (await alice.get("/memory/scroll")).refusal == (400, "missing ?collection")


async def test_a_changed_embedder_rebuilds_the_index_and_a_dead_one_leaves_words(start, model):
    async with embeddings_server(384) as server:
        server.synonyms = {"laptop": "notebook"}
        settings = {"MERCURY_EMBEDDING_MODEL": "openai:fake", "MERCURY_EMBEDDING_URL": server.url}
        app = await start(**settings)
        await save(app.alice, "The notebook is grey")
        assert await found(app.alice, "laptop") == ["The notebook is grey"]
        await app.stop()

        server.dimension = 768
        alice = (await start(**settings)).alice
        await save(alice, "Ann likes tea")
        assert await found(alice, "laptop") == ["The notebook is grey"]
        assert (await alice.get("/health"))["vectorIndexReachable"] is True

        server.status = 500
        reply = await alice.get("/memory/search", q="grey")
        assert (len(reply["pointers"]), reply["byMeaning"]) == (1, False)
        await alice.say("what is grey?")
        assert "words only" in model.last_system
        assert (await alice.get("/health"))["vectorIndexReachable"] is False


async def test_the_memory_command_reads_and_corrects(app, alice, model, home, monkeypatch):
    (home / "MERCURY.md").write_text("Sign off as Mercury.\nMind the *tea* budget.")
    await alice.say("remember: Ann likes <b>tea</b>")
    await alice.say("hello")
    await end_session(app, alice)
    asked = len(model.requests)
    for typed, expected in (
        ("/memory", "- Facts: 1"),
        ("/memory", "- Facts: 1"),
        ("/memory", "- Journal: 0 · Off"),
        ("/config", "`memory.embedding_model none`"),
        (
            "/chronicle tea",
            "- `seq:1` Ann likes \\<b\\>tea\\</b\\>\n- MERCURY.md:2 Mind the \\*tea\\* budget.",
        ),
        ("/memory correct seq:1 Ann likes\ncoffee", "Replaced seq:1 with seq:2"),
        ("/memory open seq:1", "replaced by seq:2"),
        ("/memory retire seq:1", "has been replaced by seq:2"),
        ("/memory pin seq:2", "Pinned as seq:2"),
        ("/memory pins", "16 of 8,000 characters"),
        ("/orient", "] Ann likes\ncoffee"),
        ("/memory unpin seq:2", "Unpinned seq:2"),
        ("/memory topics", "doc:general: 1"),
        ("/memory doc:general", "`seq:2` Ann likes coffee"),
        ("/memory retire seq:2", "Retired seq:2"),
        ("/memory stats", "In the history: 2"),
        ("/memory lineage", "ended by /new · saved seq:1"),
        ("/memory open ledger:1", "```\nNOTE\n```"),
        ("/memory files", "Sign off as Mercury."),
        ("/memory journal", "nothing here yet"),
        ("/memory open seq:99", "There is no record seq:99."),
        ("/memory pin", "needs more"),
    ):
        assert expected in (await alice.say(typed)).final, typed
    monkeypatch.setattr("mercury_bot.memory.markdown_views.MOST_SESSIONS", 0)
    assert (await alice.say("/memory lineage")).final.endswith("not shown here: 1.")
    assert len(model.requests) == asked
