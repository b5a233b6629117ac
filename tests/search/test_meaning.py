import asyncio
import json
from pathlib import Path

import psutil
import pytest

from mercury_bot.search import Document, MessageIndex, embedding_service
from mercury_bot.settings.schema import DEFAULT_EMBEDDER

ZONE = "The notebook's time zone is UTC."
CAR = "I own a blue Volvo."
NUTS = "I am allergic to peanuts."


@pytest.mark.timeout(600)  # the first run downloads the model
async def test_the_default_model_finds_paraphrases_and_nothing_else(open_vectors, facts, found, folder):
    vectors = open_vectors(DEFAULT_EMBEDDER)
    assert await facts(vectors, ZONE).embed_all(), vectors.problem
    assert await found(facts(vectors, ZONE), "the laptop's clock") == [ZONE]
    index = facts(vectors, ZONE, CAR, NUTS, "ok")
    answers = {
        "Welches Auto fahre ich?": [CAR],
        "我对什么过敏": [NUTS],
        "xqzzy wkrp": [],
        "tectonic plates": [],
    }
    assert await asyncio.gather(*(found(index, query) for query in answers)) == list(answers.values())
    assert not await asyncio.to_thread(has_loaded_torch, folder)


def has_loaded_torch(folder):
    pid = json.loads((Path(folder) / "worker.json").read_text())["pid"]
    return any("libtorch" in each.path for each in psutil.Process(pid).memory_maps())


async def test_an_embedder_whose_similarities_are_all_high(open_vectors, embedder, facts, found):
    embedder.shared = 0.75
    vectors = open_vectors("openai:e5-small", embedding_api_key="sk-secret")
    index = facts(vectors, ZONE, CAR)
    ranking = await index.search("the laptop's clock", 5, language="en", patience=50)
    assert [(hit.key, hit.reasons) for hit in ranking.hits] == [(ZONE, ("meaning",))]
    assert ranking.by_meaning
    assert await found(index, "tectonic plates") == []
    assert {"query: tectonic plates", f"passage: {CAR}"} <= set(embedder.texts)
    assert embedder.keys == {"Bearer sk-secret"}


async def test_the_index_follows_its_documents(open_vectors, embedder, facts, found):
    vectors = open_vectors()
    index = facts(vectors, ZONE, CAR, "", *(f"filler {number}" for number in range(200)))
    reports = []
    assert await index.embed_all(lambda done, total: reports.append((done, total)))
    assert reports[0][0] < reports[-1][0] == reports[-1][1] == 203
    for number in range(200):
        index.remove(f"filler {number}")
    assert await found(index, "car", only="meaning") == [CAR]
    assert await found(index, "car", only="words") == []
    index.put(Document(CAR, "I sold it.", 1))
    assert await found(index, "car") == []
    assert await found(facts(vectors, NUTS, space="person-bob"), "laptop") == []

    messages = MessageIndex(vectors, "person-ann")
    messages.put(Document("long", f"{'Some other words come first. ' * 32}\n{'Blue Volvo! ' * 30}\ud800", 0))
    assert await found(messages, "car") == ["long"]
    assert max(map(len, embedder.texts)) <= 480


async def test_nothing_starts_the_worker_without_need(open_vectors, facts, found, folder):
    vectors = open_vectors()
    empty = facts(vectors)
    empty.embed_soon()
    assert await empty.embed_all()
    assert await found(empty, "car") == []
    assert await found(facts(vectors, CAR), "volvo", patience=0) == [CAR]
    assert await vectors.reachable()
    await asyncio.to_thread(vectors.schedule_deletion, None, "person-ann")
    await vectors.run_deletions()
    await vectors.close()
    assert not folder.exists()


async def test_a_slow_or_failing_server_leaves_words(
    open_vectors, embedder, facts, found, caplog, monkeypatch
):
    monkeypatch.setattr(embedding_service, "FIRST_RETRY_SECONDS", 0)
    vectors = open_vectors(embedding_api_key="sk-secret")
    await vectors.embed_query("warm")
    index = facts(vectors, CAR)
    embedder.answering.clear()
    ranking = await index.search("blue car", 5, language="en", patience=0.05)
    assert ([hit.key for hit in ranking.hits], ranking.by_meaning, vectors.problem) == ([CAR], False, None)

    embedder.status = 500
    embedder.answering.set()
    assert not await index.embed_all()
    assert await found(index, "blue") == [CAR]
    assert not await vectors.reachable()
    assert vectors.problem == "the embeddings server answered HTTP 500"
    assert caplog.messages == [f"Search goes by words alone: {vectors.problem}"]

    embedder.status = 200
    assert await vectors.reachable()
    assert await index.embed_all()
    assert await found(index, "car") == [CAR]


async def test_a_missing_model_is_named_and_not_tried_again_at_once(open_vectors, facts, found, tmp_path):
    vectors = open_vectors(str(tmp_path / "nowhere"))
    assert await found(facts(vectors, CAR), "blue") == [CAR]
    assert "there is no folder" in vectors.problem
    assert not vectors.is_available
    assert not await vectors.reachable()


async def test_a_folder_that_cannot_be_written_leaves_words(open_vectors, facts, found, folder):
    folder.write_text("a file in its place")
    vectors = open_vectors()
    assert await found(facts(vectors, CAR), "blue") == [CAR]
    assert "cannot start" in vectors.problem
