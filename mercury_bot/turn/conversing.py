"""A turn that joins the conversation: store the question, build the context, answer, store the answer."""

from mercury_bot import clock
from mercury_bot.conversations import Compactor, Entry, Exchange, History, Mark, Transcript, as_read
from mercury_bot.conversations.history import OPENING_REQUEST
from mercury_bot.turn.answer import Answer
from mercury_bot.turn.endings import ending_for
from mercury_bot.turn.events import Failure, Final
from mercury_bot.turn.handle import Turn
from mercury_bot.turn.inbound import Inbound
from mercury_bot.turn.loop import ToolLoop
from mercury_bot.turn.opening import scripted_reply
from mercury_bot.turn.parts import Parts
from mercury_bot.turn.window import Window


async def converse(
    parts: Parts, inbound: Inbound, transcript: Transcript | None, turn: Turn
) -> Final | Failure:
    caller, asked_at, zone = inbound.caller, clock.now(), inbound.caller.time_zone
    mark = None
    if transcript and not inbound.opening:
        mark = await transcript.append(Entry("user", inbound.text, asked_at, caller.account, zone))

    answer = Answer(
        turn, caller, as_read(OPENING_REQUEST if inbound.opening else inbound.text, asked_at, zone)
    )
    compactor = Compactor(
        parts.model, transcript, lambda: turn.progress(caller.say("Summarising the earlier conversation…"))
    )
    history = parts.histories.take(transcript, mark) if transcript and mark else None
    error = None
    try:
        async with turn.interruptible(parts.settings.turn.stall_timeout_ms):
            traits = await parts.model.traits(answer.waiting)
            if mark and history is None:
                history = await compactor.rebuild(mark, _resume_max_chars(parts, inbound))
            if not traits.calls_tools and (reply := await scripted_reply(inbound, transcript, mark)):
                answer.write(reply)
            else:
                window = Window(history or History(), compactor, traits)
                await ToolLoop(parts, caller, answer, window).run(with_tools=not inbound.opening)
    except Exception as failure:
        error = failure
    answer.close(failed=error is not None)

    if transcript:
        entry = answer.entry(parts.model.name, interrupted=error is not None, opening=inbound.opening)
        if mark:
            stored = await transcript.answer(mark, entry)
            if stored and history and _follows(stored, mark):
                history.mark = stored
                history.exchanges.append(Exchange(answer.messages, stored.position))
                parts.histories.keep(transcript, history)
        elif entry.content:
            await transcript.append(entry)
    return ending_for(error, caller, answer.text) if error else Final(answer.text)


def _resume_max_chars(parts: Parts, inbound: Inbound) -> int:
    own = inbound.resume_max_chars
    return parts.settings.session.resume_max_chars if own is None else own


def _follows(answer: Mark, question: Mark) -> bool:
    """False if another process wrote to the conversation in between."""
    return answer.position - question.position <= 1 and answer.fresh_after == question.fresh_after
