"""The commands `mercury export` and `mercury import`. Both can run while a server is running."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from mercury_bot.cli.people import AsAccount, known_person, run_with_mercury

if TYPE_CHECKING:
    from mercury_bot.app import Mercury
    from mercury_bot.memory.transfer.importing import ImportReport

MOST_PROBLEMS_SHOWN = 50


def export(account: AsAccount = None) -> None:
    """Print all that Mercury holds of a person, as JSON Lines."""
    from mercury_bot.memory.transfer import exporting
    from mercury_bot.people import audit

    left_out: list[str] = []

    async def work(mercury: "Mercury") -> None:
        person = await known_person(mercury, whose := account or mercury.settings.auth.owner)
        await mercury.database.write(audit.record, audit.OPERATOR, audit.Action.EXPORTED, whose)
        async for lines in exporting.export(mercury.memories.of(person.space), person, left_out):
            sys.stdout.buffer.write(lines.encode())

    run_with_mercury(work)
    if left_out:
        raise SystemExit(
            f"mercury: left out, since they are not UTF-8 text of at most 1 MB: {', '.join(left_out)}"
        )


def import_(
    file: Annotated[
        typer.FileText,
        typer.Argument(
            encoding="utf-8-sig", errors="surrogateescape", help="JSON Lines; - reads standard input."
        ),
    ],
    account: AsAccount = None,
) -> None:
    """Add an export's rows to a person's data. Safe to repeat. Exits with 1 if a row was bad."""
    from mercury_bot.memory import Memory
    from mercury_bot.memory.transfer import importing
    from mercury_bot.people import Audience, Client, Standing

    report = importing.ImportReport()
    rows = importing.parse(file, report)

    async def work(mercury: "Mercury") -> str:
        caller = await mercury.people.admit(account or mercury.settings.auth.owner, Client(), Standing.LISTED)
        await importing.Importer(
            await Memory.open(mercury.memories, Audience(caller)), rows, report, _show_progress
        ).run()
        if problem := mercury.embeddings.problem:
            print(f"Searchable by words only for now: {problem}", file=sys.stderr)
        return _summary(report)

    run_with_mercury(work)
    for number, problem in sorted(report.errors.items())[:MOST_PROBLEMS_SHOWN]:
        print(f"mercury: {file.name}, line {number}: {problem}", file=sys.stderr)
    raise typer.Exit(bool(report.errors))


def _show_progress(stage: str, done: int, total: int) -> None:
    overwrites = sys.stderr.isatty() and done < total
    print(f"{stage}: {done}/{total}", file=sys.stderr, end="\r" if overwrites else "\n", flush=True)


def _summary(report: "ImportReport") -> str:
    added = ", ".join(f"{kind}: {count}" for kind, count in report.added.items() if count) or "nothing"
    return f"Added {added}. Already there: {report.known}. Bad rows, skipped: {len(report.errors)}."
