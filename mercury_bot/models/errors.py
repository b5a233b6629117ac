"""Every provider's failures, sorted by what Mercury can do about them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum, auto

from mercury_bot.i18n import N_


class Fault(Enum):
    RATE_LIMITED = auto()
    UNAVAILABLE = auto()
    CUT = auto()
    EMPTY = auto()
    OVERFLOW = auto()
    REFUSED = auto()
    CREDENTIALS = auto()
    QUOTA = auto()
    NO_SUCH_MODEL = auto()
    NO_TOOLS = auto()
    REJECTED = auto()


PASSING = {Fault.RATE_LIMITED, Fault.UNAVAILABLE, Fault.CUT, Fault.EMPTY}

# Servers agree on no error codes for these, so their wording decides.
_BY_WORDING = {
    Fault.QUOTA: re.compile(r"insufficient[_ ](quota|balance|credits)|credit balance is too low", re.I),
    Fault.OVERFLOW: re.compile(
        r"context[_ ](length|window|size|limit)|prompt is too long|input is too long|maximum model length"
        r"|exceeds the maximum number of tokens|request_too_large",
        re.I,
    ),
    Fault.REFUSED: re.compile(r"content[_ ](filter|policy|management policy)", re.I),
    Fault.NO_TOOLS: re.compile(
        r"not support (tool|function)|support tool use|enable-auto-tool-choice|tools param requires", re.I
    ),
}
_BY_STATUS = {
    401: Fault.CREDENTIALS,
    402: Fault.QUOTA,
    403: Fault.CREDENTIALS,
    404: Fault.NO_SUCH_MODEL,
    408: Fault.UNAVAILABLE,
    409: Fault.UNAVAILABLE,
    413: Fault.OVERFLOW,
    429: Fault.RATE_LIMITED,
}


class ModelError(Exception):
    """`detail` is for the operator's log. People read a catalog's sentence for the fault."""

    def __init__(self, fault: Fault, detail: str = "", retry_after: float | None = None) -> None:
        super().__init__(f"{fault.name.lower()}: {detail}" if detail else fault.name.lower())
        self.fault = fault
        self.detail = detail
        self.retry_after = retry_after


def from_response(status: int, body: str, headers: Mapping[str, str]) -> ModelError:
    """An error that arrives inside a stream has the stream's status, 200."""
    fault = _BY_STATUS.get(status, Fault.REJECTED if 400 <= status < 500 else Fault.UNAVAILABLE)
    worded = next((fault for fault, wording in _BY_WORDING.items() if wording.search(body)), None)
    if worded and (status != 429 or worded is Fault.QUOTA):
        fault = worded
    elif "request too large" in body.lower():  # OpenAI's 429 for one request above a whole minute's allowance
        fault = Fault.OVERFLOW
    retry_after = None
    with suppress(ValueError):
        retry_after = max(0.0, float(headers.get("retry-after", "")))
    return ModelError(fault, f"HTTP {status} {body}", retry_after)


_REJECTED = N_("The model's server rejected the request. The operator's log has the reason.")
EXPLAINED = {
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
