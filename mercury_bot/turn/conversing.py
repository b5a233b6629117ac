"""A turn that joins the conversation: store the question, build the context, answer, store the answer."""

from mercury_bot import clock
from mercury_bot.confirmations import Action
from mercury_bot.conversations import Compactor, Entry, Exchange, History, Mark, Transcript, as_read
from mercury_bot.conversations.history import OPENING_REQUEST, as_outcome
from mercury_bot.models import Fault, Message, ModelError
from mercury_bot.turn.answer import Answer
from mercury_bot.turn.endings import ending_for
from mercury_bot.turn.events import Failure, Final, Pending
from mercury_bot.turn.handle import Turn
from mercury_bot.turn.inbound import Inbound
from mercury_bot.turn.loop import ToolLoop
from mercury_bot.turn.opening import scripted_reply
from mercury_bot.turn.parts import Parts
from mercury_bot.turn.window import Window

CONFIRMED = "[The person has confirmed. Go on with what they asked for.]"


async def converse(
    parts: Parts, inbound: Inbound, turn: Turn, result: tuple[Action, str] | None = None
) -> Final | Failure:
    """Answers `inbound.text`, an opening, or the `result` of an action that the person confirmed."""
    caller, transcript, asked_at = inbound.caller, parts.transcript(inbound), clock.now()
    typed = not (inbound.opening or result)
    speaker = caller.room.speaker if caller.room else None
    question = before = None
    if transcript and typed:
        question, answered = await _earlier_try(inbound, transcript)
        if answered:
            return await _repeat(parts, inbound, turn, answered)
        key = inbound.delivery.key if inbound.delivery else None
        entry = Entry(
            "user", inbound.text, asked_at, caller.account, caller.time_zone, speaker=speaker, delivery=key
        )
        question = question or await transcript.append(entry)
        before = question.previous
    elif transcript:
        before = await transcript.mark()

    prompt = inbound.text if typed else CONFIRMED if result else OPENING_REQUEST
    answer = Answer(turn, caller, as_read(prompt, asked_at, caller.time_zone, speaker))
    compactor = Compactor(parts.model, transcript, answer.summarising)
    history = parts.histories.take(transcript, before) if transcript and before else None
    error = None
    try:
        async with turn.interruptible(parts.settings.turn.stall_timeout_ms):
            traits = await parts.model.traits(answer.waiting)
            history = history or await compactor.rebuild(before, _resume_max_chars(parts, inbound))
            if not traits.calls_tools and (reply := await scripted_reply(inbound, transcript, before)):
                answer.write(reply)
            else:
                await ToolLoop(parts, inbound, answer, Window(history, compactor, traits)).run(result)
    except Exception as failure:
        error = failure
    answer.close(failed=error is not None)

    if transcript:
        # The model would refuse every later message too, if it had to read this one again.
        refused = isinstance(error, ModelError) and error.fault is Fault.REFUSED
        entry = answer.entry(parts.model.name, error is not None, refused, inbound.opening)
        stored = await transcript.answer(question or before, entry)
        if history and stored and stored.follows(question or before):
            _extend(parts, transcript, history, stored, [] if refused else answer.messages)
    return (
        ending_for(error, caller, answer.text)
        if error
        else Final(answer.text, pending_note=answer.pending_note)
    )


async def record(parts: Parts, inbound: Inbound, text: str) -> None:
    """Adds Mercury's own words, such as an action's outcome, to the transcript and the history."""
    transcript = parts.transcript(inbound)
    if transcript and (before := await transcript.mark()):
        history = parts.histories.take(transcript, before)
        stored = await transcript.answer(before, Entry("assistant", text, clock.now()))
        if history and history.exchanges and stored and stored.follows(before):
            _extend(
                parts,
                transcript,
                history,
                stored,
                [*history.exchanges.pop().messages, as_outcome(text)],
            )


async def _earlier_try(inbound: Inbound, transcript: Transcript) -> tuple[Mark | None, str | None]:
    """What a crash left of this very message: its place in the archive, or its whole answer."""
    if not (inbound.delivery and inbound.delivery.is_repeat):
        return None, None
    match [entry for _, entry in (await transcript.tail(0)).entries]:
        case [Entry(delivery=inbound.delivery.key, interrupted=False)]:
            return await transcript.mark(), None
        case [Entry(delivery=inbound.delivery.key, interrupted=False), answer, *_]:
            return None, answer.content
    return None, None


async def _repeat(parts: Parts, inbound: Inbound, turn: Turn, text: str) -> Final:
    """Any tokens were lost with the process, but buttons need none."""
    for pending in await parts.confirmations(inbound).pending_here():
        turn.emit(Pending(pending.id, pending.summary, [("", label) for label in pending.labels]))
    return Final(text)


def _extend(
    parts: Parts, transcript: Transcript, history: History, mark: Mark, messages: list[Message]
) -> None:
    history.mark = mark
    if messages:
        history.exchanges.append(Exchange(messages, mark.position))
    parts.histories.keep(transcript, history)


def _resume_max_chars(parts: Parts, inbound: Inbound) -> int:
    own = inbound.resume_max_chars
    return parts.settings.session.resume_max_chars if own is None else own
