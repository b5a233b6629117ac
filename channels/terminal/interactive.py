"""`mercury chat`, which reads lines from a prompt or a pipe, and shows the answers and due reminders."""

import asyncio
import logging
import os
import sys
import termios
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.application import Application, in_terminal
from prompt_toolkit.completion import WordCompleter
from rich.console import Console
from rich.logging import RichHandler

from mercury_bot.channel import (
    Caller,
    Mercury,
    Message,
    NotAdmitted,
    Opening,
    Origin,
    TurnContext,
    clock,
    load_config,
    open_mercury,
)

from .turn_runner import CHANNEL, TurnRunner
from .views import MarkdownView, PlainView, printable

EXIT_COMMANDS = ("/exit", "/quit")
POLL_SECONDS = 2
LOOK_BACK = 20


async def chat_until_done(account: str | None, conversation: str) -> int:
    """Returns an exit status, which for piped input tells whether any line failed."""
    console = Console(highlight=False, markup=False, emoji=False)
    at_keyboard, status = sys.stdin.isatty() and console.is_terminal, 0
    if console.is_terminal:  # Logging through the console does not garble the answer being drawn.
        logging.basicConfig(
            format="%(message)s", handlers=[RichHandler(console=console, show_path=False)], force=True
        )
    async with open_mercury(load_config(os.environ)) as mercury:
        await mercury.sessions.start()
        runner = TurnRunner(mercury, account, conversation)
        caller = await runner.caller()
        if mercury.settings.model.is_starter:
            print(mercury.starter_hint(caller.catalog), file=sys.stderr)
        if at_keyboard:
            console.print(
                caller.say("/help lists the commands. Ctrl-C stops an answer; Ctrl-D leaves."), style="dim"
            )
            if not await _show_last_exchange(await runner.context(), conversation, console):
                with _no_echo(), MarkdownView(console, caller.catalog) as view:
                    await runner.send(view, Opening())
            mercury.scheduler.start(CHANNEL)
        watcher = ReminderWatcher(mercury, caller, conversation, console)
        async for line in _keyboard_lines(mercury, caller, watcher) if at_keyboard else _piped_lines():
            if line.strip() in EXIT_COMMANDS:
                break
            caller = watcher.caller = await runner.caller()
            if line.strip() and at_keyboard:
                with _no_echo(), MarkdownView(console, caller.catalog) as view:
                    await runner.send(view, Message(line))
            elif line.strip():
                status = await runner.send(PlainView(caller.catalog), Message(line)) or status
    return status


@contextmanager
def _no_echo() -> Iterator[None]:
    """Hides what is typed during an answer, so that it appears at the next prompt instead."""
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


async def _keyboard_lines(mercury: Mercury, caller: Caller, watcher: "ReminderWatcher") -> AsyncIterator[str]:
    summaries = {
        f"/{command.name}": caller.say(command.summary)
        for command in mercury.commands.for_roles(caller.roles)
    }
    completer = WordCompleter(list(summaries), meta_dict=summaries, sentence=True)
    session: PromptSession[str] = PromptSession("> ", completer=completer, reserve_space_for_menu=4)
    while True:
        try:
            yield await session.prompt_async(pre_run=lambda: watcher.watch(session.app))
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


async def _piped_lines() -> AsyncIterator[str]:
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        yield line.decode("utf-8-sig", "surrogateescape").rstrip("\r\n")


class ReminderWatcher:
    """Shows reminders and the answers to scheduled prompts above the prompt that waits for a line."""

    def __init__(self, mercury: Mercury, caller: Caller, conversation: str, console: Console) -> None:
        self._mercury = mercury
        self.caller = caller
        self._conversation = conversation
        self._console = console
        self._began_at = clock.now()
        self._seen = 0

    def watch(self, prompt: Application[str]) -> None:
        """Polls for new messages until the person enters a line at this prompt."""
        prompt.create_background_task(self._poll())

    async def _poll(self) -> None:
        waiting_since = clock.now()
        with suppress(NotAdmitted):  # The person sees the reason when they send their next line.
            while True:
                await self._show_new(self.caller, waiting_since)
                await asyncio.sleep(POLL_SECONDS)

    async def _show_new(self, caller: Caller, waiting_since: int) -> None:
        context = await TurnContext.open(self._mercury, Origin(caller, CHANNEL, None))
        transcript = context.archive.transcript(self._conversation)
        for position, entry in (await transcript.page(LOOK_BACK, backwards=True)).entries:
            # An ordinary answer from before this prompt was already shown while it streamed.
            since = self._began_at if entry.delivery else waiting_since
            if position > self._seen and entry.role == "assistant" and entry.created_at > since:
                self._seen = position
                async with in_terminal():
                    with MarkdownView(self._console, caller.catalog) as view:
                        view.write(entry.content)
