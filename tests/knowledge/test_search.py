"""Ranking by words and by meaning, and the vectors behind it."""

import asyncio
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import create_engine

from mercury_bot.knowledge.management import Management
from mercury_bot.search import postings
from mercury_bot.search.chroma_client import ChromaClient
from mercury_bot.settings.schema import DEFAULT_EMBEDDER
from mercury_bot.store.tables import knowledge_postings
from tests.conftest import MACHINE
from tests.knowledge.actions import add, paths, settle, source, sync, write_files


async def test_words_match_in_each_documents_language(app, tmp_path):
    files = {
        "de.md": "Die Verträge der Mitarbeiter werden von der Personalabteilung geprüft.",
        "en.md": "The contracts of employees are checked by the legal team.",
        "zh.md": "员工每年有十五天带薪年假。",
        "Parking Rules.txt": "Use the north gate.",
    }
    await add(app, write_files(tmp_path / "docs", files))
    for words, path in {
        "Wer prüft den Vertrag?": "de.md",
        "checking a contract": "en.md",
        "年假几天": "zh.md",
        "parking": "Parking Rules.txt",
    }.items():
        assert await paths(app.carol, words) == [path]


async def test_words_work_while_vectors_catch_up_and_a_restart_embeds_nothing_again(
    start, by_meaning, embedder, handbook
):
    embedder.status = 503
    app = await start(**by_meaning)
    await add(app, handbook)
    assert ((await source(app.carol))["state"], await paths(app.carol, "vacation")) == (
        "embedding",
        ["people/leave.md"],
    )
    await app.stop()
    embedder.status = 200
    await settle(app := await start(**by_meaning))
    assert ((await source(app.carol))["state"], await paths(app.carol, "Urlaub")) == (
        "ready",
        ["people/leave.md"],
    )
    await app.stop()
    embedder.texts.clear()
    await settle(app := await start(**by_meaning))
    assert await paths(app.carol, "Urlaub") == ["people/leave.md"]
    assert not [text for text in embedder.texts if "27 days" in text]


async def test_a_wiped_index_fills_again_and_a_removed_source_leaves_none(start, by_meaning, handbook, home):
    await add(app := await start(**by_meaning), handbook)
    await app.stop()
    shutil.rmtree(home / "index")
    app = await start(**by_meaning)
    assert await paths(app.carol, "Urlaub") == []
    await settle(app)
    assert await paths(app.carol, "Urlaub") == ["people/leave.md"]
    await Management(app.mercury.knowledge).remove("handbook")
    assert list((home / "index/passages").iterdir()) == []


@pytest.mark.parametrize("store", ["postgres"])
async def test_replicas_share_one_sync_and_one_index(
    start, by_meaning, embedder, chroma_url, handbook, tmp_path
):
    homes = [tmp_path / name for name in "ab"]
    first, second = [await start(**by_meaning, CHROMA_URL=chroma_url, MERCURY_HOME=each) for each in homes]
    await Management(first.mercury.knowledge).add(str(handbook), "handbook")
    await asyncio.gather(settle(first), settle(second))
    assert [await paths(app.carol, "Urlaub") for app in (first, second)] == [["people/leave.md"]] * 2
    assert (await source(second.carol))["passages"] == 4
    (handbook / "people/leave.md").unlink()
    await sync(second)
    chroma = await asyncio.to_thread(ChromaClient, chroma_url)
    (collection,) = await asyncio.to_thread(chroma.collections)
    stored = await asyncio.to_thread(chroma.call, collection, "get", include=[])
    assert (len(stored["ids"]), await paths(first.carol, "Urlaub")) == (3, [])  # One row is the position.
    await Management(first.mercury.knowledge).remove("handbook")
    await first.mercury.embeddings.run_deletions()
    assert await asyncio.to_thread(chroma.collections) == []


@pytest.mark.timeout(400)
async def test_the_real_models_find_a_page_from_another_language(start, handbook):
    reranker = "cross-encoder/ms-marco-MiniLM-L6-v2"
    app = await start(
        **MACHINE,
        MERCURY_EMBEDDING_MODEL=DEFAULT_EMBEDDER,
        MERCURY_RERANKER=reranker,
        MERCURY_MEMORY_RERANK="true",
    )
    await add(app, handbook)
    assert (await paths(app.carol, "Quanti giorni di ferie ho?"))[0] == "people/leave.md"
    texts = ["Taxis are refunded up to 40 euros.", "The guest network is called Harbour."]
    right, wrong = await app.mercury.knowledge.reranker.scores("will my cab fare be paid back?", texts, 60)
    assert right > wrong + 1
    for fact in ("Who runs payroll is a common question", "Payroll is run by Dana Whitfield"):
        await app.carol.say(f"remember: {fact}")
    assert "Dana" in (await app.carol.get("/memory/search", q="Who runs payroll?"))["pointers"][0]["title"]


async def test_search_goes_on_without_a_broken_reranker(start, handbook, caplog):
    await add(app := await start(MERCURY_RERANKER="./no-such-folder"), handbook)
    assert await paths(app.carol, "vacation") == ["people/leave.md"]
    assert "Search goes without the re-ranker" in caplog.text


@given(
    st.lists(
        st.lists(st.lists(st.integers(0, 6), max_size=5), min_size=1, max_size=3), min_size=1, max_size=6
    ),
    st.data(),
)
def test_an_index_that_was_changed_scores_like_one_built_afresh(documents, data):
    removed = data.draw(st.sets(st.sampled_from(range(len(documents)))))

    def scores(add_all):
        with create_engine("sqlite://").begin() as connection:
            knowledge_postings.create(connection)
            number, gone = postings.BLOCK - 4, []  # Documents then lie across the end of a block.
            for at, passages in enumerate(documents):
                (found := postings.occurrences_in(passages))["number"] += number
                if add_all or at not in removed:
                    postings.update(connection, 1, found, [])
                gone += [(range(number, number + len(passages)), found["term"])] * (at in removed)
                number += len(passages)
            postings.update(connection, 1, postings.NONE, gone if add_all else [])
            scored = postings.score(connection, [1], [(term,) for term in range(7)], 20, 3)
            return scored.keys.tolist(), scored.scores.round(4).tolist()

    assert scores(add_all=True) == scores(add_all=False)


async def test_a_backup_brings_the_sources_back_and_their_vectors_are_made_again(
    start, by_meaning, handbook, command, tmp_path
):
    await add(app := await start(**by_meaning), handbook)
    assert (await command("backup", str(tmp_path / "b.zip"))).status == 0
    await app.stop()
    shutil.rmtree(handbook)
    command.environ["MERCURY_HOME"] = str(restored := tmp_path / "restored")
    assert (await command("restore", str(tmp_path / "b.zip"))).status == 0
    await settle(app := await start(**by_meaning, MERCURY_HOME=restored))
    assert [await paths(app.carol, words) for words in ("vacation", "Urlaub")] == [["people/leave.md"]] * 2
