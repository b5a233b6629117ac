"""Erasures and replacements that code proposes and the person confirms. No model can call these."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mercury_bot.confirmations import Choice, Confirmed
from mercury_bot.i18n import N_, UserError
from mercury_bot.memory import saving
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.erase.erasing import erase_conversation, erase_space
from mercury_bot.memory.erase.fact_erasure import erase_fact, plan_for_fact
from mercury_bot.memory.pages import Grade
from mercury_bot.memory.saving import Conflict, FactInput
from mercury_bot.util.text import shorten

ConfirmedAction = Callable[[MemoryAccess, Confirmed], Awaitable[str]]
LONGEST_QUOTE = 1000


@dataclass(frozen=True)
class Proposal:
    action: str
    summary: str
    staged: Any = None
    choices: Sequence[Choice] = ()


class RefusedWithProposal(UserError):
    """An error that comes with an alternative action, which the person is asked to confirm."""

    def __init__(self, message: str, proposal: Proposal) -> None:
        super().__init__(message)
        self.proposal = proposal


def replacement(memory: MemoryAccess, conflict: Conflict) -> Proposal:
    say, old, new = memory.caller.say, conflict.record, conflict.given
    lines = (
        say("Replace {id}?", id=old.id),
        say("Now: {text}", text=old.text),
        say("New: {text}", text=new.text),
    )
    staged = {
        "key": old.key,
        "text": new.text,
        "grade": new.grade,
        "pin": conflict.pin,
        "sources": memory.sources,
    }
    choices = Choice("replace", say("Replace")), Choice("both", say("Keep both"))
    return Proposal("memory.replace", "\n".join(lines), staged, choices)


async def _replace(memory: MemoryAccess, confirmed: Confirmed) -> str:
    staged = confirmed.staged
    memory.restore_sources(staged["sources"])
    new = FactInput(staged["text"], Grade(staged["grade"]), keep_both=True)
    if confirmed.choice == "both":
        await saving.retain_one(memory, new, staged["pin"])
    else:
        await saving.correct(memory, await saving.id_of(memory, staged["key"]), new, pin=staged["pin"])
    return " ".join(memory.take_receipts())


async def fact_erasure(memory: MemoryAccess, fact_id: str) -> Proposal:
    plan, say = await plan_for_fact(memory, fact_id), memory.caller.say
    fact, *earlier = plan.facts
    reminders = ", ".join(f"#{each.id}" for each in plan.reminders)
    lines = (
        say("Erase {id} for good?", id=fact.id),
        shorten(fact.text, LONGEST_QUOTE),
        "",
        say(
            "Also erased: its earlier wordings ({wordings}), the messages that asked for it or confirmed it "
            "({messages}), and what summaries, session notes and logs say of it.",
            wordings=len(earlier),
            messages=len(plan.blanked),
        ),
        *([say("The reminders that quote it are cancelled: {ids}.", ids=reminders)] if reminders else []),
        say(
            "What remains: other messages that quote it ({messages}) or put it in other words, wiki pages, "
            "other reminders, files that you sent, the chat app's own copy, and backups.",
            messages=len(plan.mentions),
        ),
    )
    return Proposal("erase.fact", "\n".join(lines), fact.key)


async def _erase_fact(memory: MemoryAccess, confirmed: Confirmed) -> str:
    await erase_fact(memory, await saving.id_of(memory, confirmed.staged))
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
    if memory.transcript:
        await erase_conversation(memory.store, memory.transcript)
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
            "What remains: what you said or saved in rooms, what others said of you, pages that you shared "
            "with the team, your entry in the operator's settings, the chat apps' own copies, "
            "the numbers of your chats and messages there, and backups."
        )
    return Proposal("erase.space", f"{question}\n{erased}\n{remains}", sorted(caller.person.accounts))


async def _erase_space(memory: MemoryAccess, confirmed: Confirmed) -> str:
    memory.require_admin_in_a_room()
    caller = memory.caller
    if sorted(caller.person.accounts) != confirmed.staged:
        raise UserError(N_("Your accounts have changed since you were asked. Ask again."))
    await erase_space(memory.store, None if caller.room else caller.person.id)
    return caller.say("Erased.")


# These names are stored with each confirmation. The dot keeps them from clashing with a tool's name.
CONFIRMED_ACTIONS: dict[str, ConfirmedAction] = {
    "memory.replace": _replace,
    "erase.fact": _erase_fact,
    "erase.conversation": _erase_conversation,
    "erase.space": _erase_space,
}
