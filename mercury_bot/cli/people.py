"""The commands `mercury people` and `mercury web`. Both can run while a server is running."""

import asyncio
import os
import shlex
import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated

import typer

from mercury_bot.settings import config
from mercury_bot.util import clock, garbage_collection

if TYPE_CHECKING:
    from mercury_bot.admin import Admin
    from mercury_bot.app import Mercury
    from mercury_bot.people.rows import Person

app = typer.Typer(
    help="List and invite people, give them roles, link their accounts, and switch their access."
)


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
def list_people(
    seen: Annotated[bool, typer.Option("--seen", help="Show when each was last seen.")] = False,
) -> None:
    """List everyone who has talked to Mercury."""

    from mercury_bot.admin import people

    async def work(admin: "Admin") -> str:
        lines = []
        for each in await people.everyone(admin):
            person = each.person
            facts = {
                "name": each.name,
                "directory": person.directory_id,
                "roles": " ".join(each.roles),
                "access": "disabled" if person.disabled else "invited" if each.awaits_sign_in else None,
                "last seen": seen and person.last_seen_at and clock.iso(person.last_seen_at)[:10],
            }
            lines.append(" ".join(person.accounts) or f"(no account) {person.space.key}")
            lines += [f"  {label}: {value}" for label, value in facts.items() if value]
        return "\n".join(lines) or "Nobody has talked to Mercury yet."

    run_as_operator(work)


@app.command()
def invite(
    account: Annotated[
        str | None,
        typer.Argument(help="Lets in an account such as telegram:42, with no link."),
    ] = None,
    name: Annotated[str, typer.Option(help="What Mercury calls a new person.")] = "",
    role: Annotated[list[str] | None, typer.Option(help="A role to give. Repeat it for more.")] = None,
) -> None:
    """Print a one-time link that signs a new person in to the web app."""
    from mercury_bot.admin import people

    async def work(admin: "Admin") -> str:
        address = _web_app_address(admin.mercury)
        if account and ":" not in account:
            raise SystemExit(
                f"mercury: to invite by name, write: mercury people invite --name {shlex.quote(account)}"
            )
        if account:
            made = await people.let_in(admin, address, account, role or ())
        else:
            made = await people.invite(admin, address, name, role or ())
        if not made.url:
            return f"{made.account} is let in."
        print(
            f"This link signs in {made.account}, once, within {people.INVITATION_DAYS} days.", file=sys.stderr
        )
        return made.url

    run_as_operator(work)


@app.command()
def roles(
    account: Account,
    roles: Annotated[
        list[str] | None, typer.Argument(help="They replace those that were given before.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Take away all that were given.")] = False,
) -> None:
    """Show or give a person's roles. Those from the settings, the directory or an OIDC group stay."""
    from mercury_bot.admin import people
    from mercury_bot.admin.roles import in_use

    async def work(admin: "Admin") -> str:
        if roles or clear:
            await people.change(admin, account, roles=roles or ())
        person, everyone = await known_person(admin.mercury, account), admin.mercury.people
        held = sorted(everyone.roles(person, await everyone.member(person.accounts)))
        if unused := set(held) - set(known := await in_use(admin)):
            print(
                f"Nothing asks for {', '.join(sorted(unused))} yet. In use: {', '.join(known)}.",
                file=sys.stderr,
            )
        return ", ".join(held) or "No roles."

    run_as_operator(work)


@app.command()
def disable(account: Account) -> None:
    """Shut out the person who has this account, on all their accounts. Their data stays."""
    _set_disabled(account, disabled=True)


@app.command()
def enable(account: Account) -> None:
    """Let a disabled person in again."""
    _set_disabled(account, disabled=False)


@app.command()
def offboard(account: Account) -> None:
    """Disable a person, revoke their tokens and logins, and list what they had scheduled for others."""
    from mercury_bot.admin import people

    async def work(admin: "Admin") -> str:
        lines = [f"{account} is disabled. Their tokens and logins are revoked."]
        for each in await people.offboard(admin, account):
            kind, due = "prompt" if each.is_prompt else "reminder", clock.iso(each.schedule.due_at)
            lines.append(f"Scheduled: a {kind} for {each.recipient}, next at {due}")
        lines.append(f"To give them their data: {people.export_command(account)}")
        return "\n".join((*lines, f"To erase it: mercury people erase {shlex.quote(account)}"))

    run_as_operator(work)


@app.command()
def erase(
    account: Account, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Erase all that Mercury holds of a person who has been offboarded or disabled."""
    from mercury_bot.admin import people

    async def work(admin: "Admin") -> str:
        await people.erase(admin, account)
        return "Erased."

    if yes or typer.confirm(f"Erase all data of {account} and its linked accounts, for good?", abort=True):
        run_as_operator(work)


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
    from mercury_bot.people.audit import OPERATOR

    async def work(mercury: "Mercury") -> str:
        person = await known_person(mercury, account)
        await mercury.sign_ins.revoke(OPERATOR, person.accounts)
        return f"Signed out {' '.join(person.accounts)}"

    run_with_mercury(work)


def web(account: AsAccount = None) -> None:
    """Print a one-time link that signs a person in to the web app."""
    from mercury_bot.people import Client, Standing

    async def work(mercury: "Mercury") -> str:
        if not (address := _web_app_address(mercury)):
            raise config.ConfigError("Sign-in links are off. Remove auth.web_links, or set it to true.")
        caller = await mercury.people.admit(account or mercury.settings.auth.owner, Client(), Standing.LISTED)
        return await mercury.sign_ins.link(address, caller.account)

    run_with_mercury(work)


def _web_app_address(mercury: "Mercury") -> str | None:
    server = mercury.settings.server
    return None if mercury.settings.auth.web_links is False else server.address_for_browsers(server.port)


def _set_disabled(account: str, disabled: bool) -> None:
    from mercury_bot.admin import people

    async def work(admin: "Admin") -> str:
        person = await known_person(admin.mercury, account)
        await people.change(admin, account, disabled)
        return f"{'Disabled' if disabled else 'Enabled'} {' '.join(person.accounts)}"

    run_as_operator(work)


async def known_person(mercury: "Mercury", account: str) -> "Person":
    from mercury_bot.i18n import UserError

    if person := await mercury.people.find(account):
        return person
    raise UserError(f"Mercury has not seen {account}. `mercury people` lists those it has.")


def run_as_operator(work: Callable[["Admin"], Awaitable[str | None]]) -> None:
    from mercury_bot.admin import Admin

    run_with_mercury(lambda mercury: work(Admin(mercury, None)))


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
