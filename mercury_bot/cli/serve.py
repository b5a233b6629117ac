"""The command `mercury serve`, which starts the server, prints how to reach it, and stops it on a signal."""

import asyncio
import logging
import os
import shlex
import signal
import sys
import threading
import webbrowser
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from mercury_bot import __version__
from mercury_bot.settings import config
from mercury_bot.util import garbage_collection

if TYPE_CHECKING:
    from mercury_bot.app import Mercury

log = logging.getLogger(__name__)

PROGRESS_STEP_PERCENT = 10
FIRST_LINK_MINUTES = 60
LOOPBACK = ("127.0.0.1", "::1", "localhost")


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on.")] = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on; 0 picks a free one.")] = None,
    browser: Annotated[bool, typer.Option("--open", help="Open the web app, if there is a screen.")] = False,
) -> None:
    """Serve every configured channel until stopped."""
    import uvloop

    from mercury_bot.ops.logs import SecretMask, start_logging
    from mercury_bot.settings import Settings

    for name, value in (("HTTP_SURFACE_HOST", host), ("HTTP_SURFACE_PORT", port)):
        if value is not None:
            os.environ[name] = str(value)
    configuration = config.load(os.environ)
    settings = configuration.read(Settings)
    start_logging(settings.log, SecretMask(configuration, settings))
    # With a busy thread, the loop waits this long for the GIL after each call. The default is 5 ms.
    sys.setswitchinterval(0.0005)
    garbage_collection.share_one_heap()
    uvloop.run(_serve(configuration, _own_command(), browser, port is not None))


async def _serve(
    configuration: config.Section, command: str, opens_browser: bool, has_port_flag: bool
) -> None:
    from mercury_bot.app import open_mercury
    from mercury_bot.ops.server import serving

    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    async with open_mercury(configuration) as mercury, serving(mercury) as server:
        await _announce(mercury, server.url, command, opens_browser)
        if has_port_flag and not mercury.settings.server.public_url:
            log.info("Other commands do not see --port. For their links to have it, set HTTP_SURFACE_PORT.")
        garbage_collection.tune_for_server()
        warming = asyncio.create_task(_warm_up(mercury))
        await signals.get()
        warming.cancel()
        waits = [asyncio.create_task(server.finish_work()), asyncio.create_task(signals.get())]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        for wait in waits:
            wait.cancel()


async def _announce(mercury: "Mercury", url: str, command: str, opens_browser: bool) -> None:
    listening = f"Mercury {__version__} is listening on {url} with {mercury.model.name}"
    if mercury.settings.log.format == "json":  # a log collector reads stdout too, and expects JSON
        log.info("%s", listening)
        return
    print(listening, flush=True)
    if mercury.settings.auth.static_tokens:
        await _print_web_link(mercury, command, opens_browser)
        print(_usage_hint(url, command), flush=True)
    if mercury.settings.model.is_starter:
        print(mercury.starter_hint(mercury.catalogs.best([mercury.settings.language])), flush=True)


async def _print_web_link(mercury: "Mercury", command: str, opens_browser: bool) -> None:
    """Prints a sign-in link only if it works on this machine alone, since the output is often logged."""
    from mercury_bot.people import Client, NotAdmitted

    server, address = mercury.settings.server, mercury.sign_ins.address
    if address and (server.public_url or server.host not in LOOPBACK):
        print(f"\nThe web app is at {address}. `{command} web` prints a link that signs you in.", flush=True)
    elif address:
        with suppress(NotAdmitted):
            owner = await mercury.people.admit(mercury.settings.auth.owner, Client())
            link = await mercury.sign_ins.link(address, owner.account, FIRST_LINK_MINUTES)
            print(f"\nOpen the web app. This link signs you in once; `{command} web` prints another.")
            print(f"\n  {link}", flush=True)
            has_a_screen = (
                sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
            )
            if opens_browser and has_a_screen and sys.stdout.isatty():
                threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()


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


def _own_command() -> str:
    is_module = sys.argv[0].endswith(".py")
    return f"{shlex.quote(sys.executable)} -m mercury_bot" if is_module else shlex.quote(sys.argv[0])


def _usage_hint(url: str, command: str) -> str:
    return f"""
Or talk to it from another terminal:

  {command} chat

  curl -N {url}/turn -H "Authorization: Bearer $({command} token)" \\
    -d '{{"text": "Hello!", "conversationId": "first"}}'
"""
