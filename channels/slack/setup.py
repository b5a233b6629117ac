from mercury_bot.channel import ConfigError, Question, Section, Setup

from ..chat.platform import SlowDown, Undeliverable, Unreachable
from .settings import SlackSettings

SCOPES = ("chat:write", "app_mentions:read", "im:history", "commands", "users:read", "channels:read")


async def identify(settings: SlackSettings) -> tuple[str, set[str] | None]:
    """Tries both tokens. Returns who the bot is, and its scopes if Slack tells them."""
    from .api import new_client, translated_errors

    client = new_client(settings)
    with translated_errors():
        me = await client.auth_test()
        if settings.app_token:
            await client.apps_connections_open(app_token=settings.app_token.get_secret_value())
    listed = me.headers.get("x-oauth-scopes")
    return f"This is @{me['user']} in {me['team']}.", set(
        listed.replace(" ", "").split(",")
    ) if listed else None


async def _check(section: Section) -> str:
    if not (settings := section.read(SlackSettings)).bot_token:
        raise ConfigError("a bot token is needed.")
    try:
        who, granted = await identify(settings)
    except (Unreachable, Undeliverable, SlowDown) as error:
        raise ConfigError(str(error)) from None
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
    _check,
)
