"""The settings that all chat platforms have, and helpers for their `init` and `doctor` checks."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated, TypeVar

from pydantic import Field

from mercury_bot.channel import (
    ChannelOff,
    ConfigError,
    Credential,
    Env,
    Finding,
    Section,
    Standing,
    Table,
    fail,
    warn,
)

from .platform import RateLimitHit, Undeliverable, Unreachable


class ChatSettings(Table):
    pace: Annotated[float, Field(ge=0)] = 1
    """Multiplies the pauses between previews and between retries."""
    gather_seconds: Annotated[float, Field(ge=0, le=10), Env("MERCURY_CHAT_GATHER_SECONDS")] = 0.8
    """How long to wait for the rest of a quick run of messages. At 0, each is a turn of its own."""
    welcome: Annotated[bool, Env("MERCURY_CHAT_WELCOME")] = True
    bot_token: Credential | None = None


SettingsT = TypeVar("SettingsT", bound=ChatSettings)


def enabled_settings(section: Section, table: type[SettingsT]) -> SettingsT:
    """Raises `ChannelOff` if there is no bot token, or `ConfigError` if the channel has other settings."""
    settings, name = section.read(table), section.path[-1]
    if settings.bot_token:
        return settings
    if section.values:
        raise ConfigError(f"channels.{name} needs a bot_token, or {name.upper()}_BOT_TOKEN.")
    raise ChannelOff


def listed_or_stranger(
    settings: ChatSettings, account: str, users: list[int], admits_rooms: bool
) -> Standing:
    """Only the platform knows who is in an admitted room. A channel that is off may run elsewhere."""
    is_listed = account.partition(":")[2] in map(str, users)
    return Standing.LISTED if is_listed or admits_rooms or not settings.bot_token else Standing.STRANGER


def setup_check(
    table: type[SettingsT], identify: Callable[[SettingsT], Awaitable[str]]
) -> Callable[[Section], Awaitable[str]]:
    """Builds the check for `mercury init`. `identify` tries the credentials and says who the bot is."""

    async def check(section: Section) -> str:
        if not (settings := section.read(table)).bot_token:
            raise ConfigError("a bot token is needed.")
        try:
            return await identify(settings)
        except (Unreachable, Undeliverable, RateLimitHit) as error:
            raise ConfigError(str(error)) from None

    return check


async def report_errors(findings: AsyncIterator[Finding], platform: str) -> AsyncIterator[Finding]:
    """Passes on the findings for `mercury doctor`, and turns a platform's error into a last finding."""
    try:
        async for finding in findings:
            yield finding
    except RateLimitHit as limited:
        yield warn(f"{platform} is getting too many requests.", f"Try again in {limited.seconds:g} s.")
    except (Unreachable, Undeliverable) as error:
        if str(error).endswith("."):  # An error that is a whole sentence already names the fix.
            yield Finding("fail", str(error))
        else:
            fix = f"Check the network, any proxy, and {platform.upper()}_API_URL if it is set."
            yield fail(f"{platform} cannot be reached: {error}", fix)
