"""`Accounts`: the caller's linked accounts, their browsers, and their logins to other services."""

from mercury_bot.auth.service_logins import Logins
from mercury_bot.auth.sign_ins import LINK_MINUTES, SignIn, SignIns
from mercury_bot.i18n import N_, UserError
from mercury_bot.linking.codes import CODE_MINUTES, LinkCode, Linking
from mercury_bot.people import Caller
from mercury_bot.settings.schema import AuthSettings


class Accounts:
    LINK_CODE_MINUTES, SIGN_IN_MINUTES = CODE_MINUTES, LINK_MINUTES

    def __init__(
        self, caller: Caller, linking: Linking, sign_ins: SignIns, logins: Logins, auth: AuthSettings
    ) -> None:
        self._caller = caller
        self._linking = linking
        self._sign_ins = sign_ins
        self._logins = logins
        self._auth = auth

    async def link_code(self) -> tuple[LinkCode, dict[str, str]]:
        """Returns a new link code, and for each channel that supports it, a URL that sends the code there."""
        new = await self._linking.issue(self._caller)
        return new, {channel: link.format(new.code) for channel, link in self._linking.deep_links.items()}

    async def cancel_link_code(self) -> None:
        await SignIns(self._caller.database).revoke_link_codes(self._caller.person.accounts)

    async def unlink(self, account: str) -> tuple[list[str], bool]:
        """Returns the accounts that left, and whether they took back the data that they brought."""
        return await self._linking.unlink(self._caller.person, account, self._caller)

    async def sign_in_link(self) -> str:
        """Returns a one-time address that signs the caller in to the web app."""
        address, account = self._sign_ins.address, self._caller.account
        if not address:
            raise UserError(
                N_("Sign-in links to the web app are off here. Ask the operator to turn them on.")
            )
        # A sign-in link would go on working after the issuer has disabled the account.
        if any(account.startswith(f"{issuer.name}:") for issuer in self._auth.issuers):
            raise UserError(
                N_("Open {address} and sign in there with your organisation's account."), address=address
            )
        return await self._sign_ins.link(address, account)

    async def browsers(self) -> list[SignIn]:
        return await SignIns(self._caller.database).of(self._caller.person.accounts)

    async def sign_out(self, browser_id: str | None = None) -> bool:
        """Signs out one browser, or all of them. Returns False if there was none."""
        return await SignIns(self._caller.database).revoke(
            self._caller.account, self._caller.person.accounts, browser_id
        )

    async def logins(self) -> list[str]:
        """Returns the names of the services that the caller has signed in to."""
        return await self._logins.services_of(self._caller)

    async def log_out(self, service: str) -> bool:
        return await self._logins.forget(self._caller, service)
