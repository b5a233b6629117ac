"""The commands of `mercury knowledge`. All of them can run while a server is running."""

import re
import shlex
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from mercury_bot.cli.people import run_with_mercury, valid_account

if TYPE_CHECKING:
    from mercury_bot.app import Mercury
    from mercury_bot.knowledge.sources import Source

MOST_FAILURES_SHOWN = 20
EXCERPT_CHARS = 300
_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f-\x9f]")

app = typer.Typer(help="Add, sync and search the team's documents.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The source's name.")]
Room = Annotated[
    str, typer.Argument(callback=valid_account, help="The chat app and the room's id, such as slack:C0123.")
]


@app.command()
def add(
    address: Annotated[
        str,
        typer.Argument(help="A folder, a file, a git address, a website, a Slack export, or slack:#channel."),
    ],
    name: Annotated[str, typer.Option(help="By default, the last part of the address.")] = "",
    role: Annotated[str | None, typer.Option(help="Only people with this role may read it.")] = None,
) -> None:
    """Add a source, and return once all of it is searchable."""
    from mercury_bot.knowledge.management import Management

    async def work(mercury: "Mercury") -> None:
        management = Management(mercury.knowledge)
        source = await management.add(address, name, role)
        if await _sync(mercury, source):
            return _print_readers(source)
        if not (await management.named(source.name)).documents:
            await management.remove(source.name)
            raise SystemExit("mercury: nothing was added.")
        raise typer.Exit(1)

    run_with_mercury(work)


@app.command()
def sync(name: Annotated[str, typer.Argument(help="All of them if left out.")] = "") -> None:
    """Read what has changed, and return once it is searchable. Exits with 1 if a source cannot be reached."""
    from mercury_bot.knowledge.management import Management

    async def work(mercury: "Mercury") -> None:
        management = Management(mercury.knowledge)
        chosen = [await management.named(name)] if name else await management.all()
        if not all([await _sync(mercury, each) for each in chosen]):
            raise typer.Exit(1)

    run_with_mercury(work)


@app.command("list")
def list_sources() -> None:
    """List every source, its state, and the files that could not be read."""
    from mercury_bot.knowledge.management import Management
    from mercury_bot.knowledge.status import statuses
    from mercury_bot.util import clock

    async def work(mercury: "Mercury") -> None:
        await mercury.knowledge.refresh_wiki()
        for status in await statuses(mercury.knowledge, await Management(mercury.knowledge).all()):
            source = status.source
            print(
                f"{source.name}: {_count(source.documents, 'document')}, {_count(source.passages, 'passage')}"
            )
            facts = {
                source.kind: source.address,
                "readers": _readers(source),
                "granted to": ", ".join(each.replace("-", ":", 1) for each in status.rooms),
                "state": ". ".join(map(str, filter(None, (status.label, status.problem)))),
                "synced": source.synced_at and clock.iso(source.synced_at),
            }
            _print([f"  {label}: {value}" for label, value in facts.items() if value])
            await _print_failures(mercury, source, status.failures)

    run_with_mercury(work)


@app.command()
def search(
    words: Annotated[list[str], typer.Argument(help="A question, or a few words.")],
    source: Annotated[str, typer.Option(help="Search only this source.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=100)] = 5,
    account: Annotated[
        str | None,
        typer.Option(
            "--as", metavar="ACCOUNT", callback=valid_account, help="Search only what their roles allow."
        ),
    ] = None,
) -> None:
    """Print the passages that best match, as the model would get them."""
    from mercury_bot.knowledge import sources
    from mercury_bot.knowledge.api import PATIENCE_SECONDS
    from mercury_bot.knowledge.search import Search
    from mercury_bot.people import Audience, Client, Standing

    async def work(mercury: "Mercury") -> None:
        await mercury.knowledge.refresh_wiki()
        among = await mercury.database.read(sources.every)
        if account:
            audience = Audience(await mercury.people.admit(account, Client(), Standing.LISTED))
            among = await mercury.database.read(sources.readable, audience)
        among = [sources.named(among, source)] if source else among
        query = Search(mercury.knowledge, mercury.database, among, " ".join(words), mercury.settings.language)
        found = (await query.reranked(await query.matches(limit, PATIENCE_SECONDS), PATIENCE_SECONDS))[:limit]
        for number, each in enumerate((match.passage for match in found), 1):
            place = ", ".join(filter(None, (f"{each.source}/{each.path}", each.location)))
            _print([f"{number}. {place}", f"   {each.excerpt(EXCERPT_CHARS)}"])
        _print([] if found else ["Nothing matches."])

    run_with_mercury(work)


@app.command()
def remove(name: Name) -> None:
    """Delete a source with its passages and vectors. The original files stay."""
    from mercury_bot.knowledge.management import Management

    async def work(mercury: "Mercury") -> str:
        await Management(mercury.knowledge).remove(name)
        await mercury.embeddings.run_deletions()
        return f"Removed {name}."

    run_with_mercury(work)


@app.command("role")
def set_role(
    name: Name, role: Annotated[str | None, typer.Argument(help="The whole team if left out.")] = None
) -> None:
    """Keep a source to the people who have a role."""
    from mercury_bot.knowledge.management import Management

    async def work(mercury: "Mercury") -> None:
        _print_readers(await Management(mercury.knowledge).set_role(name, role))

    run_with_mercury(work)


@app.command()
def grant(name: Name, room: Room) -> None:
    """Let everyone in a room, guests too, get answers from a source."""
    _set_granted(name, room, is_granted=True)


@app.command()
def revoke(name: Name, room: Room) -> None:
    """End a room's grant of a source."""
    _set_granted(name, room, is_granted=False)


def _set_granted(name: str, room: str, is_granted: bool) -> None:
    from mercury_bot.knowledge.management import Management
    from mercury_bot.store import Space

    async def work(mercury: "Mercury") -> str:
        await Management(mercury.knowledge).set_granted(
            name, Space.of_room(room.replace(":", "-", 1)), is_granted
        )
        return f"{room} {'may now read' if is_granted else 'has no grant of'} {name}."

    run_with_mercury(work)


async def _sync(mercury: "Mercury", source: "Source") -> bool:
    """Returns False if the source could not be read to its end."""
    from mercury_bot.knowledge import sources

    base = mercury.knowledge
    if source.kind != sources.UPLOADS:
        if not (
            report := await base.sync(source, lambda done: _show_progress(f"{source.name}: read {done}"))
        ):
            await mercury.knowledge.database.write(sources.change, source.id, tried_at=None)
            print(f"{source.name}: a running server that has {source.kind} will read it within seconds.")
            return True
        counts = ", ".join(
            f"{getattr(report, each)} {each}" for each in ("read", "unchanged", "deleted", "failed")
        )
        _show_progress("")
        print(f"{source.name}: {counts}.", flush=True)
        await _print_failures(mercury, source, report.failed)
        if report.problem:
            _print([f"mercury: {source.name}: {report.problem}"], is_error=True)
            return False
    if not mercury.embeddings.is_off:
        _show_progress("Loading the search models. The first time, that takes a few minutes.")
        is_done = await base.vectors.catch_up(
            source.id,
            lambda done, total: _show_progress(f"{source.name}: embedded {done} of {total} passages"),
        )
        _show_progress("")
        if not is_done:
            print(f"Searchable by words only for now: {mercury.embeddings.problem}", file=sys.stderr)
    _show_progress("Loading the re-ranker.")
    await base.reranker.load()
    _show_progress("")
    return True


def _print_readers(source: "Source") -> None:
    print(f"{source.name} can be read by {_readers(source)}.")
    if source.role:
        print(
            f"To give it to someone: mercury people roles ACCOUNT {shlex.quote(source.role)}", file=sys.stderr
        )


def _readers(source: "Source") -> str:
    return f"the role {source.role}" if source.role else "the whole team"


async def _print_failures(mercury: "Mercury", source: "Source", count: int) -> None:
    from mercury_bot.knowledge import documents

    failed = (
        await mercury.database.read(documents.listing, source, True, "", MOST_FAILURES_SHOWN) if count else []
    )
    more = [f"  and {count - len(failed)} more, which the web app lists."] if count > len(failed) else []
    _print([*(f"  not read: {each.path}: {each.problem}" for each in failed), *more])


def _print(lines: Sequence[str], is_error: bool = False) -> None:
    """A document may hold control characters, which a terminal would obey."""
    for line in lines:
        print(_CONTROL.sub(" ", line), file=sys.stderr if is_error else sys.stdout)


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
