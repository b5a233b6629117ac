"""The Discord adapter against SimCord, a model of Discord that others wrote."""

import asyncio

import pytest
import simcord
from aiohttp import web
from discord import Intents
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


async def test_messages_commands_and_buttons(app_without_chat, model, monkeypatch):
    # Other tests point the library at their fake. SimCord routes by the usual address, and sends nothing.
    monkeypatch.setattr(Route, "BASE", "https://discord.com/api/v10")
    monkeypatch.setattr(preview, "REFRESH_SECONDS", 60)  # SimCord would sit out any shorter pause
    mercury, settings = app_without_chat.mercury, DiscordSettings(pace=0.01)
    adapter = Simulated(settings, mercury)
    async with running(
        Host(mercury, mercury.config, web.Application()), lambda: adapter, settings
    ) as runtime:
        await runtime.start()
        adapter.gateway = Gateway(settings, mercury, runtime)
        async with simcord.run(adapter.gateway, approved_intents=Intents.default()) as discord:
            guild = discord.create_guild()
            settings.allowed_guilds.append(guild.id)
            channel = guild.create_text_channel("general")
            ann, ben = (guild.add_member(discord.create_user(name)) for name in ("ann", "ben"))

            model.script("@everyone " + "word " * 900 + "END")
            await ann.send(channel, f"{adapter.gateway.user.mention} hello")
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
