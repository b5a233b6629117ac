"""Names resolve through a stub, to loopback. The operator allows 127.0.0.1, so 127.0.0.2 is internal."""

import asyncio
import gzip
import socket
from ipaddress import ip_network

import pytest
from aiohttp import web
from aiohttp.abc import AbstractResolver

from mercury_bot.settings import Section
from mercury_bot.tools import web as web_plugin
from mercury_bot.tools.web import fetch
from mercury_bot.util.internal_addresses import may_connect
from tests.actions import confirm, stage, use

ARTICLE = "<html><head>{}<script>SCRIPT()</script></head><body><p>Café opens at nine.</p></body></html>"


class StubResolver(AbstractResolver):
    def __init__(self):
        self.asked = []
        self.answers = {}

    async def resolve(self, host, port=0, family=socket.AF_INET):
        self.asked.append(host)
        address = self.answers.get(host, "127.0.0.1")
        return [
            {
                "hostname": host,
                "host": address,
                "port": port,
                "family": socket.AF_INET,
                "proto": 0,
                "flags": 0,
            }
        ]

    async def close(self):
        pass


@pytest.fixture
def resolver():
    return StubResolver()


@pytest.fixture
def visits():
    return []


@pytest.fixture
async def port(aiohttp_server, visits):
    async def page(request):
        visits.append(request.path)
        match request.path:
            case "/go":
                raise web.HTTPFound(request.query.get("to", "/go"))
            case "/html":
                return web.Response(text=ARTICLE.format(""), content_type="text/html", charset="latin-1")
            case "/meta":
                body = ARTICLE.format('<meta charset="iso-8859-1">').encode("latin-1")
                return web.Response(body=body, content_type="text/html")
            case "/bomb":
                body = gzip.compress(b"x" * 50_000_000)
                return web.Response(
                    body=body, content_type="text/plain", headers={"Content-Encoding": "gzip"}
                )
            case "/odd":
                kind = f"text/plain; charset={request.query.get('charset', 'nope')}"
                return web.Response(body="THE PAGE é".encode(), headers={"Content-Type": kind})
            case "/image":
                return web.Response(body=b"\x89PNG", content_type="image/png")
            case "/slow":
                await asyncio.Event().wait()
            case "/search":
                assert dict(request.query) == {"q": "a&b c", "format": "json"}
                return web.json_response(
                    {"results": [{"title": "Found", "url": "http://a.test/", "content": "Snippet"}]}
                )
            case "/":
                return web.Response(text="THE PAGE")
        raise web.HTTPNotFound

    site = web.Application()
    site.router.add_get("/{any:.*}", page)
    return (await aiohttp_server(site)).port


@pytest.fixture
async def app(start, home, resolver):
    (home / "mercury.toml").write_text("[plugins.web]\nenabled = false")
    return await start(
        [web_plugin.plugin(Section(home, {"WEB_FETCH_ALLOW_INTERNAL": "127.0.0.1"}, {}), resolver)]
    )


async def read(person, model, url):
    """What the model is handed, or what the person is told if that failed."""
    reply = await confirm(person, await stage(person, model, "web_fetch", url=url))
    if "text" in reply:
        return reply["text"]
    await person.say(resume=True)
    return model.last_chat[-1]["content"]


async def test_nothing_is_looked_up_before_consent_and_once_means_once(alice, model, port, resolver, visits):
    url = f"http://news.test:{port}/"
    (pending,) = (await use(alice, model, "web_fetch", url=url)).of("pending")
    assert pending["command"] == f"Read the web page {url}"
    assert [choice["label"] for choice in pending["choices"]] == ["Only this time", "Always for news.test"]
    assert (resolver.asked, visits) == ([], [])
    assert (await alice.say(pending["token"])).final == "ok"
    assert model.last_chat[-1]["content"].endswith("THE PAGE")
    assert (await use(alice, model, "web_fetch", url=url)).outcome == "pending"


@pytest.mark.parametrize("by", ["command", "route"])
async def test_always_is_for_one_person_and_one_site_until_revoked(app, model, port, by):
    async def outcome(person, host):
        return (await use(person, model, "web_fetch", url=f"http://{host}:{port}/")).outcome

    stream = await use(app.alice, model, "web_fetch", url=f"http://news.test:{port}/")
    await app.alice.say(stream.of("pending")[0]["choices"][1]["token"])
    assert await outcome(app.alice, "WWW.News.test") == "success"
    assert (
        await outcome(app.alice, "news.test.other.test") == await outcome(app.bob, "news.test") == "pending"
    )
    assert "news.test" in (await app.alice.say("/sites")).final
    assert (await app.bob.call("DELETE", "/sites?host=news.test")).status == 404
    if by == "command":
        await app.alice.say("/sites revoke https://www.news.test/page")
    else:
        await app.alice.call("DELETE", "/sites?host=news.test")
    assert await outcome(app.alice, "news.test") == "pending"


@pytest.mark.parametrize("host", ["inside.test", "127.0.0.2", "[::1]", "[::ffff:127.0.0.2]"])
async def test_an_internal_address_is_refused_at_connect_time(alice, model, port, resolver, host):
    resolver.answers["inside.test"] = "127.0.0.2"
    assert "internal address" in await read(alice, model, f"http://{host}:{port}/")


async def test_loopback_is_refused_unless_the_operator_allows_it(start, model, port, visits):
    assert "internal address" in await read((await start()).alice, model, f"http://127.0.0.1:{port}/")
    assert visits == []


async def test_each_redirect_is_checked_for_its_address_and_its_site(alice, model, port, resolver, visits):
    resolver.answers["www.news.test"] = "127.0.0.2"
    go = f"http://news.test:{port}/go"
    assert "internal address" in await read(alice, model, f"{go}?to=http://www.news.test:{port}/")
    assert "not allowed yet" in await read(alice, model, f"{go}?to=http://other.test:{port}/")
    assert "Only ordinary http" in await read(alice, model, f"{go}?to=file:///etc/passwd")
    assert "too many times" in await read(alice, model, go)
    assert ("other.test" in resolver.asked, "/" in visits) == (False, False)
    assert (await read(alice, model, f"{go}?to=/")).endswith("THE PAGE")


@pytest.mark.parametrize(
    "url",
    ["file:///etc/passwd", "ftp://a.test/", "a.test", "http://", "http://good.test@a.test/", "http://[x"],
)
async def test_other_addresses_stage_nothing(alice, model, url):
    assert "Only ordinary http" in (await use(alice, model, "web_fetch", url=url)).result


@pytest.mark.parametrize("path", ["html", "meta"])
async def test_html_becomes_its_text(alice, model, port, path):
    assert (await read(alice, model, f"http://news.test:{port}/{path}")).endswith(
        "reads:\n\nCafé opens at nine."
    )


async def test_a_codec_that_is_no_charset_is_read_as_utf8(alice, model, port):
    for codec in ("punycode", "PunyCode", "idna", "zlib", "rot13"):
        assert (await read(alice, model, f"http://news.test:{port}/odd?charset={codec}")).endswith("PAGE é")


async def test_limits_and_failures(alice, model, port, monkeypatch):
    site = f"http://news.test:{port}"
    text = await read(alice, model, f"{site}/bomb")
    assert len(text) <= 20_000
    assert 2_000_000 < int(text.split("… [")[1].split()[0]) < 2**21
    assert "THE PAGE" in await read(alice, model, f"{site}/odd")
    assert "image/png" in await read(alice, model, f"{site}/image")
    assert "status 404" in await read(alice, model, f"{site}/absent")
    monkeypatch.setattr(fetch, "TIMEOUT_SECONDS", 0.05)
    assert "took too long" in await read(alice, model, f"{site}/slow")


def test_which_addresses_are_internal():
    internal = "0.0.0.0 10.0.0.1 100.64.0.1 127.9.9.9 169.254.1.1 172.16.0.1"
    internal += " 192.0.0.8 192.168.1.1 224.0.0.1 255.255.255.255"
    internal += (
        " :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: fc00::1 fe80::1%1 fec0::1 ff02::1"
    )
    assert [address for address in internal.split() if may_connect(address, [])] == []
    assert all(
        may_connect(address, []) for address in ("93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822")
    )
    assert [may_connect(address, [ip_network("10.1.0.0/16")]) for address in ("10.1.2.3", "10.2.0.1")] == [
        True,
        False,
    ]


async def test_search_is_offered_only_with_a_searxng_url(start, model, port):
    assert (await use((await start()).alice, model, "web_search", query="x")).outcome == "failed"
    alice = (await start(SEARXNG_URL=f"http://127.0.0.1:{port}/")).alice
    assert (await use(alice, model, "web_search", query="a&b c")).result == "Found\nhttp://a.test/\nSnippet"
