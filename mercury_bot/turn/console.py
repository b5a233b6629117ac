"""A side question about the conversation, which leaves no trace in it."""

from mercury_bot.conversations import History
from mercury_bot.conversations.compaction import TOKENS
from mercury_bot.conversations.history import exchanges_of, newest_within
from mercury_bot.memory import Visit
from mercury_bot.models import Message, Model, Request, estimate_tokens
from mercury_bot.turn.advisor import is_advised
from mercury_bot.turn.briefing import current_briefing
from mercury_bot.turn.context import Parts
from mercury_bot.turn.digest import digest
from mercury_bot.turn.events import Final
from mercury_bot.turn.handle import Turn
from mercury_bot.turn.offer import offer_in_a_turn

LONGEST_ANSWER = 20_000
# Here and not in the system prompt, so that the conversation's own model finds its prefix cached.
FRAMING = (
    "[You are now Mercury's console, on the model {model}: a side panel whose question and answer stay "
    "out of the conversation above. Answer briefly from what you can see. Call no tool.]\n{question}"
)


async def consult(parts: Parts, visit: Visit, turn: Turn, model: Model, question: str) -> Final:
    async with turn.interruptible(parts.settings.turn.stall_timeout_ms):
        traits = await model.traits(lambda _: turn.progress())
        turn.set_stall_timeout(parts.settings.turn.model_timeout_ms(traits.is_small))
        briefing, history = await current_briefing(visit, question), await _history(parts, visit)
        offer = offer_in_a_turn(briefing, parts.plugins, is_advised(visit))
        prompt, tools = await briefing.prompt(offer), offer.specs if offer else []
        asked = Message("user", FRAMING.format(model=model.name, question=question))
        fixed = estimate_tokens(history.summary) + prompt.tokens + asked.tokens
        fixed += sum(tool.tokens for tool in tools)
        fitting = History(
            None, history.summary, 0, newest_within(history.exchanges, TOKENS, traits.input_tokens - fixed)
        )
        request = Request(prompt.system, prompt.around(fitting, [asked]), tools)
        answer = await model.complete(request, LONGEST_ANSWER, turn.progress)
        if not answer.strip():  # it called a tool, which it was shown only for the sake of the cache
            plain = Message("user", f"{digest(fitting.messages([]), traits.input_tokens)}\n\n{asked.content}")
            request = Request(prompt.system, prompt.around(History(), [plain]))
            answer = await model.complete(request, LONGEST_ANSWER, turn.progress)
    return Final(answer.strip() or visit.caller.say("The model gave no answer. Try again."))


async def _history(parts: Parts, visit: Visit) -> History:
    """As the working model has it, or else from the archive with nothing summarised anew."""
    transcript = visit.transcript
    if not (transcript and (mark := await transcript.mark())):
        return History()
    if history := parts.histories.take(transcript, mark):
        parts.histories.keep(transcript, history)
        return history
    tail = await transcript.tail(parts.settings.session.resume_max_chars)
    is_whole = not tail.entries or tail.entries[0][0] == mark.fresh_after + 1
    return History(mark, "" if is_whole else tail.summary, exchanges=exchanges_of(tail.entries))
