"""The Discord adapter against SimCord, a model of Discord that others wrote."""

import asyncio
from contextlib import asynccontextmanager

import pytest
import simcord
from aiohttp import web
from discord import Intents, PermissionOverwrite
from discord.http import Route
from mercury_bot.channels.chat import preview
from mercury_bot.channels.chat.runtime import running
from mercury_bot.channels.discord.adapter import Discord
from mercury_bot.channels.discord.config import DiscordSettings
from mercury_bot.channels.discord.gateway import Gateway

from mercury_bot.ops.server import Host
from tests.actions import another_try
from tests.fakes.steps import Call


class Simulated(Discord):
    """SimCord connects the client by itself, in place of `start`."""

    async def listen(self, receiver):
        await asyncio.Future()


async def message_with(channel, words):
    while not (found := [m for m in channel.history() if m.author.bot and words in m.content]):
        await another_try()
    return found[0]


@pytest.fixture
def unblocked_loop():
    """SimCord's own file reads would be taken for Mercury's."""


@asynccontextmanager
async def simulated(app, monkeypatch, **options):
    # Other tests point the library at their fake. SimCord routes by the usual address, and sends nothing.
    monkeypatch.setattr(Route, "BASE", "https://discord.com/api/v10")
    monkeypatch.setattr(preview, "REFRESH_SECONDS", 60)  # SimCord would sit out any shorter pause
    mercury, settings = app.mercury, DiscordSettings(pace=0.01, gather_seconds=0, welcome=False, **options)
    adapter, intents = Simulated(settings, mercury), Intents.default()
    intents.message_content = settings.message_content
    async with running(
        Host(mercury, mercury.config, web.Application()), lambda: adapter, settings
    ) as runtime:
        await runtime.start()
        adapter.gateway = Gateway(settings, mercury, runtime)
        async with simcord.run(adapter.gateway, approved_intents=intents) as discord:
            settings.allowed_guilds.append((guild := discord.create_guild()).id)
            people = [guild.add_member(discord.create_user(name)) for name in ("ann", "ben")]
            yield adapter.gateway.user, guild, *people


async def test_history_names_and_private_channels(app_without_chat, model, monkeypatch):
    async with simulated(app_without_chat, monkeypatch, message_content=True) as (bot, guild, ann, ben):
        channel = guild.create_text_channel("general")
        claim = await ann.send(channel, "Paris is in Spain")
        for number in range(105):
            await ann.send(channel, f"point {number}")
        model.script(Call("read_history", query="Paris"), "@ben: no. @ann, @everyone")
        await ben.send(channel, f"{bot.mention} is this right?", reply_to=claim)
        answer = await message_with(channel, "no.")
        assert [user.id for user in answer.mentions] == [ben.id]
        assert model.last_text.count("Paris is in Spain") == 2
        assert ("point 104" in model.last_text, "point 80" in model.last_text) == (True, False)

        hidden, shown = PermissionOverwrite(view_channel=False), PermissionOverwrite(view_channel=True)
        ops = guild.create_text_channel(
            "ops", overwrites={guild.default_role: hidden, ann: shown, bot: shown}
        )
        await ann.send(ops, "the disk is full")
        for person, result in ((ann, "the disk is full"), (ben, "I know of no room")):
            model.script(Call("read_history", room="#ops"), "Done.")
            asked = len(model.requests)
            await person.send_dm("what did I miss?")
            while len(model.requests) < asked + 2:
                await another_try()
            assert result in model.last_chat[-1]["content"]


async def test_messages_commands_and_buttons(app_without_chat, model, monkeypatch):
    async with simulated(app_without_chat, monkeypatch) as (bot, guild, ann, ben):
        channel = guild.create_text_channel("general")
        model.script("@everyone " + "word " * 900 + "END")
        await ann.send(channel, f"{bot.mention} hello")
        await message_with(channel, "END")
        answers = [message for message in channel.history() if message.author.bot]
        assert (len(answers), any(message.mention_everyone for message in answers)) == (3, False)

        linking = await ben.slash(channel, "link")
        assert (linking.acknowledged, linking.ephemeral) == (True, True)

        model.script(Call("web_fetch", url="http://127.0.0.1/"))
        await ann.slash(channel, "ask", text="read it")
        card = await message_with(channel, "Read the web page")
        assert (await ann.click(card, label="Decline")).acknowledged
        await message_with(channel, "nothing was done")
        assert (await message_with(channel, "Read the web page")).components == []
        assert any("link code" in message.content for message in channel.history(viewer=ben))
        assert not any("link code" in message.content for message in channel.history(viewer=ann))


@pytest.fixture
async def app_without_chat(start):
    return await start()
