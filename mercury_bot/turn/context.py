from dataclasses import dataclass, replace

from mercury_bot.attachments.reading import FileReader
from mercury_bot.auth.service_logins import Logins
from mercury_bot.auth.sign_ins import SignIns
from mercury_bot.commands import Commands
from mercury_bot.confirmations import Action, Confirmations, Consent
from mercury_bot.conversations import Archive, LiveHistories, Transcript
from mercury_bot.linking.codes import Linking
from mercury_bot.memory import MemoryStores, Visit
from mercury_bot.memory.confirmed_actions import Proposal
from mercury_bot.memory.sessions.lifecycle import Sessions
from mercury_bot.plugins.loading import Plugins
from mercury_bot.settings.schema import Settings
from mercury_bot.store import Database, Peers, Vault
from mercury_bot.turn.events import Pending
from mercury_bot.turn.request import Inbound
from mercury_bot.util import clock


@dataclass(frozen=True)
class Parts:
    """What every turn shares. Nothing here knows who is speaking."""

    settings: Settings
    database: Database
    vault: Vault
    peers: Peers
    histories: LiveHistories
    commands: Commands
    plugins: Plugins
    linking: Linking
    logins: Logins
    memories: MemoryStores
    sessions: Sessions
    sign_ins: SignIns
    files: FileReader

    def transcript(self, inbound: Inbound) -> Transcript | None:
        archive = Archive(
            inbound.caller.database, inbound.caller.space, inbound.channel, self.settings.records.are_kept
        )
        return archive.transcript(inbound.conversation) if inbound.conversation else None

    def confirmations(self, inbound: Inbound) -> Confirmations:
        return Confirmations(inbound.caller, inbound.channel, inbound.conversation)

    async def visit(self, inbound: Inbound) -> Visit:
        visit = await Visit.begin(self.memories, inbound.caller, self.transcript(inbound))
        visit.address, visit.is_scheduled = inbound.address, inbound.scheduled
        return visit

    async def stage(self, inbound: Inbound, action: Action, consent: Consent) -> Pending:
        if not self.settings.records.are_kept:  # the model's reasoning may quote the conversation
            action = replace(action, replay={})
        pending, tokens = await self.confirmations(inbound).stage(action, consent)
        return Pending(pending.id, pending.summary, list(zip(tokens, pending.labels, strict=True)))

    async def propose(self, inbound: Inbound, proposal: Proposal) -> Pending:
        """Stages what Mercury's own code offers to do. A command may be its conversation's first message."""
        if transcript := self.transcript(inbound):
            await inbound.caller.database.write(transcript.create, clock.now())
        return await self.stage(
            inbound, Action(proposal.deed, {}, proposal.staged), Consent(proposal.summary, proposal.choices)
        )
