from tests.actions import link
from tests.memory.actions import end_session, facts, found, page_with, record, save


async def test_linking_merges_memory_and_unlinking_gives_it_back(app, model, home):
    alice, bob = app.alice, app.bob
    for person, name in ((alice, "Ann"), (bob, "Bea")):
        model.notes.append(f"Note of {name}")
        for text in (
            f"remember: {name} likes tea",
            "remember: I don't eat meat",
            f"pin this: Always greet {name}",
            "hi",
        ):
            await person.say(text)
        await end_session(app, person)
    await bob.say("/config memory.start_limit 2000")
    await bob.say("remember: Zoë waits", "open")
    (draft := page_with(home, "Zoë")).with_name("odd.md").write_bytes(odd := "- Odd".encode("utf-16"))
    before = await facts(alice), await facts(bob)

    await link(alice, bob)
    assert await facts(bob) == sorted(before[0] + before[1])
    assert [(await record(bob, f"seq:{number}"))["text"] for number in (1, 4)] == [
        "Ann likes tea",
        "Bea likes tea",
    ]
    assert (await record(bob, "seq:4"))["session"] == "ledger:2"
    assert [(await record(bob, f"ledger:{number}"))["note"] for number in (1, 2)] == [
        "Note of Ann",
        "Note of Bea",
    ]
    await bob.say("what tea?", "open")
    assert all(text in model.last_system for text in ("greet Ann", "greet Bea", "Ann likes tea"))
    assert "2000" in (await alice.say("/config start_limit")).final
    assert not draft.parents[2].exists()
    assert [path.read_bytes() for path in home.rglob("odd.md")] == [odd]

    assert "Merged: 1" in (await alice.say("/memory enqueue")).final
    await bob.say("/memory correct seq:4 Bea likes coffee")
    await alice.say("/memory correct seq:5 I eat only fish")
    await save(alice, "Saved since")
    await alice.say("/unlink static:bob")
    assert await facts(alice) == sorted([*before[0], "I eat only fish", "Saved since"])
    assert await facts(bob) == [text.replace("tea", "coffee") for text in before[1]]
    assert ((await record(bob, "seq:1"))["text"], (await record(bob, "ledger:1"))["note"]) == (
        "Bea likes tea",
        "Note of Bea",
    )
    assert await found(alice, "Bea") == []


async def test_what_both_had_stays_with_both_and_a_pages_own_lines_follow_it(app, home):
    for person, name in ((app.alice, "Ann"), (app.bob, "Bea")):
        await save(person, f"{name} likes tea")
        (library := page_with(home, name).parent / "topics").mkdir()
        (library / "trips.md").write_text(f"## Travels of {name}\n\n- Kyoto is lovely\n")
    await link(app.alice, app.bob)
    assert "Travels of Ann" in page_with(home, "## Travels of Bea").read_text()
    await app.alice.say("/unlink static:bob")
    assert (await facts(app.alice), await facts(app.bob)) == (
        ["Ann likes tea", "Kyoto is lovely"],
        ["Bea likes tea", "Kyoto is lovely"],
    )


async def test_a_session_keeps_its_number_if_that_is_free(app, model):
    for person, note in ((app.alice, "Ann"), (app.bob, "Bea one"), (app.bob, "Bea two")):
        model.notes.append(note)
        await person.say("hi")
        await end_session(app, person)

    async def notes(*numbers):
        return [(await record(app.bob, f"ledger:{number}"))["note"] for number in numbers]

    await link(app.alice, app.bob)
    assert await notes(1, 2, 3) == ["Ann", "Bea two", "Bea one"]
    await app.alice.say("/unlink static:bob")
    assert await notes(1, 2) == ["Bea one", "Bea two"]
