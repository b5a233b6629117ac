"""Changes to facts that wait for the person's word: how they are shown, and how they are then made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mercury_bot.confirmations import Choice, Confirmed, Proposal, RefusedWithProposal
from mercury_bot.i18n import UserError
from mercury_bot.memory import saving
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.pages import EndReason, Fact, Grade
from mercury_bot.memory.saving import Conflict, FactInput

ACTION = "memory.change"
KEEP_BOTH = "both"


@dataclass(frozen=True)
class Change:
    """Saves `text` in place of the facts in `replaces`. With no text, it retires them."""

    text: str = ""
    grade: Grade = Grade.STATED
    replaces: Sequence[Fact] = ()
    contradicts: Sequence[Fact] = ()
    """These are replaced too, unless the person chooses to keep them."""
    pin: bool = False
    topic: str = ""
    end: EndReason = EndReason.SUPERSEDED

    def as_json(self) -> dict[str, Any]:
        keys = {name: [fact.key for fact in getattr(self, name)] for name in ("replaces", "contradicts")}
        return vars(self) | keys


def replacement(memory: MemoryAccess, *conflicts: Conflict) -> Proposal:
    """Asks whether refused facts should replace the records that they contradict."""
    changes = [Change(c.given.text, c.given.grade, c.replacing, c.records, c.pin) for c in conflicts]
    return proposal(memory, changes, ACTION)


def proposal(memory: MemoryAccess, changes: Sequence[Change], action: str, **more: object) -> Proposal:
    """Shows the exact words of every fact that would come or go. `more` is stored with the changes."""
    say = memory.caller.say
    old = list(dict.fromkeys(fact for each in changes for fact in (*each.replaces, *each.contradicts)))
    new, ids = [each.text for each in changes if each.text], ", ".join(fact.id for fact in old)
    if old and new:
        lines = [say("Replace {id}?", id=ids), *_before_and_after(memory, old, changes)]
        choices = [Choice("replace", say("Replace"))]
        choices += [Choice(KEEP_BOTH, say("Keep both"))] if any(each.contradicts for each in changes) else []
    elif old:
        lines = [say("Retire {id}?", id=ids), *(fact.text for fact in old)]
        choices = [Choice("retire", say("Retire"))]
    elif changes[0].pin:
        lines, choices = [say("Pin this rule?"), *new], [Choice("pin", say("Pin"))]
    else:
        question = say("Remember this for the whole team?") if memory.home else say("Remember this?")
        lines, choices = [question, *new], [Choice("save", say("Save"))]
    staged = {"changes": [each.as_json() for each in changes], "sources": memory.sources, **more}
    return Proposal(memory.action_prefix + action, "\n".join(lines), staged, choices)


def _before_and_after(memory: MemoryAccess, old: Sequence[Fact], changes: Sequence[Change]) -> Iterator[str]:
    say = memory.caller.say
    for fact in old:
        yield (
            say("Now, as a pinned rule: {text}", text=fact.text)
            if fact.is_pinned
            else say("Now: {text}", text=fact.text)
        )
    for new in (each for each in changes if each.text):
        yield (
            say("New, as a pinned rule: {text}", text=new.text)
            if new.pin
            else say("New: {text}", text=new.text)
        )


async def apply(memory: MemoryAccess, confirmed: Confirmed) -> str:
    """Makes the confirmed changes, and returns the receipts. One refusal does not stop the others."""
    memory.restore_sources(confirmed.staged["sources"])
    errors: list[UserError] = []
    for change in confirmed.staged["changes"]:
        try:
            await _make(memory, change, confirmed.choice == KEEP_BOTH)
        except UserError as error:
            errors.append(error)
    receipts = memory.take_receipts()
    report = "\n\n".join((*receipts, *(each.said_in(memory.caller.catalog) for each in errors)))
    # A contradicting fact may have been saved while the person was deciding.
    if conflicts := [each for each in errors if isinstance(each, Conflict)]:
        raise RefusedWithProposal(report, replacement(memory, *conflicts))
    if not receipts:
        raise UserError(report)
    return report


async def _make(memory: MemoryAccess, change: dict[str, Any], keeps_both: bool) -> None:
    ids = [await saving.id_of(memory, key) for key in change["replaces"]]
    if not keeps_both:
        found = await memory.store.read(lambda cache: [*map(cache.library.facts.get, change["contradicts"])])
        ids += [fact.id for fact in found if fact and fact.is_live]
    new = FactInput(change["text"], Grade(change["grade"]), keep_both=keeps_both)
    if not new.text:
        await saving.retract(memory, ids[0])
    elif ids:
        await saving.correct(memory, ids, new, EndReason(change["end"]), change["pin"])
    else:
        await saving.retain_one(memory, new, change["pin"], change["topic"])
