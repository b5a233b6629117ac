"""The terminal channel: `mercury chat` and `mercury run`. Each runs Mercury in its own process."""

import asyncio
import os
import sys
from typing import Annotated

import typer

from mercury_bot.cli.people import valid_account
from mercury_bot.settings import config
from mercury_bot.util import garbage_collection

Account = Annotated[
    str | None,
    typer.Option(
        "--as",
        metavar="ACCOUNT",
        callback=valid_account,
        help="Speak as this account, such as static:owner, not as the owner.",
    ),
]


def chat(
    account: Account = None,
    conversation: Annotated[
        str, typer.Option("--conversation", "-c", help="The conversation to go on with.")
    ] = "main",
) -> None:
    """Talk to Mercury in this terminal."""
    with garbage_collection.loading():
        from .interactive import chat_until_done

    _check(conversation)
    raise typer.Exit(asyncio.run(chat_until_done(config.load(os.environ), account, conversation)))


def run(
    message: Annotated[str, typer.Argument(help="What to say; - reads it from standard input.")],
    account: Account = None,
    conversation: Annotated[
        str | None,
        typer.Option("--conversation", "-c", help="Keep it in this conversation. Otherwise it is not kept."),
    ] = None,
    advise: Annotated[bool, typer.Option("--advise", help="Have the advisor write a note first.")] = False,
) -> None:
    """Print one answer. Exits with 1 if there is none."""
    with garbage_collection.loading():
        from .headless import answer_once

    _check(conversation)
    if message == "-":
        message = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    if not message.strip():
        raise typer.BadParameter("the message is empty")
    raise typer.Exit(
        asyncio.run(answer_once(config.load(os.environ), account, conversation, message, advise))
    )


def memory(
    words: Annotated[
        list[str] | None, typer.Argument(help="What follows /memory in a chat, such as: search tea")
    ] = None,
    account: Account = None,
) -> None:
    """Search, read and correct what Mercury remembers."""
    run(" ".join(("/memory", *(words or ()))), account)


def _check(conversation: str | None) -> None:
    from mercury_bot.conversations.archive import CONVERSATION_KEY

    if conversation is not None and not CONVERSATION_KEY.fullmatch(conversation):
        raise typer.BadParameter("use up to 128 letters, digits, - and _", param_hint="--conversation")
