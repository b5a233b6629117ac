"""Publishes a note in the curated wiki: at once, or after an admin has read it."""

from typing import NamedTuple

from sqlalchemy import Connection

from mercury_bot.i18n import N_, UserError
from mercury_bot.knowledge.management import NotAnAdmin
from mercury_bot.people import Audience, audit, rows
from mercury_bot.reminders.notifications import Notifier
from mercury_bot.settings.schema import WikiSettings
from mercury_bot.store import Vault, locks
from mercury_bot.util.text import excerpt
from mercury_bot.wiki import Wiki, submissions
from mercury_bot.wiki.pages import CURATED, publish
from mercury_bot.wiki.submissions import Submission

LONGEST_REMARK = 500


class ForReview(NamedTuple):
    submission: Submission
    author_name: str


class Review:
    def __init__(self, vault: Vault, notifier: Notifier, settings: WikiSettings, audience: Audience) -> None:
        self._vault = vault
        self._notifier = notifier
        self._settings = settings
        self._audience = audience
        self._caller = audience.caller
        self._database = audience.database

    @property
    def is_needed(self) -> bool:
        """An admin's own note needs no second admin."""
        return self._settings.publish == "review" and not self._caller.is_admin

    async def submit(self, name: str, content: str, may_replace: bool) -> None:
        await Wiki(self._vault, self._audience).check_curated(name)
        await self._database.write(submissions.add, self._caller, name, content, may_replace)
        values = {"name": self._caller.person.name or self._caller.account, "path": f"{CURATED}/{name}"}
        await self._notifier.tell_admins(
            N_("{name} wants to publish {path}. To read it, send /review"), **values
        )

    async def share(self, name: str, content: str, may_replace: bool) -> bool:
        """Publishes a page, or submits it if it needs review. Returns True if it was published."""
        if self.is_needed:
            await self.submit(name, content, may_replace)
        else:
            await Wiki(self._vault, self._audience).write_curated(name, content, may_replace)
        return not self.is_needed

    async def waiting(self) -> list[ForReview]:
        """Returns all that waits to an admin, and their own to anyone else."""
        self._caller.require_direct_message()

        def work(connection: Connection) -> list[ForReview]:
            found = submissions.waiting(connection, None if self._caller.is_admin else self._caller.person.id)
            authors = (rows.find_by(connection, id=each.author) for each in found)
            return [ForReview(s, (p and p.name) or s.account) for s, p in zip(found, authors, strict=True)]

        return await self._database.read(work)

    async def decide(self, submission_id: int, approves: bool, remark: str = "") -> Submission:
        if not self._caller.is_admin:
            raise NotAnAdmin

        def work(connection: Connection) -> Submission:
            taken = submissions.take(connection, submission_id)
            if approves and self._vault.curated.has(taken.path) and not taken.replaces:
                raise UserError(N_("A page with that name has appeared meanwhile. Reject this one."))
            if approves:
                publish(connection, self._vault, taken.author, taken.path, taken.content, taken.replaces)
            verdict = "published" if approves else "rejected"
            audit.record(connection, self._caller.account, audit.Action.REVIEWED, taken.account, verdict)
            return taken

        decided = await self._vault.transact(self._database.locking(locks.CURATED_WIKI), work)
        outcome = (
            N_("An admin has published {path}. {remark}")
            if approves
            else N_("An admin has rejected {path}. {remark}")
        )
        await self._notifier.tell(
            decided.account,
            outcome,
            path=f"{CURATED}/{decided.path}",
            remark=excerpt(remark, LONGEST_REMARK),
        )
        return decided
