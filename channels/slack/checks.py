from collections.abc import AsyncIterator
from importlib.resources import files

import yaml

from mercury_bot.channel import Finding, Section, Settings, fail, ok, warn

from ..chat.checks import explained
from ..chat.runtime import settings_to_run
from .settings import SlackSettings
from .setup import SCOPES, identify

BOT_TOKEN_PAGE = "Copy the Bot User OAuth Token from the app's page OAuth & Permissions."
APP_TOKEN_PAGE = "Make an app-level token with connections:write on the app's page Basic Information."


def examine(section: Section, settings: Settings) -> AsyncIterator[Finding]:
    return explained(_findings(settings_to_run(section, SlackSettings), settings), "Slack")


async def _findings(slack: SlackSettings, settings: Settings) -> AsyncIterator[Finding]:
    from .adapter import EVENTS_PATH

    if mistaken := [
        fail(f"{variable} does not start with {prefix}, so it is another kind of token.", fix)
        for token, variable, prefix, fix in (
            (slack.bot_token, "SLACK_BOT_TOKEN", "xoxb-", BOT_TOKEN_PAGE),
            (slack.app_token, "SLACK_APP_TOKEN", "xapp-", APP_TOKEN_PAGE),
        )
        if token and not token.get_secret_value().startswith(prefix)
    ]:
        for finding in mistaken:
            yield finding
        return
    who, granted = await identify(slack)
    yield ok(who)
    if granted is None:
        yield warn("Slack did not say which scopes the app has.", "Compare them with slack-manifest.yaml.")
    elif missing := _scopes_wanted(slack) - granted:
        yield (fail if missing & set(SCOPES) else warn)(
            f"The app lacks the scopes {', '.join(sorted(missing))}.",
            "Add them on its page OAuth & Permissions, and reinstall it.",
        )
    else:
        yield ok("The app has every scope of the manifest.")
    if slack.app_token:
        yield ok("The app-level token may open Socket Mode.")
    else:
        origin = (settings.server.public_url or "").rstrip("/")
        yield ok(f"Events are expected at {origin}{EVENTS_PATH}. Only an event can prove the signing secret.")


def _scopes_wanted(slack: SlackSettings) -> set[str]:
    manifest = (files("mercury_bot.templates") / "slack-manifest.yaml").read_text(encoding="utf-8")
    return {
        *yaml.safe_load(manifest)["oauth_config"]["scopes"]["bot"],
        *(["assistant:write"] if slack.agent else []),
    }
