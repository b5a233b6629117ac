"""What a person is told when a turn does not end with a whole answer."""

import logging
import math

from mercury_bot.i18n import N_, Problem
from mercury_bot.models import Fault, ModelError
from mercury_bot.people import Caller
from mercury_bot.store import StoreError
from mercury_bot.text import literal
from mercury_bot.turn.events import Failure, Final
from mercury_bot.turn.handle import Cause, Interrupted

log = logging.getLogger(__name__)

_REJECTED = N_("The model's server rejected the request. The operator's log has the reason.")
_FAULTS = {
    Fault.RATE_LIMITED: N_("The model is getting too many requests. Try again in a moment."),
    Fault.UNAVAILABLE: N_("The model cannot be reached right now. Try again in a moment."),
    Fault.CUT: N_("The model's answer was cut off. Ask again, or tell me to go on."),
    Fault.EMPTY: N_("The model gave no answer. Try again."),
    Fault.OVERFLOW: N_(
        "That is too long for the model to read. Send less at a time, or start afresh with /new."
    ),
    Fault.REFUSED: N_("The model declined to answer that."),
    Fault.CREDENTIALS: N_("The model's provider refused Mercury's API key. The operator needs to check it."),
    Fault.QUOTA: N_("The account at the model's provider is out of credit. The operator needs to top it up."),
    Fault.NO_SUCH_MODEL: N_("The model could not be found or loaded. The operator needs to check its name."),
    Fault.NO_TOOLS: _REJECTED,
    Fault.REJECTED: _REJECTED,
}


def explained(problem: Problem, caller: Caller) -> Final:
    return Final(literal(problem.said_in(caller.catalog)), failed=True)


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
            return Failure(caller.say(_FAULTS[error.fault]))
        case Problem():
            return explained(error, caller)
        case StoreError():
            log.error("The database failed: %s", error)
            return Failure(caller.say("I could not save this. Try again in a moment."))
    log.error("A turn failed", exc_info=error)
    return Failure(caller.say("Something went wrong on my side. Try again."))
