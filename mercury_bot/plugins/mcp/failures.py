"""What went wrong with a server, in words for a person or for the log."""

import httpx2
from mcp import MCPError
from mcp.shared.exceptions import ConnectionClosedError

from mercury_bot.i18n import N_
from mercury_bot.plugins.contract import ToolError
from mercury_bot.plugins.mcp.settings import Declared
from mercury_bot.plugins.mcp.transports import Unauthorized
from mercury_bot.util.text import excerpt

EXCERPT_CHARS = 1000


def unreachable(declared: Declared) -> ToolError:
    return ToolError(N_("{service} cannot be reached right now."), service=declared.name)


def refusal(declared: Declared, text: str) -> ToolError:
    return ToolError(
        N_("{service} reported an error: {excerpt}"), service=declared.name, excerpt=_brief(text)
    )


def explained(error: Exception, declared: Declared, token: str | None = None) -> ToolError:
    """For a call that may have been sent."""
    service = declared.name
    match cause := _cause_of(error):
        case ToolError():
            return cause
        case Unauthorized():
            return ToolError(N_("{service} answered with status {status}."), service=service, status=401)
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            return unreachable(declared)
        case TimeoutError():
            return ToolError(
                N_("{service} gave no answer in time. The request may have taken effect."), service=service
            )
        case MCPError() if not isinstance(cause, ConnectionClosedError):
            return refusal(declared, declared.hide_secrets(cause.message, token))
    return ToolError(
        N_("The answer from {service} was broken or too large. The request may have taken effect."),
        service=service,
    )


def is_unauthorized(error: Exception) -> bool:
    return isinstance(_cause_of(error), Unauthorized)


def reason_for(error: Exception, declared: Declared, token: str | None = None) -> str:
    if isinstance(cause := _cause_of(error), TimeoutError):
        return "no answer within connect_timeout_ms"
    return _brief(declared.hide_secrets(str(cause) or type(cause).__name__, token))


def _cause_of(error: BaseException) -> BaseException:
    if isinstance(error, BaseExceptionGroup):
        return _cause_of(error.exceptions[0])
    return error.__cause__ or error if isinstance(error, ConnectionClosedError) else error


def _brief(text: str) -> str:
    return excerpt(text, EXCERPT_CHARS)
