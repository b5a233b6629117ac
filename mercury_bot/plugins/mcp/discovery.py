"""Finds out from an MCP server's own metadata where and how people sign in to it."""

from collections.abc import Sequence
from typing import Any, TypeVar

import anyio
import httpx2
from mcp.client.auth import utils as sdk
from mcp.shared.auth import OAuthMetadata, ProtectedResourceMetadata
from mcp.shared.auth_utils import check_resource_allowed
from pydantic import BaseModel, ValidationError
from yarl import URL

from mercury_bot.auth.named_addresses import DiscoveryFailed, Reach
from mercury_bot.auth.oauth import Issuer
from mercury_bot.auth.oauth_clients import AuthMethod, AuthorizationServer, Client, client_document_url
from mercury_bot.plugins.mcp.errors import reason_for, refusal_in
from mercury_bot.plugins.mcp.session import open_session
from mercury_bot.plugins.mcp.settings import ServerConfig, ServerLogin
from mercury_bot.plugins.mcp.transports import SCOPES

# A secret is preferred, since some issuers give refresh tokens only to clients that have one.
_AUTH_METHODS: tuple[AuthMethod, ...] = ("client_secret_basic", "client_secret_post", "none")

ModelT = TypeVar("ModelT", bound=BaseModel)


async def discover(config: ServerConfig, public_url: str | None) -> AuthorizationServer:
    """Only reads, and registers nothing. Raises `DiscoveryFailed`."""
    if not public_url:
        raise DiscoveryFailed(
            "it must send people back here. Set HTTP_SURFACE_PUBLIC_URL to the address at which their "
            "browsers reach Mercury"
        )
    with anyio.move_on_after(config.settings.connect_timeout_ms / 1000):
        return await _discover(config, public_url)
    raise DiscoveryFailed("there was no answer within connect_timeout_ms")


async def _discover(config: ServerConfig, public_url: str) -> AuthorizationServer:
    assert config.settings.url
    login = config.settings.oauth or ServerLogin()
    # The query may hold a key, which is not for the issuer.
    url = str(URL(config.settings.url).with_user(None).with_query(None).with_fragment(None))
    challenge = await _challenge(config)
    protected = await _protected_resource(url, challenge, await Reach.around(url))
    reach = await Reach.around(url, *filter(None, [login.issuer]))
    issuer, metadata = await _authorization_server(_choose_issuer(url, protected, login), reach)
    methods = metadata.token_endpoint_auth_methods_supported or _AUTH_METHODS
    auth_method = next((each for each in _AUTH_METHODS if each in methods), _AUTH_METHODS[0])
    client = _known_client(login, metadata, auth_method, public_url)
    if not (client or metadata.registration_endpoint):
        raise DiscoveryFailed(
            f"{issuer} does not let clients register themselves. Register one there, and set oauth.client_id"
        )
    return AuthorizationServer(
        Issuer(issuer, bool(metadata.authorization_response_iss_parameter_supported), reach),
        authorize_url=reach.checked(str(metadata.authorization_endpoint)),
        token_url=reach.checked(str(metadata.token_endpoint)),
        resource=str(protected.resource) if protected else url,
        scopes=login.scopes or _scopes(challenge, protected, metadata),
        client=client,
        registration_url="" if client else reach.checked(str(metadata.registration_endpoint)),
        auth_method=auth_method,
    )


async def _challenge(config: ServerConfig) -> httpx2.Response:
    """Returns the server's refusal of a stranger. It is empty if the server refuses only calls."""
    try:
        async with open_session(config) as session:
            await session.tools()
    except Exception as error:
        if refusal := refusal_in(error):
            return refusal.response
        raise DiscoveryFailed(f"it cannot be reached: {reason_for(error, config)}") from None
    if not config.settings.oauth:
        raise DiscoveryFailed("it no longer asks for a login")
    return httpx2.Response(401)


async def _protected_resource(
    url: str, challenge: httpx2.Response, reach: Reach
) -> ProtectedResourceMetadata | None:
    named = sdk.extract_resource_metadata_from_www_auth(challenge)
    places = sdk.build_protected_resource_metadata_discovery_urls(named, url)
    if not (document := await _first_document(places, "resource", reach)):
        return None
    protected = _parsed(ProtectedResourceMetadata, document, "its metadata")
    # Otherwise a server could collect tokens that are meant for another.
    if not check_resource_allowed(url, resource := reach.checked(str(protected.resource))):
        raise DiscoveryFailed(f"its metadata is for another resource, {resource:.200}")
    return protected


def _choose_issuer(url: str, protected: ProtectedResourceMetadata | None, login: ServerLogin) -> str:
    if not protected:  # In the protocol of March 2025, a server is its own issuer.
        return login.issuer or str(URL(url).origin())
    named = [str(each) for each in protected.authorization_servers]
    if login.issuer and not any(sdk.issuers_match(each, login.issuer) for each in named):
        raise DiscoveryFailed(f"it names the issuer {named[0]:.200}, and not oauth.issuer")
    return login.issuer or named[0]


async def _authorization_server(issuer: str, reach: Reach) -> tuple[str, OAuthMetadata]:
    """Also returns the issuer as it spells itself, since a returned `iss` is compared to the letter."""
    places = sdk.build_oauth_authorization_server_metadata_discovery_urls(reach.checked(issuer), issuer)
    if not (document := await _first_document(places, "issuer", reach)):
        raise DiscoveryFailed(
            f"{issuer} publishes no OAuth metadata. Give the server a key in headers, or set "
            "authorize_url, token_url and client_id in oauth"
        )
    metadata = _parsed(OAuthMetadata, document, f"the metadata of {issuer}")
    if not sdk.issuers_match(str(metadata.issuer), issuer):
        raise DiscoveryFailed(f"the metadata of {issuer} is for another issuer, {metadata.issuer!s:.200}")
    if "S256" not in (metadata.code_challenge_methods_supported or ()):
        raise DiscoveryFailed(f"{issuer} does not say that it supports PKCE with S256")
    return reach.checked(document["issuer"]), metadata


async def _first_document(places: Sequence[str], key: str, reach: Reach) -> dict[str, Any] | None:
    """Returns the first JSON object that has `key`. Some sites answer any address with a page."""
    for place in places:
        status, document = await reach.request(place)
        if status == 200 and key in document:
            return document
        if status == 429 or status >= 500:  # a passing failure must not lead to another issuer
            raise DiscoveryFailed(f"{URL(place).raw_host} answered with status {status}")
    return None


def _parsed(model: type[ModelT], document: dict[str, Any], what: str) -> ModelT:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        field = "".join(map(str, error.errors()[0]["loc"][:1]))
        raise DiscoveryFailed(f"{what} has no valid {field or 'text'}") from None


def _known_client(
    login: ServerLogin, metadata: OAuthMetadata, auth_method: AuthMethod, public_url: str
) -> Client | None:
    if login.client_id:
        is_set = "client_auth" in login.model_fields_set
        posts = login.client_auth == "post" if is_set else auth_method == "client_secret_post"
        return Client(
            client_id=login.client_id,
            client_secret=login.client_secret.get_secret_value() if login.client_secret else None,
            token_endpoint_auth_method="client_secret_post" if posts else "client_secret_basic",
        )
    document_url = client_document_url(public_url)
    if document_url and login.client_document and metadata.client_id_metadata_document_supported:
        return Client(client_id=document_url, token_endpoint_auth_method="none")
    return None


def _scopes(
    challenge: httpx2.Response, protected: ProtectedResourceMetadata | None, metadata: OAuthMetadata
) -> list[str]:
    supported = " ".join(protected.scopes_supported or ()) if protected else ""
    if not SCOPES.fullmatch(written := sdk.extract_scope_from_www_auth(challenge) or supported):
        raise DiscoveryFailed("its scopes are too long or malformed. Choose some with oauth.scopes")
    scopes = written.split()
    # Such an issuer gives a refresh token only when asked. Alone, that scope would replace its default ones.
    if scopes and "offline_access" in (metadata.scopes_supported or ()):
        scopes.append("offline_access")
    return list(dict.fromkeys(scopes))
