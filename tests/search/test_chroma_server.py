import asyncio
import datetime
import ipaddress
import logging
import ssl

import aiohttp
import httpx2
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519
from sqlalchemy import select, update

from mercury_bot.people import Client
from mercury_bot.search import (
    ChromaMonitor,
    Document,
    EmbeddingService,
    chroma_client,
    chroma_monitor,
    deletions,
)
from mercury_bot.search.chroma_client import ChromaClient
from mercury_bot.search.index_folder import digest
from mercury_bot.settings.schema import MemorySettings
from mercury_bot.store.sqlite import Sqlite
from mercury_bot.store.tables import vector_erasures
from tests.actions import another_try, link
from tests.conftest import MACHINE
from tests.memory import actions as doing
from tests.servers.postgres import on_postgres

CAR = "I own a blue Volvo."
ZONE = "The notebook's time zone is UTC."
SPACE = "person-ann"


@pytest.fixture
def provider():
    return "ollama"


@pytest.fixture(autouse=True)
def watchful(monkeypatch):
    monkeypatch.setattr(chroma_monitor, "CHECK_SECONDS", 0.2)


@pytest.fixture
def database(tmp_path):
    yield (database := Sqlite(tmp_path / "shared.db"))
    database.close()


@pytest.fixture
async def replica(embedder, database, tmp_path, unblocked_loop):
    """They share the database and the Chroma server, but no folder and no worker."""
    opened = []

    async def replica(url, model="openai:fake", **environ):
        settings = MemorySettings(embedding_model=model, embedding_url=embedder.url)
        server = await asyncio.to_thread(ChromaMonitor, url, database)
        opened.append(
            EmbeddingService(settings, tmp_path / f"index-{len(opened)}", MACHINE | environ, server)
        )
        opened[-1].start()
        return opened[-1]

    yield replica
    await asyncio.gather(*(vectors.close() for vectors in opened))


@pytest.fixture
def stored(chroma):
    """How many vectors of a text the server gives out, in all collections."""
    server = ChromaClient(chroma.url)

    def count(where):
        return sum(len(server.call(each, "get", where=where)["ids"]) for each in server.collections())

    async def stored(text, space=SPACE, until=None):
        async with asyncio.timeout(20):
            while True:
                found = await asyncio.to_thread(count, {"document": digest(space, text)})
                if until in (None, found):
                    return found
                await another_try()

    yield stored
    server.close()


async def test_replicas_share_vectors_and_erasures(
    replica, chroma, database, embedder, facts, found, stored, until, tmp_path
):
    one, other, upgraded, off = [
        await replica(chroma.url, model) for model in ("openai:fake", "openai:fake", "openai:newer", "none")
    ]
    assert await facts(one, CAR, ZONE).embed_all()
    assert await facts(upgraded, CAR).embed_all()
    assert await found(facts(other, CAR, ZONE), "car") == [CAR]
    assert (embedder.texts.count(CAR), embedder.texts.count(ZONE), await stored(CAR)) == (2, 1, 2)
    on_disk = b"".join(file.read_bytes() for file in chroma.data.rglob("*") if file.is_file())
    assert digest(SPACE, CAR).encode() in on_disk
    assert not any(clear in on_disk for clear in (b"Volvo", SPACE.encode()))
    assert not list(tmp_path.glob("index-*/**/chroma-*"))

    await database.write(off.schedule_deletion, SPACE, [CAR])
    await off.run_deletions()
    assert (await stored(CAR), await stored(ZONE)) == (0, 1)
    # A replica that has not yet read the change still holds the text, and must not store it again.
    assert await facts(other, CAR, ZONE, "fresh").embed_all()
    assert (await stored(CAR), await stored("fresh")) == (0, 1)

    index = facts(other, ZONE, "kept")
    assert await index.embed_all()
    await stored("fresh", until=0)
    index.remove(ZONE)
    await found(index, "anything")
    await stored(ZONE, until=0)
    assert await stored("kept") == 1

    embedder.answering.clear()
    index.put(Document("late", "on its way", 0))
    embedding = asyncio.create_task(index.embed_all())
    await until(lambda: "on its way" in embedder.texts)
    await asyncio.gather(one.close(), upgraded.close(), off.close())
    await database.write(off.schedule_deletion, SPACE)
    await other.run_deletions()
    await database.change(update(vector_erasures).values(due_at=2**47))
    embedder.answering.set()
    assert await embedding
    assert (await stored("kept"), await stored("on its way")) == (0, 1)
    aged = vector_erasures.c.ordered_at - deletions.REPEATED_FOR
    await database.change(update(vector_erasures).values(ordered_at=aged, due_at=aged))
    await other.run_deletions()
    assert await stored("on its way") == 0
    assert await database.read(lambda connection: connection.execute(select(vector_erasures)).all()) == []

    await asyncio.to_thread(chroma.wipe)
    await until(lambda: other.problem is None)
    assert await other.reachable()
    assert await facts(other, CAR).embed_all()
    assert await stored(CAR) == 1


@on_postgres
async def test_with_the_server_down_all_else_works_and_an_erasure_waits(start, chroma, embedder, stored):
    settings = {"MERCURY_EMBEDDING_MODEL": "openai:fake", "MERCURY_EMBEDDING_URL": embedder.url}
    app = await start(CHROMA_URL=chroma.url, **settings)
    space = (await app.mercury.people.admit("static:alice", Client())).person.space.key
    car = await doing.save(app.alice, CAR)
    await stored(CAR, space, until=1)

    await asyncio.to_thread(chroma.stop)
    assert (await app.alice.get("/health"))["vectorIndexReachable"] is False
    await doing.save(app.alice, ZONE)
    assert (await doing.found(app.alice, "notebook"), await doing.found(app.alice, "laptop")) == ([ZONE], [])
    assert (await doing.agree(app.alice, f"/erase {car}"))[1] == "Erased."
    await app.stop()

    app = await start(CHROMA_URL=chroma.url, **settings)
    assert (await app.alice.get("/health"))["vectorIndexReachable"] is False
    await asyncio.to_thread(chroma.start)
    await stored(CAR, space, until=0)
    assert (await app.alice.get("/health"))["vectorIndexReachable"] is True
    assert await doing.found(app.alice, "laptop") == [ZONE]


async def test_a_link_and_its_undoing_leave_no_vector_in_the_space_that_was_left(
    start, chroma, embedder, stored
):
    settings = {"MERCURY_EMBEDDING_MODEL": "openai:fake", "MERCURY_EMBEDDING_URL": embedder.url}
    app = await start(CHROMA_URL=chroma.url, **settings)
    await doing.save(app.alice, CAR)
    for move in (link(app.bob, app.alice), app.bob.call("DELETE", "/accounts?id=static:alice")):
        assert await doing.found(app.alice, "car") == [CAR]
        before = (await app.mercury.people.find("static:alice")).space.key
        await stored(CAR, before, until=1)
        await move
        await app.mercury.embeddings.run_deletions()
        await stored(CAR, before, until=0)


@pytest.fixture
def certificate(tmp_path):
    key, now = ed25519.Ed25519PrivateKey.generate(), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=proxy"), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    (file := tmp_path / "proxy.pem").write_bytes(
        signed.add_extension(address, critical=False).sign(key, None).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return str(file)


async def test_behind_a_proxy_with_tls_a_prefix_and_a_password(
    replica, chroma_url, certificate, session, facts, stored, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    answering, status = asyncio.Event(), {}

    async def forward(request):
        await answering.wait()
        if request.headers.get("Authorization") != aiohttp.encode_basic_auth("mercury", "s3cr@t/"):
            return web.Response(status=401)
        if refusal := status.get(request.method):
            return web.Response(status=refusal, text="<html>")
        sent = {"data": await request.read(), "headers": {"Content-Type": "application/json"}}
        async with session.request(
            request.method, f"{chroma_url}/{request.match_info['rest']}", **sent
        ) as got:
            return web.Response(status=got.status, body=await got.read())

    proxy, tls = web.Application(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    proxy.router.add_route("*", "/vectors/{rest:.*}", forward)
    tls.load_cert_chain(certificate)
    await (server := TestServer(proxy)).start_server(ssl=tls)
    url = f"https://mercury:s3cr%40t%2F@127.0.0.1:{server.port}/vectors/"
    answering.set()
    assert not await (await replica(url)).reachable()

    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    refused = await replica(url.replace("%2F", ""))
    assert (await refused.reachable(), refused.problem) == (False, "the Chroma server answered HTTP 401")
    vectors = await replica(url, SSL_CERT_FILE=certificate)
    status["POST"] = 503
    assert not await facts(vectors, "proxied").embed_all()
    status["GET"] = 200
    await vectors.reachable()
    assert (await vectors.reachable(), "not a Chroma server" in vectors.problem) == (False, True)

    with monkeypatch.context() as impatient:
        impatient.setattr(chroma_client, "LISTING_SECONDS", httpx2.Timeout(10, read=0.05))
        answering.clear()
        await vectors.reachable()
        assert (await vectors.reachable(), "ReadTimeout" in vectors.problem) == (False, True)
    status.clear()
    answering.set()
    await vectors.reachable()
    assert await vectors.reachable()
    assert await facts(vectors, "proxied").embed_all()
    assert await stored("proxied") == 1
    await asyncio.gather(vectors.close(), server.close())
    assert ("HTTP 401" in caplog.text, "s3cr" in caplog.text) == (True, False)
