"""Adds, removes and grants sources: for the operator at the command line, and for admins."""

import asyncio
import logging
import re
from collections.abc import AsyncGenerator, Callable, Sequence
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, delete, insert

from mercury_bot.i18n import N_, UserError
from mercury_bot.knowledge import documents, removal, sources
from mercury_bot.knowledge.base import KnowledgeBase
from mercury_bot.knowledge.connectors import folder, git
from mercury_bot.knowledge.contract import SourceDocument, SyncRequest
from mercury_bot.knowledge.sources import UPLOADS, WIKI, Source
from mercury_bot.knowledge.sync import Sync, SyncReport
from mercury_bot.people import Audience, audit, rows
from mercury_bot.people.roles import valid_role
from mercury_bot.store import ErasureUnfinished, Space, StoreError, Transactions, locks
from mercury_bot.store.tables import knowledge_grants
from mercury_bot.util import clock
from mercury_bot.util.http_responses import LONGEST_URL
from mercury_bot.util.text import excerpt

log = logging.getLogger(__name__)

MOST_SOURCES = 200
# Only a running server can read these, through its connection to the chat app.
CHAT_KINDS = ("slack", "discord")
# These read the server's own disk, or use its keys, so only the operator may add them.
_OPERATORS_KINDS = (folder.KIND, git.CONNECTOR.kind, "slack-export")
_NAME = re.compile(r"\w[\w .-]{0,59}(?<![ .])")
_CREDENTIALS = re.compile(r"^((?:git\+)?https?://)[^/]*@")


class NotAnAdmin(UserError):
    def __init__(self) -> None:
        super().__init__(N_("Only an admin may do that."))


class Management:
    def __init__(
        self,
        base: KnowledgeBase,
        database: Transactions | None = None,
        may_manage: Callable[[Source], bool] | None = None,
        actor: str = audit.OPERATOR,
    ) -> None:
        """With only `base`, it acts for the operator."""
        self._base = base
        self._database = (database or base.database).locking(locks.KNOWLEDGE)
        self._actor = actor
        self._is_operator = may_manage is None
        self._may_manage = may_manage or (lambda _source: True)

    @classmethod
    def for_admin(cls, base: KnowledgeBase, audience: Audience) -> Self:
        """An admin manages only what they may read. Otherwise they could grant it to a room of their own."""
        caller = audience.caller
        if not caller.is_admin:
            raise NotAnAdmin
        return cls(
            base,
            audience.database,
            lambda source: source.role is None or source.role in caller.roles,
            caller.account,
        )

    async def all(self) -> list[Source]:
        await self._base.create_wiki_source()
        return [*filter(self._may_manage, await self._database.read(sources.every))]

    async def named(self, name: str) -> Source:
        return sources.named(await self.all(), name)

    async def add(self, address: str, name: str = "", role: str | None = None) -> Source:
        """Stores the source, and reads nothing. A running server then finds it due."""
        if not (address := address.strip()).isprintable() or not 0 < len(address) <= LONGEST_URL:
            raise _unknown_address(address)
        kind = await self._kind_of(address)
        address = await asyncio.to_thread(_absolute, address) if kind in _OPERATORS_KINDS else address
        shown = _CREDENTIALS.sub(r"\1", address)
        sealed = self._base.sealer.seal(address) if shown != address else None
        return await self._create(name or _name_for(shown), kind, role, address=shown, sealed_address=sealed)

    async def remove(self, name: str) -> None:
        try:
            source = await self.named(name)
        except sources.NoSuchSource:
            if await self._database.read(removal.unfinished):  # This may be a second try, with no server.
                await self._finish_removal()
            raise
        if source.kind == WIKI:
            raise UserError(N_("The wiki is always a source. Delete its pages instead."))

        def work(connection: Connection) -> None:
            removal.begin(connection, source)
            self._base.embeddings.schedule_source_deletion(connection, source.index_key)
            self._record(connection, audit.Action.REMOVED_SOURCE, source)

        await self._database.write(work)
        await self._finish_removal()

    async def _finish_removal(self) -> None:
        try:
            await removal.finish(self._base.database)
            await self._base.delete_leftovers()
        except StoreError as error:
            log.error("A removed source could not be deleted yet: %s", error)
            raise ErasureUnfinished from None

    async def set_role(self, name: str, role: str | None) -> Source:
        if (source := await self.named(name)).kind == WIKI:
            raise UserError(N_("The wiki is for the whole team."))
        role = _valid_role(role)

        def work(connection: Connection) -> None:
            sources.change(connection, source.id, role=role)
            self._record(connection, audit.Action.CHANGED_SOURCE, source)

        await self._database.write(work)
        return await self.named(name)

    async def sync_soon(self, name: str) -> None:
        await self._database.write(sources.change, (await self.named(name)).id, tried_at=None)
        self._base.wake()

    async def set_granted(self, name: str, room: Space, is_granted: bool) -> Source:
        source = await self.named(name)

        def work(connection: Connection) -> None:
            grant = {"space": room.key, "source_id": source.id}
            connection.execute(delete(knowledge_grants).filter_by(**grant))
            if is_granted:
                rows.ensure_space(connection, room)
                connection.execute(insert(knowledge_grants), grant)
            action = audit.Action.GRANTED_SOURCE if is_granted else audit.Action.REVOKED_SOURCE
            self._record(connection, action, source, room)

        await self._database.write(work)
        return source

    async def upload(
        self, files: Sequence[SourceDocument], name: str = "", role: str | None = None
    ) -> tuple[Source, SyncReport]:
        """Adds files to a source of uploads, which is created if need be. A file replaces one of its name."""
        name, role = name.strip() or UPLOADS, _valid_role(role)
        source = next((each for each in await self.all() if each.name.casefold() == name.casefold()), None)
        if source and source.kind != UPLOADS:
            raise _taken(name)
        if source and role and role != source.role:
            raise UserError(
                N_("“{name}” has other readers. Give files for this role a source of their own."), name=name
            )
        if source:
            await self._database.write(self._record, audit.Action.CHANGED_SOURCE, source)
        source = source or await self._create(name, UPLOADS, role)

        async def listed(_request: SyncRequest) -> AsyncGenerator[SourceDocument, None]:
            for file in files:
                yield file

        sync = Sync(self._base.database, self._base.settings, source, lambda _: None)
        report = await sync.run(listed, "")
        await self._database.write(sources.change, source.id, synced_at=clock.now())
        self._base.wake()
        return source, report

    async def delete_upload(self, name: str, path: str) -> None:
        if (source := await self.named(name)).kind != UPLOADS:
            raise UserError(N_("Only an uploaded file can be deleted here. Delete it where it comes from."))
        await documents.replace(self._database, source, (), [path])
        await self._database.write(self._record, audit.Action.CHANGED_SOURCE, source)
        await self._base.delete_leftovers()

    def _record(
        self, connection: Connection, action: audit.Action, source: Source, room: Space | None = None
    ) -> None:
        detail = f"{source.name} ({source.role})" if source.role else source.name
        audit.record(connection, self._actor, action, room.key if room else "", detail)

    async def _kind_of(self, address: str) -> str:
        if (prefix := address.partition(":")[0].lower()) in CHAT_KINDS:
            return prefix
        # The most general connectors are asked last: a Slack export is a folder, and a wiki is a website.
        general = (git.CONNECTOR.kind, "website", folder.KIND)
        connectors = (await self._base.all_connectors()).values()
        for connector in sorted(connectors, key=lambda c: general.index(c.kind) if c.kind in general else -1):
            if connector.kind in _OPERATORS_KINDS and not self._is_operator:
                continue
            if await asyncio.to_thread(connector.accepts, address):
                return connector.kind
        if not self._is_operator:
            raise UserError(
                N_(
                    "Give a website's address, or a channel such as slack:#general. "
                    "The operator adds folders and repositories, with mercury knowledge add."
                )
            )
        raise _unknown_address(address)

    async def _create(self, name: str, kind: str, role: str | None, **fields: object) -> Source:
        name, role = name.strip(), _valid_role(role)
        if not _NAME.fullmatch(name):
            raise UserError(N_("A source's name has up to 60 letters, digits, spaces, dots and dashes."))

        def work(connection: Connection) -> Source:
            is_reserved = name.casefold() == WIKI or (name.casefold() == UPLOADS and kind != UPLOADS)
            if is_reserved or sources.called(connection, name):
                raise _taken(name)
            if len(sources.every(connection)) >= MOST_SOURCES:
                raise UserError(N_("There can be at most {limit} sources."), limit=MOST_SOURCES)
            if not self._may_manage(source := sources.add(connection, name, kind, role=role, **fields)):
                raise UserError(N_("You can only add a source for a role that you hold."))
            self._record(connection, audit.Action.ADDED_SOURCE, source)
            return source

        source = await self._database.write(work)
        self._base.wake()
        return source


def _valid_role(role: str | None) -> str | None:
    return None if role is None else valid_role(role)


def _absolute(address: str) -> str:
    """The server may run in another working folder."""
    path, mark, branch = (address, "", "") if Path(address).expanduser().exists() else address.partition("#")
    return f"{local.absolute()}{mark}{branch}" if (local := Path(path).expanduser()).exists() else address


def _name_for(address: str) -> str:
    last = re.split(r"[/:#]", address.rstrip("/#"))[-1].removesuffix(".git").removesuffix(".zip")
    return re.sub(r"[^\w .-]+", "-", last).strip(" .-")[:60]


def _taken(name: str) -> UserError:
    return UserError(
        N_("The name “{name}” is not free. Choose another, or sync or change the source that has it."),
        name=name,
    )


def _unknown_address(address: str) -> UserError:
    return UserError(
        N_("“{address}” is not a folder, a file, a git address, a website, a Slack export or a channel."),
        address=excerpt(_CREDENTIALS.sub(r"\1", address), 200),
    )
