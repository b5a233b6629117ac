import asyncio
import json
import os
import sys

import numpy as np
import psutil
import pytest

from mercury_bot.search import MessageIndex
from mercury_bot.search.index_folder import IndexFolder, digest
from mercury_bot.search.types import Document
from mercury_bot.search.worker.embedder import EmbedderIdentity
from mercury_bot.search.worker.vector_store import EmbeddedVectorStore
from tests.conftest import MACHINE
from tests.servers.forked_workers import with_new_interpreters

CAR = "I own a blue Volvo."
ZONE = "The notebook's time zone is UTC."
SPACE = "person-ann"
UNFILLED = ("data_level0", "length")
HOLDER = """
import asyncio, os, pathlib, sys
from mercury_bot.search import EmbeddingService
from mercury_bot.settings.schema import MemorySettings

async def hold():
    settings = MemorySettings(embedding_model="openai:fake", embedding_url=sys.argv[1])
    vectors = EmbeddingService(settings, pathlib.Path(sys.argv[2]), os.environ)
    await vectors.embed_query("hello")
    print("ready", flush=True)
    await asyncio.Event().wait()

asyncio.run(hold())
"""


def bytes_in(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


@pytest.fixture
def is_stored(embedder, folder):
    def is_stored(text):
        """Looks for a few of the vector's numbers, give or take their last bits, at every offset."""
        vector, content = embedder.vector(text), bytes_in(folder)
        wanted = vector[:4] / np.linalg.norm(vector)
        for offset in range(4):
            numbers = np.frombuffer(content, np.float32, (len(content) - offset) // 4, offset)
            with np.errstate(all="ignore"):
                starts = np.flatnonzero(abs(numbers[:-4] - np.float32(wanted[0])) < 1e-6)
                if any(np.allclose(numbers[start : start + 4], wanted, atol=1e-6) for start in starts):
                    return True
        return False

    return is_stored


async def test_processes_share_one_worker_which_ends_with_the_last(open_vectors, embedder, folder, worker):
    vectors = open_vectors()
    other = await asyncio.create_subprocess_exec(
        sys.executable, "-c", HOLDER, embedder.url, folder, stdout=asyncio.subprocess.PIPE
    )
    try:
        await asyncio.gather(vectors.embed_query("hello"), other.stdout.readline())
        process = worker()
        address = folder / "worker.json"
        assert address.stat().st_mode & 0o077 == 0
        assert embedder.texts.count("tax law") == 1

        reader, writer = await asyncio.open_connection("127.0.0.1", json.loads(address.read_bytes())["port"])
        writer.write(b"0" * 32 + b"\n")
        assert await reader.read() == b""
        writer.close()

        stranger = open_vectors("openai:another")
        await stranger.embed_query("hello")
        assert "another embedder" in stranger.problem
        await asyncio.gather(stranger.close(), vectors.close())
        assert worker() == process
    finally:
        other.kill()
        await other.wait()
    await asyncio.to_thread(_wait_for_end, process)


def _wait_for_end(process):
    """An orphan stays a zombie where nothing reaps it."""
    while True:
        try:
            process.wait(0.02)
            return
        except psutil.TimeoutExpired:
            if not process.is_running() or process.status() == psutil.STATUS_ZOMBIE:
                return


async def test_the_store_outlasts_an_idle_worker_but_not_its_embedder(
    open_vectors, embedder, facts, found, worker
):
    idle = open_vectors(embedding_unload_after_ms=0)
    index = facts(idle, CAR)
    assert await index.embed_all()
    await asyncio.to_thread(_wait_for_end, worker())

    vectors = open_vectors()
    assert await found(facts(vectors, CAR), "car") == [CAR]
    assert embedder.texts.count(CAR) == 1
    embedder.dimension = 768
    assert await found(index, "car") == [CAR]
    assert embedder.texts.count(CAR) == 2

    embedder.seed = "another model of the same name and size"
    worker().kill()
    assert await found(index, "car") == [CAR]
    assert idle.problem is None


async def test_a_damaged_or_deleted_store_is_rebuilt(open_vectors, embedder, facts, found, folder):
    vectors = open_vectors()
    assert await facts(vectors, CAR).embed_all()
    await vectors.close()
    [database] = folder.glob("spaces/*/chroma-*/chroma.sqlite3")
    database.write_bytes(b"garbage" * 1000)
    vectors = open_vectors()
    assert await found(facts(vectors, CAR), "car") == [CAR]
    assert not database.exists()

    await asyncio.to_thread(IndexFolder(folder).delete)
    assert await found(facts(vectors, CAR), "car") == [CAR]
    assert embedder.texts.count(CAR) == 3


def test_a_store_that_took_its_process_down_is_not_opened_again(folder):
    folder.mkdir()
    EmbeddedVectorStore(IndexFolder(folder)).use(EmbedderIdentity("model", [1.0]))
    store = folder / json.loads((folder / "stamp.json").read_bytes())["store"]
    store.mkdir()
    EmbeddedVectorStore(IndexFolder(folder))
    assert store.exists()
    (folder / "busy").touch()
    EmbeddedVectorStore(IndexFolder(folder))
    assert not store.exists()


@with_new_interpreters
async def test_erasure_removes_the_bytes_and_keeps_the_rest(
    open_vectors, embedder, facts, folder, is_stored, monkeypatch
):
    monkeypatch.setitem(MACHINE, "MALLOC_PERTURB_", "1")  # stands for a heap that is full of leftovers
    vectors = open_vectors()
    messages = MessageIndex(vectors, SPACE)
    messages.put(Document("1", CAR, 0))
    for index in (facts(vectors, CAR, ZONE), messages, facts(vectors, "Bob rows", space="person-bob")):
        assert await index.embed_all()
    assert is_stored(CAR)
    [bobs] = await asyncio.to_thread(IndexFolder(folder).of_space(digest("person-bob")).stores)
    (shared := folder / "chroma-of-an-earlier-version").mkdir()
    await asyncio.to_thread(vectors.schedule_deletion, None, SPACE, [CAR])
    assert not any(clear in bytes_in(folder) for clear in (b"Volvo", SPACE.encode()))
    await vectors.run_deletions()
    assert (is_stored(CAR), is_stored(ZONE)) == (False, True)
    assert (bobs.exists(), shared.exists()) == (True, False)
    assert digest(SPACE, CAR).encode() not in bytes_in(folder)
    # So few vectors are not in the graph's files yet, which must hold no leftovers of the heap instead.
    unfilled = [set(file.read_bytes()) for file in folder.rglob("*.bin") if file.stem in UNFILLED]
    assert unfilled == [{0xAA if sys.platform == "darwin" else 0}] * 4

    await vectors.close()
    await asyncio.to_thread(vectors.schedule_deletion, None, SPACE)
    assert await facts(open_vectors(), "Bob rows", space="person-bob").embed_all()
    assert not is_stored(ZONE)
    assert embedder.texts.count("Bob rows") == 1

    off = open_vectors("none")
    await asyncio.to_thread(off.schedule_deletion, None, "person-bob")
    await off.run_deletions()
    assert not folder.exists()


async def test_what_is_erased_on_its_way_is_not_stored(open_vectors, embedder, facts, until, is_stored):
    vectors = open_vectors()
    embedder.answering.clear()
    embedding = asyncio.create_task(facts(vectors, CAR).embed_all())
    await until(lambda: embedder.texts)
    await asyncio.to_thread(vectors.schedule_deletion, None, SPACE)
    await vectors.run_deletions()
    embedder.answering.set()
    await embedding
    assert not is_stored(CAR)


async def test_vectors_of_documents_that_are_gone_are_dropped(open_vectors, embedder, facts, found):
    vectors = open_vectors()
    assert await facts(vectors, CAR, ZONE, "kept").embed_all()
    index = facts(vectors, ZONE, "kept")
    index.put(Document("new", "new", 0))
    assert await index.embed_all()
    index.remove(ZONE)
    while embedder.texts.count(CAR) + embedder.texts.count(ZONE) < 4:
        await found(index, "anything")
        await facts(vectors, CAR, ZONE, "kept").embed_all()
    assert embedder.texts.count("kept") == 1


async def test_queries_that_wait_together_share_a_request_and_each_gets_its_own_vector(
    open_vectors, embedder
):
    vectors, texts = (
        open_vectors(),
        [*(f"word{number}" for number in range(40)), "a far longer query than those"],
    )
    embedded = await asyncio.gather(*map(vectors.embed_query, texts))
    for text, each in zip(texts, embedded, strict=True):
        assert each.vectors[0] @ embedder.vector(text) == pytest.approx(1)
    assert texts[-1:] in embedder.requests
    assert len(embedder.requests) < 20

    embedder.status = 500
    assert await asyncio.gather(*map(vectors.embed_query, texts)) == [None] * len(texts)
    assert "HTTP 500" in vectors.problem


@with_new_interpreters
async def test_the_worker_shares_our_cpu_allowance_but_not_our_ctrl_c(open_vectors, worker):
    await open_vectors().embed_query("hello")
    assert os.getsid(worker().pid) == os.getsid(0)
    assert os.getpgid(worker().pid) != os.getpgid(0)
