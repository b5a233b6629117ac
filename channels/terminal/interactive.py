"""`mercury chat`."""

import asyncio
import logging
import os
import sys
import termios
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from rich.console import Console
from rich.logging import RichHandler

from mercury_bot.channel import Caller, Mercury, Message, Opening, TurnContext, load_config, open_mercury

from .arrivals import Arrivals
from .seat import CHANNEL, Seat
from .views import MarkdownView, PlainView, printable

LEAVE = ("/exit", "/quit")


async def chat_until_done(account: str | None, conversation: str) -> int:
    """Returns an exit status, which for piped input tells whether any line failed."""
    console = Console(highlight=False, markup=False, emoji=False)
    at_keyboard, status = sys.stdin.isatty() and console.is_terminal, 0
    if console.is_terminal:  # through the console, a log line does not tear the answer being drawn
        logging.basicConfig(
            format="%(message)s", handlers=[RichHandler(console=console, show_path=False)], force=True
        )
    async with open_mercury(load_config(os.environ)) as mercury:
        await mercury.sessions.start()
        seat = Seat(mercury, account, conversation)
        caller = await seat.caller()
        if mercury.settings.model.is_starter:
            print(mercury.starter_hint(caller.catalog), file=sys.stderr)
        if at_keyboard:
            console.print(
                caller.say("/help lists the commands. Ctrl-C stops an answer; Ctrl-D leaves."), style="dim"
            )
            if not await _show_last_exchange(await seat.context(), conversation, console):
                with _no_echo(), MarkdownView(console, caller.catalog) as view:
                    await seat.send(view, Opening())
            mercury.scheduler.start(CHANNEL)
        arrivals = Arrivals(mercury, caller, conversation, console)
        async for line in _typed(mercury, caller, arrivals) if at_keyboard else _piped():
            if line.strip() in LEAVE:
                break
            caller = arrivals.caller = await seat.caller()
            if line.strip() and at_keyboard:
                with _no_echo(), MarkdownView(console, caller.catalog) as view:
                    await seat.send(view, Message(line))
            elif line.strip():
                status = await seat.send(PlainView(caller.catalog), Message(line)) or status
    return status


@contextmanager
def _no_echo() -> Iterator[None]:
    """What is typed during an answer waits for the next prompt, instead of landing in the answer."""
    before = termios.tcgetattr(sys.stdin)
    termios.tcsetattr(sys.stdin, termios.TCSANOW, [*before[:3], before[3] & ~termios.ECHO, *before[4:]])
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


async def _show_last_exchange(context: TurnContext, conversation: str, console: Console) -> bool:
    tail = await context.archive.transcript(conversation).tail(0)
    for _, entry in tail.entries:
        if entry.role == "user":
            console.print(f"> {printable(entry.content)}", style="dim")
        else:
            with MarkdownView(console, context.caller.catalog) as view:
                view.write(entry.content)
    return bool(tail.entries)


async def _typed(mercury: Mercury, caller: Caller, arrivals: Arrivals) -> AsyncIterator[str]:
    summaries = {
        f"/{command.name}": caller.say(command.summary)
        for command in mercury.commands.for_roles(caller.roles)
    }
    completer = WordCompleter(list(summaries), meta_dict=summaries, sentence=True)
    session: PromptSession[str] = PromptSession("> ", completer=completer, reserve_space_for_menu=4)
    while True:
        try:
            yield await session.prompt_async(pre_run=lambda: arrivals.watch(session.app))
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


async def _piped() -> AsyncIterator[str]:
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        yield line.decode("utf-8-sig", "surrogateescape").rstrip("\r\n")
