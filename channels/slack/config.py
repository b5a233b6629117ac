"""Slack's settings, its questions for `mercury init`, and its checks for `mercury doctor`."""

from collections.abc import AsyncIterator
from importlib.resources import files
from typing import Annotated, Self

import yaml
from pydantic import Field, model_validator

from mercury_bot.channel import (
    ConfigError,
    Credential,
    Env,
    Finding,
    Question,
    Section,
    Settings,
    Setup,
    Standing,
    Url,
    fail,
    ok,
    warn,
)

from ..chat.config import ChatSettings, enabled_settings, report_errors, setup_check

EVENTS_PATH = "/slack/events"
SCOPES = ("chat:write", "app_mentions:read", "im:history", "commands", "users:read", "channels:read")
BOT_TOKEN_PAGE = "Copy the Bot User OAuth Token from the app's page OAuth & Permissions."
APP_TOKEN_PAGE = "Make an app-level token with connections:write on the app's page Basic Information."


class SlackSettings(ChatSettings):
    bot_token: Annotated[Credential | None, Env("SLACK_BOT_TOKEN")] = None
    app_token: Annotated[Credential | None, Env("SLACK_APP_TOKEN")] = None
    signing_secret: Annotated[Credential | None, Env("SLACK_SIGNING_SECRET")] = None
    api_url: Annotated[Url, Env("SLACK_API_URL")] = "https://slack.com/api/"
    allow_guests: Annotated[bool, Env("SLACK_ALLOW_GUESTS")] = False
    allow_outsiders: Annotated[bool, Env("SLACK_ALLOW_OUTSIDERS")] = False
    agent: Annotated[bool, Env("SLACK_AGENT")] = False
    command: Annotated[str, Field(pattern=r"^/[\w-]{1,31}$"), Env("SLACK_COMMAND")] = "/mercury"

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        if self.bot_token and not (self.app_token or self.signing_secret):
            raise ValueError(
                "set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for the Events API."
            )
        return self


async def _identify(settings: SlackSettings) -> tuple[str, set[str] | None]:
    """Tries both tokens. Returns who the bot is, and its scopes if Slack tells them."""
    from .api import new_client, translated_errors

    client = new_client(settings)
    with translated_errors():
        me = await client.auth_test()
        if settings.app_token:
            await client.apps_connections_open(app_token=settings.app_token.get_secret_value())
    listed = me.headers.get("x-oauth-scopes")
    scopes = set(listed.replace(" ", "").split(",")) if listed else None
    return f"This is @{me['user']} in {me['team']}.", scopes


async def _describe_bot(settings: SlackSettings) -> str:
    who, granted = await _identify(settings)
    if missing := [scope for scope in SCOPES if granted and scope not in granted]:
        raise ConfigError(f"the app lacks the scopes {', '.join(missing)}. Add them and reinstall it.")
    return who


SETUP = Setup(
    "Slack",
    [
        Question("SLACK_BOT_TOKEN", "The bot token (xoxb-…)", is_secret=True),
        Question("SLACK_APP_TOKEN", "The app-level token (xapp-…), for Socket Mode", is_secret=True),
        Question(
            "SLACK_SIGNING_SECRET",
            "The signing secret, only if you use the Events API instead",
            is_secret=True,
        ),
    ],
    setup_check(SlackSettings, _describe_bot),
)


def best_standing(_section: Section, _account: str) -> Standing:
    """Slack has no list of users: every member of the workspace counts as signed in."""
    return Standing.SIGNED_IN


def doctor_checks(section: Section, settings: Settings) -> AsyncIterator[Finding]:
    return report_errors(_findings(enabled_settings(section, SlackSettings), settings), "Slack")


async def _findings(slack: SlackSettings, settings: Settings) -> AsyncIterator[Finding]:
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
    who, granted = await _identify(slack)
    yield ok(who)
    if granted is None:
        yield warn("Slack did not say which scopes the app has.", "Compare them with slack-manifest.yaml.")
    elif missing := _scopes_wanted(slack) - granted:
        yield (fail if missing & set(SCOPES) else warn)(
            f"The app lacks the scopes {', '.join(sorted(missing))}."
            + " Without them it cannot read threads or history."
            * any(":history" in each for each in missing),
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
