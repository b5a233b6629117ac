"""What a turn may do when a named API token asks for it."""

from mercury_bot.auth.api_tokens import Scope
from mercury_bot.confirmations import Decision
from mercury_bot.i18n import N_, UserError
from mercury_bot.linking.codes import code_in
from mercury_bot.plugins.commands import Commands, without_ask
from mercury_bot.turn.request import Message, Origin, Request

READ_ONLY = N_("This API token can only read, so nothing was changed.")
NOT_WITH_A_TOKEN = N_("An API token cannot do that. Use the web app.")

# A command that is not listed is refused, since it may hand out access or use an admin's rights.
_READING = {"ask", "health", "help", "orient", "usage"}
_COMMANDS: dict[Scope, set[str]] = {
    "read": _READING,
    "write": _READING
    | {"advise", "console", "decline", "model", "new", "stop", "submodels"}
    | {"chronicle", "config", "export", "memory"}
    | {"language", "name", "remind", "reminders", "schedule", "timezone"},
}


def require_a_writer(origin: Origin) -> None:
    if origin.is_read_only:
        raise UserError(READ_ONLY)


def is_within(scope: Scope, request: Request, commands: Commands) -> bool:
    if isinstance(request, Decision):
        # Any card's id can be listed, also that of an action which this token could not have asked for.
        return bool(request.token)
    if isinstance(request, Message):
        text = without_ask(request.text)
        command, _ = commands.match(text) or (None, "")
        return not (code_in(text) or (command and command.name and command.name not in _COMMANDS[scope]))
    return True
