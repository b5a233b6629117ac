"""Classifies every provider's failures by what Mercury can do about them."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum, auto

from mercury_bot.i18n import N_


class Fault(Enum):
    """The kinds of failure. `CUT` means that a stream broke off before its end."""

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
    TOOL_SCHEMA = auto()
    STALE_REASONING = auto()
    WANTS_TOOLS = auto()
    REJECTED = auto()


LONGEST_REASON_CHARS = 4000
TRANSIENT = {Fault.RATE_LIMITED, Fault.UNAVAILABLE, Fault.CUT, Fault.EMPTY}

# Servers share no error codes for these faults, so the message decides. The first match is used.
_ERROR_PATTERNS = {
    Fault.QUOTA: (
        r"insufficient[_ ](quota|balance|credits?|funds)|credit[_ ]balance[_ ](is too low|exhausted)"
        r"|(spend(ing)?|usage|hard)[_ ]limit[_ ](exceeded|reached|has been reached)"
        r"|reached (your specified|its monthly spending)|key limit exceeded|budget[_ ](has been )?exceeded"
        r"|(out of|requires more|used all available|not have any|n't have any) credits|credits are depleted"
        r"|exceeded[_ ](current_quota|its monthly spending)|arrearage|billing_(error|not_active)"
    ),
    Fault.REFUSED: (
        r"content[_ ](filter|policy|management policy)|invalid_prompt|\b(bio|cyber)_policy|was flagged"
        r"|flagged_input|requires moderation|ResponsibleAIPolicy|content exists risk|data_?inspection_?failed"
        r"|prohibited_content|violat\w+ (our |the )?usage (polic|guidelines)|considered high risk"
    ),
    Fault.OVERFLOW: (
        r"context[_ ](length|window|size|limit)|(prompt|input) (is |was )?too (long|large)|request_too_large"
        r"|max(imum)? (model|prompt|input|sequence) length|too many (input )?tokens|prompt exceeds max"
        r"|reduce the length of the messages|exceed(ed|s) (the )?(model|max(imum)?|input) token limit"
        r"|range of input length should be|max_new_tokens. must be|input tokens exceed"
        r"|exceeds the maximum (number of tokens|allowed input)"
    ),
    Fault.STALE_REASONING: (
        r"bound to a different conversation|invalid .?signature.? in .?thinking|invalid_encrypted_content"
        r"|blocks in the latest assistant message cannot be modified|encrypted content.{0,100}could not be"
        r"|(corrupted|invalid) thought.signature|thought.signature is not valid|items are not persisted"
        r"|provided without its required|duplicate item found"
    ),
    Fault.NO_TOOLS: (
        r"not support (tool|function)|support tool use|enable-auto-tool-choice|tools param requires"
        r"|(tool|function).calling.? is not (supported|enabled)"
    ),
    Fault.TOOL_SCHEMA: (
        r"invalid (json )?schema|schema (conversion|is invalid)|input_schema|function_?declarations"
        r"|tools\W{1,4}\d+\W{1,4}(function|custom|name|parameters)|tools\.function\.parameters"
        r"|(parse|initialize|compile|compiling) grammar|regex lookaround|pattern must start with"
    ),
    Fault.CREDENTIALS: r"api.key.(not.valid|invalid|expired)|(incorrect|invalid|pass a valid).api.key",
    Fault.EMPTY: r"tool_use_failed",
}
_COMPILED_PATTERNS = {fault: re.compile(pattern, re.I) for fault, pattern in _ERROR_PATTERNS.items()}
# OpenAI uses this phrase for an empty account. Gemini uses it for a rate limit, and says when to retry.
_QUOTA_OR_RATE = re.compile(r"exceeded your current quota", re.I)
_IS_TEMPORARY = re.compile(r"per.?minute|retry in|retryDelay|RESOURCE_EXHAUSTED", re.I)
# Servers quote the request in these fields. They are ignored, so that a user's words cannot set the fault.
_QUOTED = ("input", "flagged_input", "failed_generation", "messages")
_STATUS_BY_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "too_many_requests": 429,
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
    """A failed model call. `detail` is for the log; people see the fault's message in `FAULT_MESSAGES`."""

    def __init__(self, fault: Fault, detail: str = "", retry_after: float | None = None) -> None:
        super().__init__(f"{fault.name.lower()}: {detail}" if detail else fault.name.lower())
        self.fault = fault
        self.detail = detail
        self.retry_after = retry_after
        self.status: int | None = None
        self.reason = ""
        """The server's error message, without the fields in which it quotes the request."""


def from_response(status: int, body: str, headers: Mapping[str, str]) -> ModelError:
    reason = _without_quoted_request(body)
    retry_after = None
    with suppress(ValueError):
        retry_after = max(0.0, float(headers.get("retry-after", "")))
    error = ModelError(_fault(status, reason), f"HTTP {status} {body}", retry_after)
    error.status, error.reason = status, reason
    return error


def from_stream(error: object) -> ModelError:
    """Converts an error inside a stream that began with HTTP 200. Its code or type gives the real status."""
    fields = error if isinstance(error, dict) else {}
    code, kind = str(fields.get("code")), str(fields.get("type"))
    is_status = re.fullmatch(r"[45]\d\d", code, re.ASCII)
    status = int(code) if is_status else _STATUS_BY_TYPE.get(code) or _STATUS_BY_TYPE.get(kind, 200)
    return from_response(status, json.dumps(error), {})


def _fault(status: int, reason: str) -> Fault:
    matched = next((fault for fault, pattern in _COMPILED_PATTERNS.items() if pattern.search(reason)), None)
    if matched and (status != 429 or matched is Fault.QUOTA):
        return matched
    if _QUOTA_OR_RATE.search(reason) and not _IS_TEMPORARY.search(reason):
        return Fault.QUOTA
    # OpenAI sends this 429 for a single request that exceeds the per-minute token limit.
    if "request too large" in reason.lower():
        return Fault.OVERFLOW
    return _BY_STATUS.get(status, Fault.REJECTED if 400 <= status < 500 else Fault.UNAVAILABLE)


def _without_quoted_request(body: str) -> str:
    with suppress(ValueError, RecursionError):
        parsed = json.loads(body, object_hook=lambda each: each | {key: "" for key in _QUOTED if key in each})
        body = json.dumps(parsed)
    return body[:LONGEST_REASON_CHARS]


_REJECTED = N_("The model's server rejected the request. The operator's log has the reason.")
FAULT_MESSAGES = {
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
    Fault.WANTS_TOOLS: N_(
        "I cannot do that here, because I have no tools. /help shows what works without them."
    ),
    Fault.NO_TOOLS: _REJECTED,
    Fault.TOOL_SCHEMA: _REJECTED,
    Fault.STALE_REASONING: _REJECTED,
    Fault.REJECTED: _REJECTED,
}
