"""Turns an MCP server's failures into messages for a person or for the log."""

import httpx2
from mcp import MCPError
from mcp.shared.exceptions import ConnectionClosedError

from mercury_bot.i18n import N_
from mercury_bot.plugins.contract import ToolError
from mercury_bot.plugins.mcp.settings import ServerConfig
from mercury_bot.plugins.mcp.transports import InsufficientScope, Unauthorized
from mercury_bot.util.text import excerpt

EXCERPT_CHARS = 1000


class NeedsScopes(ToolError):
    """The server did nothing, because the person's login does not cover the request."""

    def __init__(self, config: ServerConfig, scopes: list[str]) -> None:
        super().__init__(N_("{service} answered with status {status}."), service=config.name, status=403)
        self.scopes = scopes


def unreachable(config: ServerConfig) -> ToolError:
    return ToolError(N_("{service} cannot be reached right now."), service=config.name)


def server_error(config: ServerConfig, text: str) -> ToolError:
    return ToolError(N_("{service} reported an error: {excerpt}"), service=config.name, excerpt=_brief(text))


def as_tool_error(error: Exception, config: ServerConfig, token: str | None = None) -> ToolError:
    """Converts the failure of a call that may have reached the server, and so may have taken effect."""
    service = config.name
    match cause := _cause_of(error):
        case ToolError():
            return cause
        case Unauthorized():
            return ToolError(N_("{service} answered with status {status}."), service=service, status=401)
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            return unreachable(config)
        case TimeoutError():
            return ToolError(
                N_("{service} gave no answer in time. The request may have taken effect."), service=service
            )
        case MCPError() if not isinstance(cause, ConnectionClosedError):
            return server_error(config, config.hide_secrets(cause.message, token))
    return ToolError(
        N_("The answer from {service} was broken or too large. The request may have taken effect."),
        service=service,
    )


def refusal_in(error: Exception) -> Unauthorized | None:
    return cause if isinstance(cause := _cause_of(error), Unauthorized) else None


def scopes_needed(error: Exception, config: ServerConfig) -> NeedsScopes | None:
    cause = _cause_of(error)
    return NeedsScopes(config, cause.scopes) if isinstance(cause, InsufficientScope) else None


def reason_for(error: Exception, config: ServerConfig, token: str | None = None) -> str:
    if isinstance(cause := _cause_of(error), TimeoutError):
        return "no answer within connect_timeout_ms"
    return _brief(config.hide_secrets(str(cause) or type(cause).__name__, token))


def _cause_of(error: BaseException) -> BaseException:
    if isinstance(error, BaseExceptionGroup):
        return _cause_of(error.exceptions[0])
    return error.__cause__ or error if isinstance(error, ConnectionClosedError) else error


def _brief(text: str) -> str:
    return excerpt(text, EXCERPT_CHARS)
