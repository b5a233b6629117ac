from typing import Literal

from mercury_bot.config import Table
from mercury_bot.logins.oauth import OAuth
from mercury_bot.settings import Credential, Url


class LoginSettings(Table):
    """The `oauth` table of a service that is declared in `mercury.toml`."""

    authorize_url: Url
    token_url: Url
    client_id: str
    client_secret: Credential | None = None
    scopes: list[str] = []
    client_auth: Literal["basic", "post"] = "basic"
    resource: str | None = None

    def client(self, resource: str | None = None) -> OAuth:
        """`resource` is used unless the operator has set one, or an empty one."""
        return OAuth(
            self.authorize_url,
            self.token_url,
            self.client_id,
            self.client_secret.get_secret_value() if self.client_secret else None,
            self.scopes,
            self.client_auth,
            resource if self.resource is None else self.resource,
        )
