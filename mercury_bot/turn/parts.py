from dataclasses import dataclass

from mercury_bot.commands import Commands
from mercury_bot.confirmations import Confirmations
from mercury_bot.conversations import Archive, LiveHistories, Transcript
from mercury_bot.logins import Logins
from mercury_bot.models import Model
from mercury_bot.people import Linking
from mercury_bot.plugins.loading import Plugins
from mercury_bot.settings import Settings
from mercury_bot.store import Database, Vault
from mercury_bot.turn.inbound import Inbound


@dataclass(frozen=True)
class Parts:
    """What every turn shares. Nothing here knows who is speaking."""

    settings: Settings
    database: Database
    vault: Vault
    model: Model
    histories: LiveHistories
    commands: Commands
    plugins: Plugins
    linking: Linking
    logins: Logins

    def transcript(self, inbound: Inbound) -> Transcript | None:
        archive = Archive(self.database, inbound.caller.space, inbound.channel)
        return archive.transcript(inbound.conversation) if inbound.conversation else None

    def confirmations(self, inbound: Inbound) -> Confirmations:
        return Confirmations(self.database, inbound.caller, inbound.channel, inbound.conversation)
