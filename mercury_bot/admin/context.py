"""`Admin`, the first argument of this package's functions, which says who is acting."""

from sqlalchemy import Connection

from mercury_bot.app import Mercury
from mercury_bot.i18n import UserError
from mercury_bot.knowledge.management import Management, NotAnAdmin
from mercury_bot.people import Audience, Caller, audit
from mercury_bot.store import locks


class NotFound(UserError):
    pass


class Admin:
    def __init__(self, mercury: Mercury, caller: Caller | None) -> None:
        """Without a `caller`, it is the operator at the command line."""
        if caller and not caller.is_admin:
            raise NotAnAdmin
        self.mercury = mercury
        self.caller = caller
        self.actor = caller.account if caller else audit.OPERATOR
        self.database = (caller.database if caller else mercury.database).locking(locks.INSTANCE)

    @property
    def sources(self) -> Management:
        base = self.mercury.knowledge
        return Management.for_admin(base, Audience(self.caller)) if self.caller else Management(base)

    def record(
        self, connection: Connection, action: audit.Action, subject: str = "", detail: str = ""
    ) -> None:
        audit.record(connection, self.actor, action, subject, detail)
