"""The commands `mercury people` and `mercury web`. Both can run while a server is running."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated

import typer

from mercury_bot.settings import config
from mercury_bot.util import garbage_collection

if TYPE_CHECKING:
    from mercury_bot.app import Mercury
    from mercury_bot.people.rows import Person

app = typer.Typer(help="List people, link and unlink their accounts, and switch their access.")


def valid_account(account: str | None) -> str | None:
    from mercury_bot.settings.fields import is_account

    if account is not None and not is_account(account):
        raise typer.BadParameter("write PROVIDER:ID, such as static:owner")
    return account


Account = Annotated[str, typer.Argument(callback=valid_account, help="Such as static:owner.")]
AsAccount = Annotated[
    str | None,
    typer.Option(
        "--as", metavar="ACCOUNT", callback=valid_account, help="Such as telegram:42. The owner if left out."
    ),
]


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_people()


@app.command("list")
def list_people() -> None:
    """List everyone who has talked to Mercury."""

    async def work(mercury: "Mercury") -> str:
        lines = []
        for person in await mercury.people.everyone():
            roles = mercury.people.roles(person, await mercury.people.member(person.accounts))
            facts = {
                "name": person.name,
                "directory": person.directory_id,
                "roles": " ".join(sorted(roles)),
                "access": "disabled" if person.disabled else None,
            }
            lines.append(" ".join(person.accounts) or f"(no account) {person.space.key}")
            lines += [f"  {label}: {value}" for label, value in facts.items() if value]
        return "\n".join(lines) or "Nobody has talked to Mercury yet."

    run_with_mercury(work)


@app.command()
def disable(account: Account) -> None:
    """Shut out the person who has this account, on all their accounts. Their data stays."""
    _set_disabled(account, disabled=True)


@app.command()
def enable(account: Account) -> None:
    """Let a disabled person in again."""
    _set_disabled(account, disabled=False)


@app.command()
def link(account: Account, into: Account) -> None:
    """Merge ACCOUNT, and all that it has, into the person who has INTO."""

    async def work(mercury: "Mercury") -> str:
        await mercury.linking.link(account, await known_person(mercury, into))
        return f"One person now: {' '.join((await known_person(mercury, into)).accounts)}"

    run_with_mercury(work)


@app.command()
def unlink(account: Account) -> None:
    """Make an account a person of its own. Within seven days of its link, it takes back what it brought."""

    async def work(mercury: "Mercury") -> str:
        left, took_data = await mercury.linking.unlink(await known_person(mercury, account), account)
        return (
            f"Unlinked {' '.join(left)}, {'with what came with the link' if took_data else 'with no data'}."
        )

    run_with_mercury(work)


@app.command()
def sign_out(account: Account) -> None:
    """Revoke every web token and sign-in link that Mercury issued to this person."""

    async def work(mercury: "Mercury") -> str:
        person = await known_person(mercury, account)
        await mercury.sign_ins.revoke(person.accounts)
        return f"Signed out {' '.join(person.accounts)}"

    run_with_mercury(work)


def web(account: AsAccount = None) -> None:
    """Print a one-time link that signs a person in to the web app."""
    from mercury_bot.people import Client, Standing

    async def work(mercury: "Mercury") -> str:
        server, auth = mercury.settings.server, mercury.settings.auth
        if auth.web_links is False:
            raise config.ConfigError("Sign-in links are off. Remove auth.web_links, or set it to true.")
        caller = await mercury.people.admit(account or auth.owner, Client(), Standing.LISTED)
        return await mercury.sign_ins.link(server.address_for_browsers(server.port), caller.account)

    run_with_mercury(work)


def _set_disabled(account: str, disabled: bool) -> None:
    async def work(mercury: "Mercury") -> str:
        person = await known_person(mercury, account)
        await mercury.people.set_disabled(account, disabled)
        return f"{'Disabled' if disabled else 'Enabled'} {' '.join(person.accounts)}"

    run_with_mercury(work)


async def known_person(mercury: "Mercury", account: str) -> "Person":
    from mercury_bot.i18n import UserError

    if person := await mercury.people.find(account):
        return person
    raise UserError(f"Mercury has not seen {account}. `mercury people` lists those it has.")


def run_with_mercury(work: Callable[["Mercury"], Awaitable[str | None]]) -> None:
    with garbage_collection.paused():
        from mercury_bot.app import open_mercury
    from mercury_bot.i18n import UserError
    from mercury_bot.store import StoreError

    async def opened() -> str | None:
        async with open_mercury(configuration) as mercury:
            return await work(mercury)

    configuration = config.load(os.environ)
    try:
        if (report := asyncio.run(opened())) is not None:
            print(report)
    except (UserError, StoreError) as problem:
        raise SystemExit(f"mercury: {problem}") from None
