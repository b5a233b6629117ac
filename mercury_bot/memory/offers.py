"""Offers: changes to memory that the person did not ask for, and that they can accept with one tap."""

from collections.abc import Sequence
from dataclasses import replace

from mercury_bot.confirmations import OFFER, Proposal
from mercury_bot.i18n import UserError
from mercury_bot.memory import declined_offers, proposed_changes, saving
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.proposed_changes import Change
from mercury_bot.util import clock

# The person must be able to read all that they accept.
LONGEST_OFFER = 10_000


class Offered(Exception):
    """A tool's change was not made, but will be offered to the person. The message is for the model."""


class Offer:
    """A turn's one offer. It is put together while the model answers, and shown after the answer."""

    def __init__(self, memory: MemoryAccess, is_attended: bool) -> None:
        self.is_allowed = is_attended and memory.settings.enabled and memory.settings.offers
        self.nearby: set[str] = set()
        """The keys of the facts that the model was shown because a new fact may contradict them."""
        self._memory = memory
        self._changes: list[Change] = []

    def __bool__(self) -> bool:
        return bool(self._changes)

    @property
    def replaced(self) -> set[str]:
        return {fact.key for each in self._changes for fact in (*each.replaces, *each.contradicts)}

    async def add(self, changes: Sequence[Change]) -> bool:
        """Offers those changes that are new. Returns False if all are on record already.

        Raises `UserError`, with a message for the model, if no offer can be made.
        """
        memory = self._memory
        settles_a_contradiction = any(fact.key in self.nearby for each in changes for fact in each.replaces)
        if self._changes and not settles_a_contradiction:
            raise UserError("Not saved, and not offered: a turn makes only one offer. Go on with the answer.")
        if sum(len(each.text) for each in changes) > LONGEST_OFFER:
            raise UserError(f"Not saved. An offer holds at most {LONGEST_OFFER} characters.")
        checked = await memory.store.read(lambda cache: [self._checked(cache, each) for each in changes])
        if not (new := {self._digest(each): each for each in checked if each}):
            return False
        declined = await memory.store.database.read(declined_offers.among, memory.store.space, new)
        if declined == new.keys():
            raise UserError("Not saved. The person has declined that before, so do not bring it up again.")
        # A replacement takes the place of an earlier offer to save the same words.
        self._changes = [each for each in self._changes if each.replaces or self._digest(each) not in new]
        self._changes += [each for digest, each in new.items() if digest not in declined]
        return True

    def proposal(self) -> Proposal:
        digests = [self._digest(each) for each in self._changes]
        return proposed_changes.proposal(self._memory, self._changes, OFFER, digests=digests)

    def _checked(self, cache: PageCache, change: Change) -> Change | None:
        """Adds the facts that the change contradicts. Returns None if it would change nothing."""
        if not change.text:
            return change
        text, speaker = saving.checked_text(change.text), self._memory.speaker
        same = cache.find_duplicate(text, speaker)
        if same and not change.replaces and (same.is_pinned or not change.pin):
            return None
        if [fact.text for fact in change.replaces] == [text]:
            return None
        return replace(change, text=text, contradicts=cache.contradicted(text, speaker, change.replaces))

    def _digest(self, change: Change) -> str:
        # A text's digest stands for it whether it is offered as a new fact or as a correction.
        subject = change.text or " ".join(fact.key for fact in change.replaces)
        return declined_offers.digest_of(subject, self._memory.speaker)


async def record_decline(memory: MemoryAccess, staged: dict[str, list[str]]) -> None:
    await memory.store.database.write(declined_offers.add, memory.store.space, staged["digests"], clock.now())
