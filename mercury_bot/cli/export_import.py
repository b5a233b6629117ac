"""The commands `mercury export` and `mercury import`. Both can run while a server is running."""

import asyncio
import io
import shutil
import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from mercury_bot.cli.people import AsAccount, known_person, run_with_mercury

if TYPE_CHECKING:
    from mercury_bot.app import Mercury
    from mercury_bot.memory import Memory
    from mercury_bot.memory.transfer.importing import ImportReport

MOST_PROBLEMS_SHOWN = 50


def export(account: AsAccount = None) -> None:
    """Print all that Mercury holds of a person, as JSON Lines."""
    from mercury_bot.memory.transfer import exporting
    from mercury_bot.people import audit

    left_out: list[str] = []

    async def work(mercury: "Mercury") -> None:
        person = await known_person(mercury, whose := account or mercury.settings.auth.owner)
        await audit.record_export(mercury.database, audit.OPERATOR, whose)
        async for lines in exporting.export(mercury.memories.of(person.space), person, left_out):
            sys.stdout.buffer.write(lines.encode())

    run_with_mercury(work)
    if left_out:
        raise SystemExit(
            f"mercury: left out, since they are not UTF-8 text of at most 1 MB: {', '.join(left_out)}"
        )


def import_(
    files: Annotated[
        list[typer.FileBinaryRead],
        typer.Argument(
            metavar="FILE...",
            help="JSON Lines, or ChatGPT's or Claude's zip or conversations.json; - reads standard input.",
        ),
    ],
    account: AsAccount = None,
) -> None:
    """Add an export to a person's data. Safe to repeat. Exits with 1 if a row or a conversation was bad."""
    from mercury_bot.memory import Memory
    from mercury_bot.people import Audience, Client, Standing

    problems: list[str] = []

    async def work(mercury: "Mercury") -> None:
        if account and not await mercury.people.find(account):
            print(f"Mercury has not seen {account}, so this goes to a new person.", file=sys.stderr)
        caller = await mercury.people.admit(account or mercury.settings.auth.owner, Client(), Standing.LISTED)
        memory = await Memory.open(mercury.memories, Audience(caller))
        for file in files:
            content, has_chats = await asyncio.to_thread(_opened, file)
            found = await (_import_chats if has_chats else _import_lines)(memory, content)
            problems.extend(f"mercury: {file.name}, {each}" for each in found[:MOST_PROBLEMS_SHOWN])
        if problem := mercury.embeddings.problem:
            print(f"Searchable by words only for now: {problem}", file=sys.stderr)

    run_with_mercury(work)
    for problem in problems:
        print(problem, file=sys.stderr)
    raise typer.Exit(bool(problems))


def _opened(file: BinaryIO) -> tuple[BinaryIO, bool]:
    """Returns the file, or a copy of a pipe, and whether it comes from ChatGPT or Claude."""
    from mercury_bot.attachments.spool import CHUNK_BYTES, new_spool, read_start
    from mercury_bot.memory.transfer.chats import is_chat_export

    if not file.seekable():
        shutil.copyfileobj(file, copy := new_spool())
        file = copy
    has_chats = is_chat_export(read_start(file, CHUNK_BYTES))
    file.seek(0)
    return file, has_chats


async def _import_lines(memory: "Memory", file: BinaryIO) -> list[str]:
    """Prints a summary, and returns the problems."""
    from mercury_bot.memory.transfer import importing

    report, lines = importing.ImportReport(), io.TextIOWrapper(file, "utf-8-sig", "surrogateescape")
    rows = await asyncio.to_thread(importing.parse, lines, report)
    await importing.Importer(memory, rows, report, _show_progress).run()
    print(_summary(report))
    return [f"line {number}: {problem}" for number, problem in sorted(report.errors.items())]


async def _import_chats(memory: "Memory", file: BinaryIO) -> list[str]:
    """Prints a summary, and returns the problems."""
    from mercury_bot.memory.transfer.chats import import_chats

    report = await import_chats(memory, file, memory.caller.english, _show_progress)
    if not memory.store.embeddings.is_off:
        await memory.store.messages.embed_all(partial(_show_progress, "indexing messages"))
    print(
        f"Added conversations: {report.conversations}, messages: {report.messages}. "
        f"Messages already there: {report.known}."
    )
    for kind, count in report.kinds_left_out:
        print(f"Skipped: {kind.value}: {count}")
    return [f"conversation {number}: {reason}" for number, reason in report.problems]


def _show_progress(stage: str, done: int, total: int) -> None:
    overwrites = sys.stderr.isatty() and done < total
    print(f"{stage}: {done}/{total}", file=sys.stderr, end="\r" if overwrites else "\n", flush=True)


def _summary(report: "ImportReport") -> str:
    added = ", ".join(f"{kind}: {count}" for kind, count in report.added.items() if count) or "nothing"
    return f"Added {added}. Already there: {report.known}. Bad rows, skipped: {len(report.errors)}."
