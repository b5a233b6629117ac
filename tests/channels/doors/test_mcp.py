import re
from contextlib import asynccontextmanager
from itertools import cycle

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from yarl import URL

from tests.actions import set_disabled
from tests.channels.doors.actions import api_token
from tests.memory.actions import facts

READING = ["recall", "recall_verbatim", "search_knowledge", "read_document"]


@asynccontextmanager
async def connected(token, *apps, mode="auto"):
    """Each request goes to the next of the apps, as behind a load balancer."""
    ports = cycle(URL(each.url).port for each in apps)

    async def balance(request):
        request.url = request.url.copy_with(port=next(ports))

    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, event_hooks={"request": [balance]}, timeout=30) as http,
        Client(streamable_http_client(f"{apps[0].url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def use(client, tool, is_error=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == is_error, result
    return result.content[0].text


async def names(client):
    return [each.name for each in (await client.list_tools()).tools]


async def test_the_tools_read_the_callers_memory_and_the_teams_knowledge(team):
    bobs = (await team.bob.get("/knowledge/search", q="bonus"))["results"][0]["id"]
    for mode, version in (("auto", "2026-07-28"), ("legacy", "2025-11-25")):
        async with connected(await api_token(team.carol), team, mode=mode) as client:
            assert (client.protocol_version, await names(client)) == (version, READING)
            assert "4417" in (remembered := await use(client, "recall", query="locker"))
            assert "4417" in (said := await use(client, "recall_verbatim", query="locker"))
            assert "27 days" in (found := await use(client, "search_knowledge", query="vacation"))
            assert "doctor's note" in await use(client, "read_document", id=re.search(r"kb:\w+", found)[0])
            assert not re.search(r"\b(8823|9191|payroll)\b", remembered + said + found)
            assert "no such document" in await use(client, "read_document", True, id=bobs)
            assert "query" in await use(client, "search_knowledge", True)
            with pytest.raises(MCPError, match="no tool retain"):
                await client.call_tool("retain", {"facts": ["I like tea"]})


@pytest.mark.parametrize("store", ["postgres"])
async def test_a_token_that_writes_saves_through_any_replica(start):
    first, second = await start(), await start()
    async with connected("carol-token", first) as client:
        assert await names(client) == READING
    token = await api_token(first.carol, "write")
    async with connected(token, first, second, mode="legacy") as client:
        assert await names(client) == [*READING, "retain"]
        assert "Saved" in await use(client, "retain", facts=["I sit in room 12"], pin=True)
        assert "room 12" in await use(client, "recall", query=f"room {token}")
        assert "contradicts" in await use(client, "retain", True, facts=["I sit in room 14"])
        assert "password" in await use(client, "retain", True, facts=["My password is hunter2!x9"])
    assert len(await facts(second.carol)) == 1
    assert await facts(second.bob) == []
    assert token not in str((await first.carol.get("/tool-log")).json)


async def test_older_clients_refusals_and_the_rate_limit(start):
    app = await start(TURN_PER_MINUTE=1)

    async def post(person, method, **params):
        return await person.call(
            "POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        )

    for version in ("2024-11-05", "2025-03-26", "2025-06-18"):
        about = {
            "protocolVersion": version,
            "capabilities": {},
            "clientInfo": {"name": "old", "version": "1"},
        }
        reply = await post(app.carol, "initialize", **about)
        assert reply["result"]["protocolVersion"] == version
        assert "Mcp-Session-Id" not in reply.headers
    calls = [await post(app.carol, "tools/call", name="recall", arguments={"query": "x"}) for _ in range(2)]
    assert [each["result"]["isError"] for each in calls] == [False, True]
    assert "too quickly" in calls[1]["result"]["content"][0]["text"]

    assert (await app.carol.get("/mcp")).status == 405
    assert (
        await app.carol.call("POST", "/mcp", data="{", headers={"Content-Type": "application/json"})
    ).status == 400
    assert (await post(app.client("wrong"), "tools/list")).headers["WWW-Authenticate"] == "Bearer"
    await set_disabled(app, "static:carol", True)
    assert (await post(app.carol, "tools/list")).status == 403
