"""Validates the claims of an OIDC token, and warns of issuers through which anyone could sign in."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from yarl import URL

from mercury_bot.settings import Settings
from mercury_bot.settings.fields import claim_text, is_account
from mercury_bot.settings.schema import Issuer

GOOGLE = "https://accounts.google.com"
PERSONAL_MICROSOFT_TENANT = "9188040d-6c67-4c5b-b112-36a304b66dad"
# Anyone can get an account at these hosts or their subdomains.
PUBLIC_HOSTS = (
    "access.line.me",
    "accounts.google.com",
    "apple.com",
    "b2clogin.com",
    "ciamlogin.com",
    "codeberg.org",
    "discord.com",
    "facebook.com",
    "github.com",
    "gitlab.com",
    "huggingface.co",
    "id.twitch.tv",
    "kauth.kakao.com",
    "linkedin.com",
    "login.salesforce.com",
    "login.yahoo.com",
    "oauth.telegram.org",
    "orcid.org",
    "securetoken.google.com",
    "slack.com",
    "token.actions.githubusercontent.com",
)
# A stranger's token can have the same values for these as a colleague's.
UNRESTRICTIVE_CLAIMS = frozenset(
    ("acr", "amr", "aud", "azp", "email_verified", "iss", "locale", "phone_number_verified", "ver")
)
# Issuers leave these claims out of a token unless the scope was asked for.
SCOPE_OF_CLAIM = {
    "email": "email",
    "email_verified": "email",
    "hd": "email",
    "oid": "profile",
    "preferred_username": "profile",
    "tid": "profile",
}

# These name Microsoft's multi-tenant endpoints, whose tokens have the tenant's id in place of the alias.
_TENANT_ALIASES = ("common", "organizations", "consumers")
_ANY_TENANT = re.compile(rf"/(?:{'|'.join(_TENANT_ALIASES)})(?=/v2\.0$)")
_TENANT_PLACEHOLDER = "{tenantid}"
_TENANT_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class TokenRefused(Exception):
    """The message is for the log, so it holds no part of the token that could be used."""


class Identified(NamedTuple):
    account: str
    groups: frozenset[str]
    """Those of its groups that give a role. No other is kept."""


def is_multi_tenant(issuer: str) -> bool:
    return bool(_ANY_TENANT.search(issuer))


def may_declare_issuer(issuer: str, name: str) -> bool:
    """Whether the discovery document at the URL `issuer` may declare `name` as its issuer."""
    tenants = (_TENANT_PLACEHOLDER, PERSONAL_MICROSOFT_TENANT)
    return name in (issuer, *(_ANY_TENANT.sub(f"/{tenant}", issuer) for tenant in tenants))


def matches_issuer(claims: Mapping[str, Any], issuer: str) -> bool:
    """Whether `iss` is this issuer. Where that stands for many tenants, `iss` must agree with `tid`."""
    if _TENANT_PLACEHOLDER in (issuer := _ANY_TENANT.sub(f"/{_TENANT_PLACEHOLDER}", issuer)):
        if not _TENANT_ID.fullmatch(tenant := str(claims.get("tid"))):
            return False
        issuer = issuer.replace(_TENANT_PLACEHOLDER, tenant)
    # Google documents both spellings.
    without_scheme = issuer.removeprefix("https://") if issuer == GOOGLE else issuer
    return claims.get("iss") in (issuer, f"{issuer}/", without_scheme)


def account_of(claims: Mapping[str, Any], issuer: Issuer) -> str:
    """Returns the account for verified claims. Raises `TokenRefused` if a requirement is not met."""
    name = claims.get(issuer.account_claim)
    if not (isinstance(name, str) and is_account(f"{issuer.name}:{name}")):
        raise TokenRefused(f'the claim "{issuer.account_claim}", which names the account, is missing or bad')
    if issuer.account_claim == "email" and claim_text(claims.get("email_verified")) != "true":
        raise TokenRefused("its email address, which names the account, is not verified")
    # An id is unique only within its tenant.
    tenant = f"{claims['tid']}/" if is_multi_tenant(issuer.url) else ""
    account = f"{issuer.name}:{tenant}{name}"
    for claim, accepted in issuer.required_claims.items():
        if (given := claims.get(claim)) is None:
            raise TokenRefused(f'{account} lacks the required claim "{claim}"')
        if _values(given).isdisjoint(accepted):
            raise TokenRefused(f'{account} has none of the required values in the claim "{claim}"')
    return account


def groups_of(claims: Mapping[str, Any], issuer: Issuer) -> frozenset[str]:
    """A name with dots may be a path, as Keycloak's `realm_access.roles` is, or a URL, as Auth0's are."""
    given: object = claims
    for name in [issuer.groups_claim] if issuer.groups_claim in claims else issuer.groups_claim.split("."):
        given = given.get(name) if isinstance(given, Mapping) else None
    return frozenset(
        group for holders in issuer.roles.values() for group in holders if group in _values(given)
    )


def _values(claim: object) -> set[str | None]:
    return {claim_text(each) for each in (claim if isinstance(claim, list) else [claim])}


def scopes_for(issuer: Issuer) -> list[str]:
    claims = (issuer.account_claim, *issuer.required_claims)
    needed = [SCOPE_OF_CLAIM[claim] for claim in claims if claim in SCOPE_OF_CLAIM]
    return list(dict.fromkeys(["openid", *(issuer.scopes or needed)]))


def open_issuer_warnings(settings: Settings, has_directory: bool) -> Iterator[tuple[str, str]]:
    """Yields a warning and its fix for each issuer through which a stranger might be admitted."""
    if has_directory and settings.access.unknown == "deny":
        return
    for issuer in settings.auth.issuers:
        is_public = _is_public(issuer.url)
        # Any other issuer may let people register too, and only the operator knows.
        if _is_restricted(issuer) or (issuer.private and not is_public):
            continue
        claims, private = (
            f"OIDC_{key.upper()}" if issuer.name == "oidc" else f"{key} of {issuer.name}"
            for key in ("required_claims", "private")
        )
        fix = (
            f"Set {claims} to a claim that only your team has, such as hd at Google or tid at Microsoft, "
            "or use a directory that denies strangers."
        )
        yield (
            f"Anyone with an account at {issuer.url} can sign in to Mercury.",
            fix if is_public else f"{fix} If only your team has accounts there, set {private} to true.",
        )


def _is_public(issuer: str) -> bool:
    url = URL(issuer)
    is_listed = f".{url.host}".endswith(tuple(f".{host}" for host in PUBLIC_HOSTS))
    tenant = url.path.split("/")[1]
    return is_listed or tenant in (*_TENANT_ALIASES, PERSONAL_MICROSOFT_TENANT)


def _is_restricted(issuer: Issuer) -> bool:
    return any(
        claim not in UNRESTRICTIVE_CLAIMS and PERSONAL_MICROSOFT_TENANT not in accepted
        for claim, accepted in issuer.required_claims.items()
    )
