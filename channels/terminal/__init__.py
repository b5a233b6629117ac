"""The terminal channel: `mercury chat` and `mercury run`. Each runs Mercury in its own process.

The core is imported inside each command, so that `mercury --help` stays quick.
"""

import asyncio
import sys
from typing import Annotated

import typer

Account = Annotated[
    str | None,
    typer.Option(
        "--as",
        metavar="ACCOUNT",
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
    from .interactive import chat_until_done

    _validate_options(account, conversation)
    raise typer.Exit(asyncio.run(chat_until_done(account, conversation)))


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
    from .turn_runner import answer_once

    _validate_options(account, conversation)
    if message == "-":
        message = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    if not message.strip():
        raise typer.BadParameter("the message is empty")
    raise typer.Exit(asyncio.run(answer_once(account, conversation, message, advise)))


def memory(
    words: Annotated[
        list[str] | None, typer.Argument(help="What follows /memory in a chat, such as: search tea")
    ] = None,
    account: Account = None,
) -> None:
    """Search, read and correct what Mercury remembers."""
    run(" ".join(("/memory", *(words or ()))), account)


def _validate_options(account: str | None, conversation: str | None) -> None:
    from mercury_bot.channel import CONVERSATION_KEY, is_account

    if account is not None and not is_account(account):
        raise typer.BadParameter("write PROVIDER:ID, such as static:owner", param_hint="'--as'")
    if conversation is not None and not CONVERSATION_KEY.fullmatch(conversation):
        raise typer.BadParameter("use up to 128 letters, digits, - and _", param_hint="--conversation")
