from tests.actions import belongings, link, promote, write
from tests.fakes.embeddings import embeddings_server
from tests.fakes.steps import Gate
from tests.memory.actions import (
    agree,
    call,
    end_session,
    facts,
    files_holding,
    found,
    record,
    save,
    sessions_closed,
)


async def test_an_erased_fact_leaves_no_trace_and_is_gone_from_the_next_request(app, alice, model, home):
    await alice.say("/config memory.journal on")
    await alice.say("remember: Ann likes tea")
    await call(
        alice,
        model,
        "please remember that Zorblax keeps 7731529",
        "retain",
        answer="Zorblax it is.",
        facts=["Zorblax uses the locker 7731529"],
        topic="zorblax",
    )
    model.notes.extend(
        ["It was about Zorblax.", "We spoke of boilers. Zorblax is using locker 7731529. Then tea."]
    )
    await end_session(app, alice)
    await alice.say("/memory correct seq:2 Zorblax uses the locker 8842615")
    await alice.say("remember: Zorblax uses the locker 9", "d")
    await call(alice, model, "which locker?", "recall", "d", query="locker")
    await call(alice, model, "go", "journal", "d", entry="Zorblax now uses locker 8842615.")
    await end_session(app, alice, "d")
    await call(alice, model, "which locker?", "recall", "live", read="seq:3")
    assert "8842615" in model.last_system

    asked, answer = await agree(alice, "/erase seq:3", "elsewhere")
    assert ("Other wording, seq:2" in asked, "Journal" in asked, answer) == (True, True, "Erased.")
    assert files_holding(home, "7731529", "8842615") == []
    await alice.say("and now?", "live")
    assert ("8842615" in model.last_text, "which locker?" in model.last_text) == (False, True)
    assert (await record(alice, "ledger:2"))["note"] == "We spoke of boilers. Then tea."
    assert (await alice.transcript())[2:] == [("user", "[…]"), ("assistant", "[…]")]
    assert (await facts(alice), list(home.rglob("zorblax*"))) == (["Ann likes tea"], [])
    assert await save(alice, "Always be brief", pin=True) == "seq:4"


async def test_what_will_go_and_what_will_remain_is_shown_before_it_is_erased(alice):
    fact = await save(alice, "The door code is on the fridge")
    await alice.say("Did I say that the door code is on the fridge?")
    await alice.say("The fridge door is stuck, says the code inspector")
    asked = (await alice.say(f"/erase {fact}")).of("pending")[0]["command"]
    assert "• Message: “the door code is on the fridge”" in asked
    assert "only share its words stay: 1." in asked
    await alice.say("/decline")
    assert await facts(alice) == ["The door code is on the fridge"]


async def test_reminders_that_quote_an_erased_fact_are_named_and_cancelled(app, home):
    alice = app.alice
    fact = await save(alice, "The safe opens with 7731529")
    for text in ("/remind in 2h Tell Bo: the safe opens with 7731529.", "/remind in 3h Oil the safe"):
        await alice.say(text)
    asked, _ = await agree(alice, f"/erase {fact}")
    assert "Reminder, which is cancelled: “Tell Bo: the safe opens with 7731529.”" in asked
    assert [each["text"] for each in (await alice.get("/reminders"))["reminders"]] == ["Oil the safe"]
    assert files_holding(home, "7731529") == []


async def test_a_note_that_was_being_written_cannot_bring_an_erased_fact_back(app, alice, model, home):
    await alice.say("remember: my locker is 7731529")
    await alice.say("hello")
    model.notes.append([gate := Gate(), "Their locker: 7731529."])
    await alice.say("/new")
    await gate.reached.wait()
    await agree(alice, f"/erase {(await alice.get('/memory/search', q='7731529'))['pointers'][0]['id']}")
    gate.opened.set()
    await sessions_closed(app)
    assert files_holding(home, "7731529") == []


async def test_an_erased_conversation_takes_its_sessions_and_leaves_its_facts(app, alice, model, home):
    model.notes.append("About the zeppelin.")
    await alice.say("remember: Ann likes tea")
    await alice.say("the zeppelin is late")
    await end_session(app, alice)
    await call(alice, model, "what was late?", "recall_verbatim", "d", query="late")
    await call(alice, model, "what was it about?", "recall", "d", read="ledger:1")
    assert (await agree(alice, "/erase conversation"))[1] == "Erased."
    await alice.say("and now?", "d")
    assert ("zeppelin" in model.last_text, files_holding(home, "zeppelin")) == (False, [])
    assert (await alice.transcript(), await facts(alice)) == ([], ["Ann likes tea"])


async def test_after_a_person_is_erased_a_byte_search_finds_only_what_was_listed(start, model, home):
    async with embeddings_server() as server:
        app = await start(MERCURY_EMBEDDING_MODEL="openai:fake", MERCURY_EMBEDDING_URL=server.url)
        alice, carol = app.alice, app.carol
        await save(carol, "Carol likes opera")
        await app.bob.say("remember: quokka one")
        await link(alice, app.bob)
        model.notes.append("quokka note")
        for text in ("/name Quokka", "/config journal on", "pin this: quokka two", "quokka three"):
            await alice.say(text)
        await call(alice, model, "go", "journal", entry="quokka four")
        for content in ("quokka five", "quokka six"):
            await write(alice, model, "quokka.md", content)
        await write(alice, model, "shared.md", "wombat")
        await promote(alice, model, "shared.md", "shared.md")
        await call(alice, model, "go", "web_fetch", url="http://quokka.example/")
        await end_session(app, alice)
        assert len(await found(alice, "quokka")) == 3
        await found(carol, "opera")
        person = (await app.mercury.people.find("static:alice")).id
        vector = server.vector("quokka two").astype("float32")

        asked, answer = await agree(app.bob, "/erase me", "new")
        assert ("static:alice" in asked, "facts that you shared" in asked, answer) == (True, True, "Erased.")
        assert files_holding(home, "quokka", person, "static:alice", "static:bob", "alice:c") == []
        # The published page stays, so the database has its passage too once the wiki has been synced.
        assert files_holding(home / "vault", "wombat") == [home / "vault/curated/shared.md"]
        assert not any(
            vector[:4].tobytes() in path.read_bytes() for path in home.rglob("*") if path.is_file()
        )
        assert (await belongings(alice))["accounts"] == ["static:alice"]
        assert (await facts(alice), await found(carol, "opera")) == ([], ["Carol likes opera"])


async def test_erasing_takes_every_copy_of_the_words_and_nothing_else(app, alice, model, home):
    text = 'My "blue" passport 7731529 expires in March 2026'
    model.notes.append("Budget summary for 2026.")
    await alice.say("hello", "earlier")
    await end_session(app, alice, "earlier")
    await alice.say(f"/memory retire {await save(alice, text)}")
    fact = await save(alice, text)
    await call(alice, model, "Keep in mind please, 7731529 it is", "retain", facts=[text])
    await call(alice, model, "look", "grep", pattern=text)
    await alice.call("PATCH", "/conversation?id=c", {"title": text})
    await alice.say("remember: Ann likes teamwork")
    for each in (fact, await save(alice, "Ann likes tea")):
        await agree(alice, f"/erase {each}", "elsewhere")
    assert files_holding(home, "7731529") == []
    assert (await record(alice, "ledger:1"))["note"] == "Budget summary for 2026."
    assert [role for role, said in await alice.transcript() if "teamwork" in said] == ["user", "assistant"]


async def test_an_answer_that_stated_it_is_read_by_no_model_again(app, alice, model):
    fact = await save(alice, "My locker is 7731529")
    model.script("Your locker number is 7731529.")
    await alice.say("which locker?")
    await agree(alice, f"/erase {fact}")
    await alice.say("and now?")
    await end_session(app, alice)
    assert ("7731529" in model.last_text, "7731529" in str(model.note_requests)) == (False, False)
    assert ("assistant", "[…].") in await alice.transcript()
