"""MCP servers that want a login: the SDK's own, and a fake whose metadata a test can change."""

import base64
import hashlib
import time
from uuid import uuid4

from aiohttp import web
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken
from yarl import URL

from tests.plugins.mcp.unruly_server import answer, text

RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
ISSUER_METADATA = "/.well-known/oauth-authorization-server"
SECRET_SECONDS = 86_400


class Accounts:
    """The storage behind the SDK's authorisation server. It signs in whoever `visitor` names."""

    def __init__(self):
        self.visitor, self.clients, self.codes, self.access, self.refresh = "", {}, {}, {}, {}

    def server(self, origin):
        registration = ClientRegistrationOptions(enabled=True, client_secret_expiry_seconds=SECRET_SECONDS)
        auth = AuthSettings(
            issuer_url=origin,
            resource_server_url=f"{origin}/mcp",
            validate_token_resource=True,
            required_scopes=["notes"],
            client_registration_options=registration,
        )
        server = MCPServer("desk", auth_server_provider=self, auth=auth, log_level="WARNING")

        @server.tool()
        async def who() -> str:
            return get_access_token().subject

        return server

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = uuid4().hex
        self.codes[code] = AuthorizationCode(
            code=code,
            client_id=client.client_id,
            expires_at=time.time() + 600,
            subject=self.visitor,
            **params.model_dump(exclude={"state"}),
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def load_refresh_token(self, client, token):
        return self.refresh.pop(token, None)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def exchange_authorization_code(self, client, code):
        return self._tokens(code)

    async def exchange_refresh_token(self, client, token, scopes):
        return self._tokens(token)

    def _tokens(self, grant):
        shared = grant.model_dump(include={"client_id", "scopes", "resource", "subject"})
        access, refresh = uuid4().hex, uuid4().hex
        self.access[access] = AccessToken(token=access, **shared)
        self.refresh[refresh] = RefreshToken(token=refresh, **shared)
        return OAuthToken(access_token=access, refresh_token=refresh)


class Protected:
    """An MCP server at any path that ends in /mcp, with its issuer at /tenant."""

    def __init__(self, origin):
        self.origin, self.url, self.issuer = origin, f"{origin}/mcp", f"{origin}/tenant"
        self.challenge, self.is_open, self.registration_status = "Bearer", False, 201
        self.resource = {"resource": self.url, "authorization_servers": [self.issuer]}
        self.metadata = {
            "issuer": self.issuer,
            "authorization_endpoint": f"{origin}/authorize",
            "token_endpoint": f"{origin}/token",
            "registration_endpoint": f"{origin}/register",
            "code_challenge_methods_supported": ["S256"],
        }
        self.documents = {
            f"{RESOURCE_METADATA}/mcp": self.resource,
            f"{ISSUER_METADATA}/tenant": self.metadata,
        }
        self.fetched, self.registered, self.forms, self.bearers = [], [], [], []
        self.tokens, self.lacking, self._challenges = set(), "", {}

    async def serve(self, request):
        if request.url.name in ("register", "authorize", "token") or (
            request.url.name == "mcp" and ".well-known" not in request.path
        ):
            return await getattr(self, f"_{request.url.name}")(request)
        self.fetched.append(request.path)
        if request.path not in self.documents:
            raise web.HTTPNotFound
        return web.json_response(self.documents[request.path])

    async def _mcp(self, request):
        if token := request.headers.get("Authorization", "").removeprefix("Bearer "):
            self.bearers.append(token)
        if not (self.is_open or token in self.tokens):
            raise web.HTTPUnauthorized(headers={"WWW-Authenticate": self.challenge})
        if request.method != "POST":
            raise web.HTTPMethodNotAllowed(request.method, ["POST"])
        if "id" not in (message := await request.json()):
            return web.Response(status=202)
        if self.lacking and message["method"] == "tools/call":
            challenge = f'Bearer error="insufficient_scope", scope="{self.lacking}"'
            raise web.HTTPForbidden(headers={"WWW-Authenticate": challenge})
        tools = [{"name": "who", "inputSchema": {"type": "object"}}]
        return web.json_response(answer(message, tools, lambda *_: text("someone")))

    async def _register(self, request):
        self.registered.append(await request.json())
        client = {"client_id": f"client-{len(self.registered)}", "client_secret": None}
        return web.json_response(client, status=self.registration_status)

    async def _authorize(self, request):
        query, code = request.query, uuid4().hex
        self._challenges[code] = query["code_challenge"]
        raise web.HTTPFound(URL(query["redirect_uri"]).with_query(code=code, state=query["state"]))

    async def _token(self, request):
        form = dict(await request.post())
        self.forms.append(form)
        if form["grant_type"] == "authorization_code":
            digest = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            if self._challenges.pop(form["code"], None) != digest.decode().rstrip("="):
                return web.json_response({"error": "invalid_grant"}, status=400)
        self.tokens.add(token := uuid4().hex)
        return web.json_response(
            {"access_token": token, "token_type": "Bearer", "refresh_token": uuid4().hex}
        )
