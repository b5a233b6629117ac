"""The library as files: what maintenance does to them, and what people and crashes do."""

import asyncio
import errno
import itertools
import os
import re
import sys
from datetime import timedelta
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mercury_bot.memory.maintenance import file_drafts
from mercury_bot.memory.pages import Fact, Library, markdown
from mercury_bot.people import Client
from mercury_bot.store.disk_vault import DiskFolder, DiskVault
from mercury_bot.store.sqlite import Sqlite
from tests.memory.actions import end_session, facts, found, page_with, record, save

homes = itertools.count()
PIECES = [*"a <>&!-;#\n\r\t*\\\u2028é", "<br>", "<!-- seq=1 -->", "&lt;", "&amp;", "-->"]


@given(st.lists(st.sampled_from(PIECES)).map("".join).map(str.strip).filter(bool))
def test_any_text_is_read_back_word_for_word(text):
    fact = Fact("0123456789ab", text, 1_800_000_000_123, "p.md", 7, speaker=text)
    assert markdown.parse(markdown.render(["# Title", "", fact]), "p.md", 0) == ["# Title", "", fact]


async def test_maintenance_files_by_subject_and_merges_only_restatements(alice, model, home):
    staging = ["Staging runs in Frankfurt.", "Staging uses Postgres.", "Staging has a firewall."]
    for text in (*staging, "Ann manages Bob", "Bob manages Ann", "I don't eat meat", "I do not eat meat."):
        await save(alice, text)
    assert "Filed: 7. Merged: 1." in (await alice.say("/memory enqueue")).final

    assert await facts(alice) == sorted(
        [*staging, "Ann manages Bob", "Bob manages Ann", "I do not eat meat."]
    )
    older = await record(alice, "seq:6")
    assert (older["text"], older["state"], older["replacedBy"]) == ("I don't eat meat", "merged", "seq:7")
    assert (await record(alice, "doc:staging"))["text"].splitlines() == staging
    assert "| general | 3 |\n| staging | 3 |" in page_with(home, "| Topic").read_text()
    await alice.say("hello")
    assert "## Index\n- doc:general: 3 facts\n- doc:staging: 3 facts\n" in model.last_system


async def test_a_long_page_splits_under_one_line_of_the_index(alice, model, home):
    await save(alice, "Ann likes tea")
    (topics := page_with(home, "tea").parent / "topics").mkdir()
    (topics / "rooms.md").write_text("".join(f"- Room {number} has a projector\n" for number in range(250)))
    assert "Pages split: 1." in (await alice.say("/memory enqueue")).final
    assert sorted(path.name for path in topics.glob("rooms*")) == ["rooms.2.md", "rooms.3.md", "rooms.md"]
    assert len(await facts(alice)) == 251
    await alice.say("hello")
    assert (model.last_system.count("doc:rooms"), "doc:rooms: 250 facts" in model.last_system) == (1, True)


EDITS = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n") + "- Typed in\r\n",
    "a bare bullet with no newline": lambda text: text + "* Typed in",
    "broken front matter": lambda text: "---\ntitle: [oops\n" + text + "Typed in\n",
    "wrapped by an editor": lambda text: (
        text.replace(" likes ", "\n  likes ").replace(" at=", "\n  at=") + "1. Typed\n   in"
    ),
    "comments cut short": lambda text: text.replace(" -->", "").replace("at=2", "at=x") + "  - Typed in\n",
    "comments removed": lambda text: (
        "\n".join(line.partition("<!--")[0] for line in text.split("\n")) + "- Typed in"
    ),
    "dates out of range": lambda text: (
        text.replace("at=20", "at=19", 1).replace("at=20", "at=99") + "- Typed in"
    ),
    "asides": lambda text: (
        f"---\nTitle: Mine\ntags:\n  - food\n---\n{text}<!--\nto do\n-->\n| A |\n|---|\n\n- Typed in"
    ),
    "a copied bullet": lambda text: text + text.splitlines()[2].replace("Ann likes tea", "Typed in"),
}


async def test_a_page_edited_by_hand_loses_no_fact_and_the_index_follows(alice, home):
    await save(alice, "Ann likes tea")
    await save(alice, "Bea likes jazz")
    await alice.say("/memory enqueue")
    original = (file := page_with(home, "tea")).read_text()
    for name, edit in EDITS.items():
        file.write_bytes(edit(original).encode())
        for _ in range(2):
            assert await facts(alice) == ["Ann likes tea", "Bea likes jazz", "Typed in"], name
            assert await found(alice, "typed") == ["Typed in"], name
            await alice.say("/memory enqueue")
        assert file.read_text().count("<!-- seq=") == 3, name
    file.write_text(original.replace("jazz", "opera"))
    assert (await found(alice, "jazz"), await found(alice, "opera")) == ([], ["Bea likes opera"])


async def test_history_stays_history_when_an_editor_strips_the_comments(alice, home):
    await save(alice, "Always deploy on Friday", pin=True)
    await alice.say("/memory correct seq:1 Never deploy on Friday")
    file = page_with(home, "Friday")
    file.write_text(re.sub("<!--.*-->", "", file.read_text()))
    assert await facts(alice) == ["Never deploy on Friday"]


async def test_a_page_saved_in_the_middle_of_a_change_keeps_what_was_typed(app, alice, home):
    await save(alice, "Ann likes tea")
    file, caller = page_with(home, "tea"), await app.mercury.people.admit("static:alice", Client())

    def work(_connection, cache, edit):
        if "Typed in" not in (text := file.read_text()):
            file.write_text(text + "- Typed in\n")
        file_drafts(cache, edit)

    await app.mercury.memories.of(caller.person.space).change(work)
    assert await facts(alice) == ["Ann likes tea", "Typed in"]


async def test_a_ledger_page_with_a_bad_field_keeps_the_rest_and_stops_nothing(app, alice, home):
    await alice.say("hello")
    await end_session(app, alice)
    file = next(home.rglob("0001.md"))
    file.write_text(
        file.read_text().replace("ending: new", "ending: done").replace("number: 1", "number: 2147483647")
    )
    await alice.say("hello")
    await end_session(app, alice)
    odd, following = await record(alice, "ledger:2147483647"), await record(alice, "ledger:2")
    assert (odd["note"], odd["ending"], following["ending"]) == ("NOTE", "unknown", "new")


async def test_a_bullet_typed_into_the_index_is_filed_and_a_deleted_index_comes_back(alice, home):
    await save(alice, "Ann likes tea")
    await alice.say("/memory enqueue")
    index = page_with(home, "| Topic")
    index.write_text(index.read_text() + "- Typed in\n")
    await alice.say("/memory enqueue")
    index.unlink()
    await alice.say("/memory enqueue")
    assert (await facts(alice), "| general | 2 |" in index.read_text()) == (
        ["Ann likes tea", "Typed in"],
        True,
    )


async def test_a_page_in_another_encoding_is_named_and_never_written_over(alice, home):
    await save(alice, "Zoë likes tea")
    file = page_with(home, "tea")
    file.write_bytes(saved := file.read_text().encode("utf-16"))
    await save(alice, "Bea likes jazz")
    await alice.say("/memory enqueue")
    assert "pending.md cannot be read. Save it as UTF-8" in (await alice.say("/memory")).final
    assert file.read_bytes() == saved
    file.write_text(saved.decode("utf-16"))
    assert await facts(alice) == ["Bea likes jazz", "Zoë likes tea"]


async def test_a_disk_that_fills_at_any_write_loses_no_fact(alice, home, monkeypatch):
    texts = ["Ann likes tea", *(f"Staging has a {thing}" for thing in ("cache", "firewall", "queue"))]
    for text in texts:
        await save(alice, text)
    fsync = os.fsync
    for room in itertools.count():
        writes = itertools.count()

        def fills(descriptor, room=room, writes=writes):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, "No space left on device")
            fsync(descriptor)

        monkeypatch.setattr(os, "fsync", fills)
        stream = await alice.say("/memory enqueue")
        assert (await facts(alice), list(home.rglob(".draft*"))) == (texts, [])
        if stream.of("final"):
            break
        assert "could not save" in stream.error
    assert room >= 3


async def test_maintenance_killed_at_any_step_loses_no_fact(app, command, home, tmp_path):
    texts = ["Ann likes tea", *(f"Staging has a {thing}" for thing in ("cache", "firewall", "queue"))]
    for text in texts:
        await save(app.alice, text)
    await app.stop()
    command.program = [sys.executable, str(Path(__file__).parents[2] / "kill_at_each_step.py")]
    command.environ["MERCURY_MODEL"] = "ollama:fake"
    ran = await command(str(home), str(tmp_path / "copies"), "maintain")
    assert ran.status == 0, ran.err

    def survivors(copy):
        return sorted(
            fact.text
            for fact in Library(DiskFolder(next(copy.glob("vault/spaces/*/memory/library")))).refresh().live()
        )

    copies = sorted((tmp_path / "copies").iterdir())
    assert len(copies) > 8
    for copy in copies:
        assert sorted(set(await asyncio.to_thread(survivors, copy))) == texts
        database = await asyncio.to_thread(Sqlite, copy / "mercury.db")
        await asyncio.to_thread(DiskVault, copy / "vault", database)
        await asyncio.to_thread(database.close)
        assert await asyncio.to_thread(survivors, copy) == texts


async def test_memory_can_live_in_a_folder_of_its_own(start, home, tmp_path):
    alice = (await start(MERCURY_MEMORY_DIRECTORY=tmp_path / "elsewhere")).alice
    await save(alice, "Ann likes tea")
    await alice.say("/memory enqueue")
    assert [path.name for path in (tmp_path / "elsewhere").glob("spaces/*/memory/library/topics/*")] == [
        "general.md"
    ]
    assert (await facts(alice), list(home.rglob("*.md"))) == (["Ann likes tea"], [])


SENTENCES = [
    f"{subject} {rest}"
    for subject in ("Staging", "staging", "The demo")
    for rest in (
        "runs in Rome.",
        "runs in Oslo",
        "does not use Redis",
        "doesn't use Redis",
        "has\n- two <!-- lines",
    )
]
DEEDS = ["save", "save", "save", "correct", "retire", "pin", "unpin", "enqueue", "wait"]


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from(DEEDS), st.sampled_from(SENTENCES), st.integers(0, 99)),
        min_size=25,
        max_size=40,
    )
)
async def test_any_run_of_changes_leaves_every_fact_live_or_in_history(
    start, tmp_path, time_machine, confirmed_actions
):
    app = await start(MERCURY_HOME=tmp_path / f"home{next(homes)}", MERCURY_MODEL="ollama:fake")
    alice, saved, ended = app.alice, {}, set()
    time_machine.move_to(1_800_000_000)
    for deed, text, pick in confirmed_actions:
        target = list(saved)[pick % len(saved)] if saved else "seq:1"
        if deed == "save":
            if (reply := await alice.call("POST", "/memory/facts", {"text": text})).status == 201:
                saved.setdefault(reply["id"], (await record(alice, reply["id"]))["text"])
        elif deed == "wait":
            time_machine.shift(timedelta(days=pick))
        else:
            argument = {"enqueue": "", "correct": f"{target} {text}"}.get(deed, target)
            receipt = (await alice.say(f"/memory {deed} {argument}")).final
            if receipt.startswith(("Replaced", "Retired")):
                ended.add(target)
            if receipt.startswith("Replaced"):
                saved[receipt.split()[3].rstrip(":")] = text
    ended = {(await record(alice, each))["id"] for each in ended}
    for fact_id, text in saved.items():
        kept = await record(alice, fact_id)
        assert kept["text"] == text
        assert (kept["state"] in ("superseded", "retracted")) == (kept["id"] in ended)
        if kept["state"] in ("superseded", "merged"):
            assert kept["id"] in (await record(alice, kept["replacedBy"]))["replaces"]
    await app.stop()
