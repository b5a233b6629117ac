"""Finds the people who use Mercury but whom the settings now shut out, and names the setting."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable

from mercury_bot.app import Mercury, directory_of
from mercury_bot.people import Directory, Standing
from mercury_bot.people.admission import is_let_in_by_invitation, is_let_in_by_standing
from mercury_bot.people.rows import Person
from mercury_bot.settings import Section, Settings
from mercury_bot.util import clock
from mercury_bot.util.entry_points import entry_points_in

log = logging.getLogger(__name__)

GROUP = "mercury_bot.standing"
ACTIVE_DAYS = 30
MOST_NAMED = 10

BestStanding = Callable[[Section, str], Standing]
"""Returns the best standing that a channel's settings allow an account, without asking the platform."""


async def warn_at_start(mercury: Mercury) -> None:
    directory = directory_of(mercury.plugins.all, mercury.settings)
    try:
        for warning, fix in await find(
            await mercury.people.everyone(), directory, mercury.config, mercury.settings
        ):
            log.warning("%s %s", warning, fix)
    except Exception as error:
        log.warning("Could not check whether the settings shut anyone out: %r", error)


async def find(
    people: Iterable[Person], directory: Directory | None, config: Section, settings: Settings
) -> list[tuple[str, str]]:
    """Returns a warning and its fix for each setting that shuts out someone who was active lately."""
    channels = await asyncio.to_thread(lambda: {point.name: point.load() for point in entry_points_in(GROUP)})

    def standing_of(account: str) -> Standing:
        if (provider := account.partition(":")[0]) in channels:
            best_standing: BestStanding = channels[provider]
            return best_standing(config.child("channels").child(provider), account)
        if settings.auth.decides_on(account):
            return Standing.SIGNED_IN if settings.auth.can_sign_in(account) else Standing.STRANGER
        return Standing.LISTED  # Nothing is known of a plugin's channel.

    shut_out: defaultdict[str, list[str]] = defaultdict(list)
    for person in filter(_is_active, people):
        standings = {standing_of(account) for account in person.accounts}
        is_admitted = (
            is_let_in_by_invitation(person, settings.auth)
            or any(is_let_in_by_standing(each, directory is not None, settings) for each in standings)
            or (directory and any([await directory.find(account) for account in person.accounts]))
        )
        if not is_admitted:
            account = person.accounts[0]
            is_unlisted = directory and (person.directory_id or Standing.SIGNED_IN in standings)
            shut_out[_directory_setting(settings) if is_unlisted else _setting_for(account)].append(account)
    return [
        _warning(setting, accounts, setting == _directory_setting(settings))
        for setting, accounts in shut_out.items()
    ]


def _is_active(person: Person) -> bool:
    is_recent = clock.now() - (person.last_seen_at or 0) < ACTIVE_DAYS * clock.DAY
    return is_recent and bool(person.accounts) and not person.disabled


def _directory_setting(settings: Settings) -> str:
    is_listed_here = settings.directory.people is not None
    return "directory.people (DIRECTORY_STATIC_PEOPLE)" if is_listed_here else "The plugin's directory"


def _setting_for(account: str) -> str:
    provider = account.partition(":")[0]
    if provider.startswith("oidc"):
        return "OIDC_ISSUER" if provider == "oidc" else "auth.more_issuers"
    return (
        "auth.static_tokens (AUTH_STATIC_TOKENS)"
        if provider == "static"
        else f"{provider.upper()}_ALLOWED_USERS"
    )


def _warning(setting: str, accounts: list[str], is_the_directory: bool) -> tuple[str, str]:
    named = ", ".join(accounts[:MOST_NAMED])
    if len(accounts) > MOST_NAMED:
        named += f" and {len(accounts) - MOST_NAMED} more"
    other_fix = ', or set access.unknown = "allow". Roles need no directory' if is_the_directory else ""
    return (
        f"{setting} shuts out {named}, who used Mercury in the last {ACTIVE_DAYS} days.",
        f"Add them there{other_fix}. If they have left, run: mercury people offboard ACCOUNT",
    )
