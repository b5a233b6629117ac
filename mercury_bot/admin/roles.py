"""Reads the roles that an admin typed, in the light of those that give access to something."""

import re
from collections.abc import Collection, Iterable, Iterator

from mercury_bot.admin.context import Admin
from mercury_bot.i18n import N_, UserError
from mercury_bot.knowledge import sources
from mercury_bot.people.roles import ADMIN, valid_role
from mercury_bot.settings.schema import ALL_MEMBERS

MOST_ROLES = 50


async def in_use(admin: Admin) -> list[str]:
    """Returns the roles that a source, a plugin, an MCP server or a setting asks for."""
    mercury = admin.mercury
    plugins = (*mercury.plugins.all, *mercury.plugins.mcp.plugins_for())
    asked_for = {source.role for source in await admin.database.read(sources.every) if source.role}
    asked_for |= {plugin.role for plugin in plugins if plugin.role}
    return sorted(asked_for | {ADMIN, mercury.settings.team.memory_writers} - {ALL_MEMBERS})


async def as_meant(admin: Admin, typed: Iterable[str]) -> frozenset[str]:
    """Splits at commas, and gives a role that is in use its own spelling."""
    known = await in_use(admin)
    roles = frozenset(role for text in typed for role in _roles_in(text, known))
    if len(roles) > MOST_ROLES:
        raise UserError(N_("A person can have at most {limit} roles."), limit=MOST_ROLES)
    return roles


def _roles_in(text: str, known: Collection[str]) -> Iterator[str]:
    spellings = {role.casefold(): role for role in known} | {role: role for role in known}

    def find(name: str) -> str | None:
        return spellings.get(name) or spellings.get(name.casefold())

    for part in [text] if find(text) else map(valid_role, filter(str.strip, re.split("[,;]", text))):
        # A role may hold a space, so words count as several roles only if one of them is in use.
        is_a_list = not find(part) and any(map(find, part.split()))
        yield from (find(name) or name for name in (part.split() if is_a_list else [part]))
