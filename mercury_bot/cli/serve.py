"""`mercury serve`."""

import asyncio
import logging
import os
import shlex
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from mercury_bot import __version__, config

if TYPE_CHECKING:
    from mercury_bot.app import Mercury

log = logging.getLogger(__name__)

PROGRESS_STEP_PERCENT = 10


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on.")] = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on; 0 picks a free one.")] = None,
) -> None:
    """Serve every configured channel until stopped."""
    logging.getLogger("mercury_bot").setLevel(logging.INFO)
    for name, value in (("HTTP_SURFACE_HOST", host), ("HTTP_SURFACE_PORT", port)):
        if value is not None:
            os.environ[name] = str(value)
    asyncio.run(_serve(config.load(os.environ), _how_we_were_called()))


async def _serve(configuration: config.Section, command: str) -> None:
    from mercury_bot.app import open_mercury
    from mercury_bot.server import serving

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with open_mercury(configuration) as mercury, serving(mercury) as server:
        print(f"Mercury {__version__} is listening on {server.url} with {mercury.model.name}", flush=True)
        if mercury.settings.auth.static_tokens:
            print(_how_to_talk(server.url, command), flush=True)
        if mercury.settings.model.is_starter:
            print(mercury.starter_hint(mercury.catalogs.best([mercury.settings.language])), flush=True)
        warming = asyncio.create_task(_warm_up(mercury))
        await stop.wait()
        warming.cancel()


async def _warm_up(mercury: "Mercury") -> None:
    """Downloads or looks up the model now, so that the first turn need not, and a wrong name shows early."""
    from mercury_bot.models import ModelError, Wait, Waiting

    next_percent = 0

    def report(wait: Waiting) -> None:
        nonlocal next_percent
        if wait.reason is Wait.DOWNLOADING and wait.percent >= next_percent:
            log.info("Downloading the model: %d%%", wait.percent)
            next_percent = wait.percent + PROGRESS_STEP_PERCENT

    with suppress(ModelError):  # the model has logged it
        traits = await mercury.model.traits(report)
        tools = "on" if traits.calls_tools else "off"
        log.info("The model's window is %d tokens; tools are %s.", traits.context_tokens, tools)


def _how_we_were_called() -> str:
    return (
        f"{shlex.quote(sys.executable)} -m mercury_bot"
        if sys.argv[0].endswith(".py")
        else shlex.quote(sys.argv[0])
    )


def _how_to_talk(url: str, command: str) -> str:
    return f"""
Talk to it from another terminal:

  {command} chat

  curl -N {url}/turn -H "Authorization: Bearer $({command} token)" \\
    -d '{{"text": "Hello!", "conversationId": "first"}}'
"""
