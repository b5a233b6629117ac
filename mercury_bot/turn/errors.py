"""Why a turn is refused, and what a person is told when one fails."""

import logging
import math

from mercury_bot.i18n import UserError
from mercury_bot.models import Fault, ModelError
from mercury_bot.models.budgets import BudgetSpent
from mercury_bot.models.errors import FAULT_MESSAGES
from mercury_bot.people import Caller
from mercury_bot.store import LastingStoreError, StoreError
from mercury_bot.turn.events import Failure, Final
from mercury_bot.turn.running import Cause, Interrupted
from mercury_bot.util.text import escape_markdown

log = logging.getLogger(__name__)


class TurnRefused(Exception):
    """The turn never started. The message says why, in the person's language."""


class TooLong(TurnRefused):
    pass


class OutOfScope(TurnRefused):
    pass


class TooMany(TurnRefused):
    def __init__(self, message: str, retry_after_seconds: int) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


def queue_is_full(caller: Caller) -> TooMany:
    return TooMany(caller.say("Too many messages are waiting in this conversation. Let me catch up."), 1)


def explained(error: UserError, caller: Caller) -> Final:
    text = escape_markdown(error.said_in(caller.catalog))
    return Final(text, failed=True, is_over_budget=isinstance(error, BudgetSpent))


def ending_for(error: Exception, caller: Caller, text_so_far: str = "") -> Final | Failure:
    match error:
        case Interrupted(cause=Cause.STOPPED | Cause.LEFT):
            return Final(text_so_far, interrupted=True)
        case Interrupted(cause=Cause.STALLED):
            log.warning("A turn made no progress within TURN_STALL_TIMEOUT_MS and was stopped.")
            return Failure(caller.say("Nothing happened for too long, so I stopped waiting. Try again."))
        case Interrupted():
            return Failure(caller.say("Mercury is shutting down. Try again in a moment."))
        case ModelError(fault=Fault.RATE_LIMITED, retry_after=float(seconds)) if 0 < seconds < math.inf:
            return Failure(
                caller.catalog.say_count(
                    "The model is getting too many requests. Try again in {count} second.",
                    "The model is getting too many requests. Try again in {count} seconds.",
                    math.ceil(seconds),
                )
            )
        case ModelError():
            return Failure(caller.say(FAULT_MESSAGES[error.fault]))
        case UserError():
            return explained(error, caller)
        case StoreError():
            log.error("The database failed: %s", error)
            return Failure(
                caller.say("I could not save this. Try again in a moment."),
                is_worth_another_try=not isinstance(error, LastingStoreError),
            )
    log.error("A turn failed", exc_info=error)
    return Failure(caller.say("Something went wrong on my side. Try again."))
