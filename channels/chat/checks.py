"""What the platforms' checks for `mercury doctor` share."""

from collections.abc import AsyncIterator

from mercury_bot.channel import Finding, fail, warn

from .platform import SlowDown, Undeliverable, Unreachable


async def explained(findings: AsyncIterator[Finding], platform: str) -> AsyncIterator[Finding]:
    try:
        async for finding in findings:
            yield finding
    except SlowDown as told:
        yield warn(f"{platform} is getting too many requests.", f"Try again in {told.seconds:g} s.")
    except (Unreachable, Undeliverable) as error:
        if str(error).endswith("."):  # a whole sentence, which names the fix
            yield Finding("fail", str(error))
        else:
            fix = f"Check the network, any proxy, and {platform.upper()}_API_URL if it is set."
            yield fail(f"{platform} cannot be reached: {error}", fix)
