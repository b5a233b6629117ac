"""Makes a turn's offer after its answer: the model's own, or one for what the model should have saved."""

from contextlib import suppress

from mercury_bot.i18n import UserError
from mercury_bot.memory import intent, recall
from mercury_bot.memory.pages import Grade
from mercury_bot.memory.proposed_changes import Change
from mercury_bot.turn import offer_questions
from mercury_bot.turn.answer_builder import Answer
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.small_models import is_trusted_with_tools

MEMORY_TOOLS = {"retain", "correct"}
MOST_CANDIDATES = 8


async def make_offer(context: TurnContext, answer: Answer, last_exchange: str, is_typed: bool) -> None:
    # If another tool changed something, such as a reminder, the message was about that.
    if is_typed and context.memory.settings.enabled and answer.changed_with <= MEMORY_TOOLS:
        await _make_up_for_the_model(context, answer, last_exchange)
    if context.offer:
        context.turn.emit(await context.propose(context.offer.proposal()))


async def _make_up_for_the_model(context: TurnContext, answer: Answer, last_exchange: str) -> None:
    memory, offer, say = context.memory, context.offer, context.caller.say
    has_acted = bool(answer.changed_with or memory.receipts or answer.has_asked_person)
    claims_falsely = not has_acted and await _claims_to_have_saved(answer.text, memory.typed)
    if offer.is_allowed and not (offer or answer.has_asked_person):
        change = await _standing_rule(context)
        if not (change or has_acted):
            is_promised = claims_falsely or intent.offers_to_save(answer.text)
            change = await _left_unsaved(context, last_exchange, is_promised)
        with suppress(UserError):  # It is a secret, or was declined before.
            if change and not await offer.add([change]):
                return  # It is on record already, so the claim was true.
    if claims_falsely:
        memory.receipts.append(
            say("Nothing has been saved yet.")
            if offer
            else say("Nothing was saved. To save something, start a message with “remember:”.")
        )


async def _claims_to_have_saved(answer: str, typed: str) -> bool:
    return intent.claims_to_have_saved(answer) and await intent.off_the_loop(intent.may_tell_something, typed)


async def _standing_rule(context: TurnContext) -> Change | None:
    memory = context.memory
    if not (rule := intent.standing_rule_in(memory.typed)):
        return None
    # The model may have pinned it already, perhaps in fewer of the person's words.
    pins = await memory.store.read(lambda cache: cache.library.pins())
    return None if any(pin.at >= context.began_at for pin in pins) else Change(rule, pin=True)


async def _left_unsaved(context: TurnContext, last_exchange: str, is_promised: bool) -> Change | None:
    """Returns what to offer in the person's own words, if the model has spoken of saving it, or is too small
    to be relied on."""
    memory, typed = context.memory, context.memory.typed
    if not is_promised and is_trusted_with_tools(context.models.current.known_traits):
        return None
    if correction := await _correction(context, last_exchange):
        return correction
    if not is_promised:
        return await _worth_keeping(context, typed)
    if intent.refers_back(typed) or intent.yes_or_no(typed):
        typed = await memory.previous_message() or ""
    return Change(text) if (text := intent.statement_in(typed)) else None


async def _correction(context: TurnContext, last_exchange: str) -> Change | None:
    memory, typed = context.memory, context.memory.typed
    if not (told := intent.possible_correction_in(typed)):
        return None
    keys = await recall.look_up(memory, [typed, last_exchange], MOST_CANDIDATES)
    found = await memory.store.read(lambda cache: [*map(cache.library.current, keys)])
    facts = [fact for fact in found if fact and fact.speaker == memory.speaker]
    index = intent.closest_fact(told, [fact.text for fact in facts], last_exchange)
    if index is None:
        return None
    fact = facts[index]
    text = await offer_questions.updated_fact(context, fact.text, typed) or intent.corrected(fact.text, typed)
    return Change(text, Grade.NOTED, replaces=[fact]) if text and text != fact.text else None


async def _worth_keeping(context: TurnContext, typed: str) -> Change | None:
    if text := intent.lasting_fact_in(typed):
        return Change(text)
    if intent.mentions_reminding(typed) or not (text := intent.statement_in(typed)):
        return None
    label = await offer_questions.label_of(context, intent.unquoted_text(typed))
    is_kept = label in (offer_questions.FACT, offer_questions.STYLE)
    return Change(text, pin=label == offer_questions.STYLE) if is_kept else None
