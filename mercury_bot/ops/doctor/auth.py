"""The checks of `mercury doctor` for static tokens, OpenID Connect issuers, and people who are shut out."""

import asyncio
from collections.abc import AsyncIterator

from mercury_bot.app import directory_of
from mercury_bot.auth.claims import open_issuer_warnings
from mercury_bot.auth.oidc import ALGORITHMS, DISCOVERY_ERRORS, discover
from mercury_bot.ops import lockouts
from mercury_bot.ops.doctor import Finding, fail, ok, warn
from mercury_bot.ops.doctor.installation import stored_people
from mercury_bot.ops.server import ChannelOff
from mercury_bot.people import Directory
from mercury_bot.plugins.loading import installed_plugins
from mercury_bot.settings import Section, Settings
from mercury_bot.settings.schema import Issuer

SHORT_TOKEN_CHARS = 16


async def check_auth(section: Section, settings: Settings) -> AsyncIterator[Finding]:
    auth = settings.auth
    if not (auth.static_tokens or auth.issuers or auth.web_links):
        raise ChannelOff
    yield ok(f"Static tokens: {len(auth.static_tokens)}. Issuers: {len(auth.issuers)}.")
    if weak := [who.id for token, who in auth.static_tokens.items() if len(token) < SHORT_TOKEN_CHARS]:
        fix = f"Use {SHORT_TOKEN_CHARS} or more random characters."
        yield warn(f"These people's tokens are short enough to guess: {', '.join(weak)}.", fix)
    if settings.server.host in ("0.0.0.0", "::") and not settings.server.public_url:
        yield warn("Sign-in links will work only on this machine.", "Set HTTP_SURFACE_PUBLIC_URL.")
    has_directory = bool(auth.issuers and await asyncio.to_thread(_directory, section, settings))
    for warning, fix in open_issuer_warnings(settings, has_directory):
        yield warn(warning, fix)
    for issuer in auth.issuers:
        yield await _of_issuer(issuer)


async def check_access(config: Section, settings: Settings) -> AsyncIterator[Finding]:
    if people := await asyncio.to_thread(stored_people, config.home, settings):
        directory = await asyncio.to_thread(_directory, config, settings)
        for warning, fix in await lockouts.find(people, directory, config, settings):
            yield warn(warning, fix)


def _directory(section: Section, settings: Settings) -> Directory | None:
    plugins = installed_plugins(Section(section.home, section.environ, settings.plugins, ("plugins",)))
    return directory_of(plugins, settings)


async def _of_issuer(issuer: Issuer) -> Finding:
    try:
        _, keys = await discover(issuer.url)
    except DISCOVERY_ERRORS as error:
        return fail(
            f"Discovery failed at {issuer.issuer}: {str(error) or type(error).__name__}",
            "Write the issuer exactly as the `iss` of its tokens, without /.well-known/.",
        )
    if not any(key.get("alg") in (None, *ALGORITHMS) for key in keys):
        return fail(
            f"{issuer.issuer} publishes no signing key that Mercury takes.", "Have it sign with RS256."
        )
    required = ", ".join(issuer.required_claims) or "none"
    return ok(f"{issuer.issuer} publishes its signing keys. Required claims: {required}.")
