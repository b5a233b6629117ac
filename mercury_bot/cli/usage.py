"""The commands `mercury usage` and `mercury audit`. Both can run while a server is running."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from mercury_bot.cli.people import run_as_operator, valid_account
from mercury_bot.util import clock
from mercury_bot.util.spreadsheet import BYTE_ORDER_MARK

if TYPE_CHECKING:
    from mercury_bot.admin import Admin

app = typer.Typer(help="Show who uses how many tokens and at what cost, and set budgets.")

AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV for a spreadsheet.")]
SHOWN_ENTRIES = 50
NO_NAME = {"person": "(erased people)", "room": "(outside rooms)"}


class By(StrEnum):
    person = "person"
    room = "room"
    model = "model"
    day = "day"


@app.callback(invoke_without_command=True)
def report(
    context: typer.Context,
    by: Annotated[By, typer.Option(help="What each line stands for.")] = By.person,
    days: Annotated[int, typer.Option(min=1, help="How many days, up to today.")] = 30,
    csv: AsCsv = False,
) -> None:
    if context.invoked_subcommand:
        return
    from mercury_bot.admin import usage

    async def work(admin: "Admin") -> None:
        found = await usage.report(admin, by.value, days)
        if csv:
            return _print_csv(found.as_csv())
        rows = [
            (
                str(line.of) or NO_NAME[by],
                *(f"{count:,}" for count in (line.turns, line.input_tokens, line.output_tokens)),
                "" if line.cost is None else f"{'>' if line.unpriced_tokens else ''}{line.cost:,.2f}",
            )
            for line in found.lines
        ]
        if by is By.model and (unpriced := [line.of.id for line in found.lines if line.unpriced_tokens]):
            print(f"usage.prices has no price for {', '.join(unpriced)}.", file=sys.stderr)
        print(f"From {found.first_day} to {found.last_day}:")
        _print_table(
            (by.title(), "Turns", "Read", "Written", f"Cost ({found.currency})"), rows, numbers_from=1
        )

    run_as_operator(work)


@app.command()
def budget(
    tokens: Annotated[
        str | None, typer.Argument(help="A number of tokens, or none to remove the budget.")
    ] = None,
    person: Annotated[
        str | None,
        typer.Option(metavar="ACCOUNT", callback=valid_account, help="Set this person's, for a day."),
    ] = None,
    room: Annotated[str, typer.Option(help="Set this room's, for a day. Such as slack:C024BE91L.")] = "",
) -> None:
    """List the budgets, or set one: by default the instance's, for a month."""
    from mercury_bot.admin import usage

    if person and room:
        raise typer.BadParameter("give --person or --room, not both")
    if tokens not in (None, "none") and not str(tokens).isdecimal():
        raise typer.BadParameter("write a whole number in digits alone, or none", param_hint="TOKENS")

    async def work(admin: "Admin") -> None:
        if tokens:
            limit = None if tokens == "none" else int(tokens)
            await usage.set_budget(admin, limit, person or "", room.replace(":", "-", 1))
        rows = [
            (
                str(each.of) or "The instance",
                "day" if each.of.id else "month",
                f"{each.tokens:,}",
                f"{each.spent:,}",
            )
            for each in await usage.all_budgets(admin)
        ]
        if (default := admin.mercury.settings.usage.daily_tokens) is not None:
            rows.append(("Each other person", "day", f"{default:,}", ""))
        _print_table(("For", "Each", "Tokens", "Used"), rows, numbers_from=2)

    run_as_operator(work)


def audit(
    account: Annotated[str | None, typer.Option(callback=valid_account, help="Only this person's.")] = None,
    action: Annotated[str, typer.Option(help="Only this action, such as roles or source.")] = "",
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="By default 50, or all for CSV.")
    ] = None,
    csv: AsCsv = False,
) -> None:
    """Print the newest entries of the audit log: who did what, and when."""
    from mercury_bot.admin import audit_log

    if action and action not in (actions := sorted({*audit_log.LABELS, "source"})):
        raise typer.BadParameter(f"write one of {', '.join(actions)}", param_hint="--action")

    async def work(admin: "Admin") -> None:
        most = limit or (None if csv else SHOWN_ENTRIES)
        lines = await audit_log.newest(admin, most, None, account or "", action)
        if len(lines) == most:
            print(f"These are the newest {most}. --limit shows more.", file=sys.stderr)
        if csv:
            return _print_csv(audit_log.csv_of(lines, with_header=True))
        rows = [
            (clock.iso(e.created_at)[:19], str(e.actor), e.action, str(e.subject), e.detail) for e in lines
        ]
        _print_table(("Time (UTC)", "Who", "Action", "On", "Detail"), rows)

    run_as_operator(work)


def _print_csv(text: str) -> None:
    sys.stdout.buffer.write((BYTE_ORDER_MARK + text).encode())


def _print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], numbers_from: int | None = None
) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=None, pad_edge=False)
    for column in table.columns[numbers_from:] if numbers_from else ():
        column.justify = "right"
    for row in rows:
        table.add_row(*row)
    # The width is that of the table, so that no id is cut.
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(
        table if rows else "There is none."
    )
