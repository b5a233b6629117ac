"""Runs all checks concurrently. It does not open Mercury, because that would create files and migrate."""

import asyncio
from collections.abc import AsyncIterator
from importlib.metadata import EntryPoints

from mercury_bot.ops.doctor import ChannelCheck, Finding, auth, fail, installation, models, warn
from mercury_bot.ops.doctor.plugins import PluginCheck
from mercury_bot.ops.server import GROUP as CHANNELS
from mercury_bot.ops.server import ChannelOff
from mercury_bot.settings import ConfigError, Section, Settings
from mercury_bot.util.entry_points import entry_points_in

GROUP = "mercury_bot.doctor"


async def run_checks(
    config: Section, settings: Settings, seconds: float
) -> AsyncIterator[tuple[str, Finding]]:
    """Yields each finding with its subject, in a fixed order."""
    points = await asyncio.to_thread(lambda: {group: entry_points_in(group) for group in (CHANNELS, GROUP)})
    installed = sorted(points[CHANNELS].names)
    plugins = PluginCheck(config, settings)
    chat_models = models.check_chat_models(settings.model, config.environ, plugins.tools)
    own = {
        "config": installation.check_home(config, installed),
        "plugins": plugins.run(),
        "port": installation.check_port(settings.server),
        "database": installation.check_database(config, settings),
        "access": auth.check_access(config, settings),
        "vectors": installation.check_vectors(config, settings),
        **chat_models,
        "embedder": models.check_embedder(settings.memory.with_server_of(settings.model)),
        "transcriber": models.check_transcriber(settings, config.environ),
        "ocr": models.check_ocr(settings.language),
    }
    channels = {name: _check_channel(name, points[GROUP], config, settings) for name in installed}

    async def run(subject: str, check: AsyncIterator[Finding]) -> list[Finding] | None:
        # A model's check needs the plugins' tools. Its timeout starts after them: an MCP server may be slow.
        if subject in chat_models:
            await plugins.has_run.wait()
        return await _run(check, seconds)

    tasks = [
        (name, asyncio.create_task(run(name, check))) for name, check in (*own.items(), *channels.items())
    ]
    serves = False
    for subject, task in tasks:
        for finding in await task or ():
            yield subject, finding
        serves |= subject in channels and task.result() is not None
    if not serves:
        yield "channels", fail("None is configured, so there is nothing to serve.", "Run `mercury init`.")


async def _check_channel(
    name: str, checks: EntryPoints, config: Section, settings: Settings
) -> AsyncIterator[Finding]:
    section = config.child("channels").child(name)
    if name not in checks.names:
        yield warn("This channel brings no checks.", "Read the log of `mercury serve` instead.")
        return
    check: ChannelCheck = await asyncio.to_thread(checks[name].load)
    async for finding in check(section, settings):
        yield finding


async def _run(check: AsyncIterator[Finding], seconds: float) -> list[Finding] | None:
    """Runs one check, and turns its errors into findings. Returns None for a channel that is off."""
    found: list[Finding] = []
    try:
        async with asyncio.timeout(seconds):
            async for finding in check:
                found.append(finding)
    except ChannelOff:
        return None
    except ConfigError as error:  # its message includes the fix
        found += (Finding("fail", line) for line in str(error).splitlines())
    except TimeoutError:
        fix = "Check the address and any firewall or proxy. If it is only slow, raise --timeout."
        found.append(fail(f"No answer within {seconds:g} s.", fix))
    except Exception as error:
        fix = "If this part has an address, check that it is that of the right kind of server."
        found.append(fail(f"The check ended with {type(error).__name__}: {error}", fix))
    return found
