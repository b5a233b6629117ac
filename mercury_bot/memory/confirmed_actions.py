"""The actions that code proposes and the person confirms. No model can call these."""

from collections.abc import Awaitable, Callable

from mercury_bot.confirmations import OFFER, Confirmed, Proposal
from mercury_bot.conversations import Transcript
from mercury_bot.i18n import N_, UserError
from mercury_bot.memory import proposed_changes, saving
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.erase import fact_erasure
from mercury_bot.memory.erase.erasing import erase_conversations, erase_space
from mercury_bot.rooms import kept_history

ConfirmedAction = Callable[[MemoryAccess, Confirmed], Awaitable[str]]


async def _erase_fact(memory: MemoryAccess, confirmed: Confirmed) -> str:
    await fact_erasure.erase_fact(memory, await saving.id_of(memory, confirmed.staged))
    return memory.caller.say("Erased.")


def conversation_erasure(memory: MemoryAccess) -> Proposal:
    memory.require_admin_in_a_room()
    say = memory.caller.say
    lines = (
        say("Erase this conversation for good?"),
        say("Erased: its messages, its summaries, and its sessions with their notes."),
        say(
            "What remains: facts and wiki pages that were saved in it, the chat app's own copy, and backups."
        ),
    )
    return Proposal("erase.conversation", "\n".join(lines))


async def _erase_conversation(memory: MemoryAccess, _confirmed: Confirmed) -> str:
    memory.require_admin_in_a_room()
    transcripts = [memory.transcript] if memory.transcript else []
    if memory.transcript and memory.caller.room:
        # The messages that were kept of the same room or topic go too.
        _, channel, key = memory.transcript.address
        transcripts.append(Transcript(memory.audience, channel, kept_history.KEY + key.partition("/")[2]))
    await erase_conversations(memory.store, transcripts, memory.caller.account)
    return memory.caller.say("Erased.")


def space_erasure(memory: MemoryAccess) -> Proposal:
    memory.require_admin_in_a_room()
    caller, say = memory.caller, memory.caller.say
    if caller.room:
        question = say("Erase all that I hold of this room, for good?")
        erased = say("Erased: its facts, pinned rules, sessions, reminders, conversations and settings.")
        remains = say(
            "What remains: the chat app's own copy, the numbers of its chats and messages, and backups."
        )
    else:
        question = say("Erase all that I hold of you, for good?")
        erased = say(
            "Erased: your facts, pinned rules, sessions, reminders, conversations, notes, logins "
            "and settings, and the links between your accounts: {accounts}.",
            accounts=", ".join(caller.person.accounts),
        )
        remains = say(
            "What remains: what you said or saved in rooms, what others said of you, pages and facts that "
            "you shared with the team, your entry in the operator's settings, the chat apps' own copies, "
            "the numbers of your chats and messages there, and backups."
        )
    return Proposal("erase.space", f"{question}\n{erased}\n{remains}", sorted(caller.person.accounts))


async def _erase_space(memory: MemoryAccess, confirmed: Confirmed) -> str:
    memory.require_admin_in_a_room()
    caller = memory.caller
    if sorted(caller.person.accounts) != confirmed.staged:
        raise UserError(N_("Your accounts have changed since you were asked. Ask again."))
    await erase_space(memory.store, None if caller.room else caller.person.id, caller.account)
    return caller.say("Erased.")


# These names are stored with each confirmation. The dot keeps them from clashing with a tool's name.
FOR_THE_TEAM = "team."
ERASING_A_CONVERSATION = ("erase.conversation", "erase.space")
CONFIRMED_ACTIONS: dict[str, ConfirmedAction] = {
    OFFER: proposed_changes.apply,
    proposed_changes.ACTION: proposed_changes.apply,
    fact_erasure.ACTION: _erase_fact,
    "erase.conversation": _erase_conversation,
    "erase.space": _erase_space,
}
