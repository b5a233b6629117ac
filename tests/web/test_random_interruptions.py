"""A person sends and confirms at random, while tabs reload, the network fails and the server is killed."""

import asyncio
import os
import random
import re
import signal
from collections import Counter
from contextlib import AsyncExitStack

import pytest
from aiohttp import web
from playwright.async_api import expect

from tests.fakes.steps import Call, Gate
from tests.servers.proxy import Proxy
from tests.web.actions import another_tab, comes_back_to, composer, is_idle, sign_in

SEEDS = range(int(os.environ.get("MERCURY_TEST_SEEDS", "1")))
STEPS = 45
LOG = """[...document.querySelectorAll(".log :is(.question > p, .reply > .prose, .problem)")]
    .map((each) => each.textContent)"""
INTERRUPTED = "I was interrupted"


class World:
    def __init__(self, page, command, model, proxy, servers, seed):
        self.tabs, self.command, self.proxy, self.servers = [page], command, proxy, servers
        self.random = random.Random(seed)
        self.sent, self.pressed, self.fetched, self.gates = [], {}, Counter(), []
        self.is_held = True
        model.otherwise = self.reply

    def gate(self):
        self.gates.append(gate := Gate())
        if not self.is_held or self.random.random() < 0.6:
            gate.opened.set()
        return gate

    def reply(self, request):
        kind, number = re.findall(r"(say|fetch|contents) (\d+)", request["messages"][-1]["content"])[-1]
        if kind == "fetch":
            return [Call("web_fetch", url=f"{self.site}/{number}")]
        return ["Answer " if kind == "say" else "Read ", self.gate(), f"{number}."]

    async def serve_page(self, request):
        self.fetched[number := request.match_info["number"]] += 1
        await self.gate().opened.wait()
        return web.Response(text=f"contents {number}")

    @property
    def tab(self):
        return self.random.choice(self.tabs)

    async def send(self):
        self.sent.append(text := f"{self.random.choice(['say', 'fetch'])} {len(self.sent)}")
        await composer(tab := self.tab).fill(text)
        await composer(tab).press("Enter")
        for each in self.tabs:  # The tabs share the draft, so the next message waits until it is empty.
            await expect(composer(each)).to_have_value("")

    async def decide(self):
        is_yes = self.random.random() < 0.75
        card = await self.tab.evaluate(
            """(isYes) => {
                const card = document.querySelector(".cards .card");
                card?.querySelector(isYes ? "button" : "button.quiet").click();
                return card?.textContent;
            }""",
            is_yes,
        )
        if card:
            self.pressed.setdefault(re.search(r"127.0.0.1:\d+/(\d+)", card)[1], set()).add(is_yes)
        return card

    async def let_answers_through(self):
        for gate in self.gates:
            gate.opened.set()

    async def reload(self):
        await self.go_online()
        await self.tab.reload()

    async def open_or_close_a_tab(self):
        await self.go_online()
        if len(self.tabs) > 1:
            await self.tabs.pop(0).close()
        else:
            self.tabs.append(await another_tab(self.tab))

    async def go_offline(self):
        self.proxy.loses_responses = self.random.random() < 0.5
        self.proxy.is_up = self.proxy.loses_responses
        self.proxy.cut()

    async def go_online(self):
        self.proxy.is_up, self.proxy.loses_responses = True, False
        for tab in self.tabs:
            await tab.evaluate("dispatchEvent(new Event('online'))")

    async def start_server(self):
        self.process, self.api = await self.servers.enter_async_context(self.command.serving())
        self.proxy.route_to(self.api.url)

    async def restart(self):
        self.process.send_signal(signal.SIGKILL)
        await self.process.wait()
        await self.start_server()

    async def step(self):
        weights = {
            self.send: 6,
            self.decide: 6,
            self.let_answers_through: 3,
            self.reload: 2,
            self.go_offline: 2,
        }
        weights |= {self.go_online: 2, self.open_or_close_a_tab: 1, self.restart: 1}
        (action,) = self.random.choices(list(weights), list(weights.values()))
        await action()
        if action in (self.reload, self.open_or_close_a_tab):
            for tab in self.tabs:
                await expect(composer(tab)).to_be_visible()

    async def settle(self):
        self.is_held = False
        await self.let_answers_through()
        await self.go_online()
        while True:
            tab = self.tabs[0]
            await tab.wait_for_function(
                "() => !Object.keys(localStorage).some((key) => key.includes('outbox'))"
            )
            await tab.reload()
            await is_idle(tab)
            if not await tab.locator(".cards .card").count():
                return
            await self.decide()


@pytest.mark.timeout(180)
@pytest.mark.parametrize("seed", SEEDS)
async def test_each_message_is_answered_once_and_each_action_is_shown_as_it_ended(
    page, command, model, aiohttp_server, seed
):
    page.expected += ["net::ERR_"]
    command.environ |= {
        "WEB_FETCH_ALLOW_INTERNAL": "127.0.0.1",
        "TURN_PER_MINUTE": "1000",
        "TURN_MAX_QUEUED": "100",
    }
    async with AsyncExitStack() as servers, Proxy() as proxy:
        world = World(page, command, model, proxy, servers, seed)
        (site := web.Application()).router.add_get("/{number}", world.serve_page)
        world.site = str((await aiohttp_server(site)).make_url("")).rstrip("/")
        await world.start_server()
        await sign_in(page, world.api, proxy.url)
        for _ in range(STEPS):
            await world.step()
        await world.settle()

        transcript = await world.api.transcript(world.tabs[0].url.rpartition("/")[2])
        assert [text for role, text, *_ in transcript if role == "user"] == world.sent
        shown = await world.tabs[0].evaluate(LOG)
        for tab in world.tabs:
            await comes_back_to(tab)
            await tab.wait_for_function(
                f"(shown) => JSON.stringify({LOG}) === JSON.stringify(shown)", arg=shown
            )
            await expect(
                tab.get_by_text(re.compile("Needs your confirmation|not valid|Stopped"))
            ).to_have_count(0)
        await asyncio.gather(*(tab.close() for tab in world.tabs))

    assert [text for text in shown if re.match("say|fetch", text)] == world.sent
    unexplained = []
    for kind, number in map(str.split, world.sent):
        if kind == "say":
            assert shown.count(f"Answer {number}.") == 1
            assert shown[shown.index(f"say {number}") + 1] == f"Answer {number}."
            continue
        assert (
            shown.count(f"Read {number}.") <= world.fetched[number] <= (True in world.pressed.get(number, ()))
        )
        if world.pressed.get(number) == {True} and f"Read {number}." not in shown:
            unexplained.append(number)
    assert len(unexplained) <= sum(INTERRUPTED in text for text in shown), (unexplained, shown)
