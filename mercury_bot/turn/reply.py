"""A turn that joins the conversation: store the question, build the context, answer, store the answer."""

from contextlib import suppress

from mercury_bot.confirmations import Action
from mercury_bot.conversations import Compactor, Entry, Exchange, History, Mark, Transcript, as_read
from mercury_bot.conversations.history import OPENING_REQUEST, as_outcome, exchanges_of
from mercury_bot.memory import Visit
from mercury_bot.memory.intent import Shortcut, looks_secret, off_the_loop, shortcut_in
from mercury_bot.memory.pages import Ending, Source
from mercury_bot.memory.recall import count_citations
from mercury_bot.models import Fault, Message, ModelError
from mercury_bot.models.usage import Purpose
from mercury_bot.people import IdentityChanged
from mercury_bot.turn.advisor import Advisor
from mercury_bot.turn.answer import Answer
from mercury_bot.turn.briefing import brief
from mercury_bot.turn.context import Parts
from mercury_bot.turn.errors import ending_for
from mercury_bot.turn.events import Failure, Final, Pending
from mercury_bot.turn.handle import Turn
from mercury_bot.turn.loop import ToolLoop
from mercury_bot.turn.opening import scripted_reply
from mercury_bot.turn.request import Inbound
from mercury_bot.turn.shortcuts import answer_by_code
from mercury_bot.turn.window import Window
from mercury_bot.util import clock
from mercury_bot.util.text import BLANK, literal

CONFIRMED = "[The person has confirmed. Go on with what they asked for.]"
SWITCHED = "[From this message on, the conversation runs on the model {}.]"


async def converse(
    parts: Parts, inbound: Inbound, turn: Turn, result: tuple[Action, str] | None = None
) -> Final | Failure:
    """Answers `inbound.text`, an opening, or the `result` of an action that the person confirmed."""
    transcript, visit = parts.transcript(inbound), await parts.visit(inbound)
    is_typed = not (inbound.opening or inbound.scheduled or result)
    shortcut = await off_the_loop(shortcut_in, inbound.text) if is_typed else None
    asked, question, before = await _entry(inbound, visit, shortcut), None, None
    with parts.sessions.at_work(visit):
        if transcript and is_typed:
            question, answered = await _earlier_try(inbound, transcript)
            if answered:
                return await _repeat(parts, inbound, turn, answered)
            question = question or await transcript.append(asked)
            before = question.previous
        elif transcript:
            before = await transcript.mark()
        inbound.caller.identity.conversation_id = before.conversation_id if before else None
        if not (inbound.opening or inbound.scheduled) and (before or inbound.headless):
            await parts.sessions.join(visit, before, inbound.conversation)
    await _note_who_asks(visit, inbound, before, is_typed)

    ending: Final | Failure
    with parts.sessions.at_work(visit):
        if is_typed and (receipt := await answer_by_code(parts, inbound, turn, visit, shortcut)):
            ending = receipt
            if transcript and question:
                await _record_shortcut(parts, transcript, question, asked, receipt.text)
        else:
            ending = await _ask_the_model(parts, inbound, turn, visit, question, before, result)
    if inbound.headless and visit.session and visit.session.after == (before.position if before else 0):
        await parts.sessions.end(visit, Ending.RUN)
    return ending


async def _ask_the_model(
    parts: Parts,
    inbound: Inbound,
    turn: Turn,
    visit: Visit,
    question: Mark | None,
    before: Mark | None,
    result: tuple[Action, str] | None,
) -> Final | Failure:
    caller, transcript = inbound.caller, visit.transcript
    prompt = CONFIRMED if result else OPENING_REQUEST if inbound.opening else inbound.text
    if visit.has_a_new_model and visit.settings.tell_engine_switch:
        prompt = f"{SWITCHED.format(visit.model.name)}\n{prompt}"
    asked = as_read(prompt, visit.began_at, caller.time_zone, visit.speaker, inbound.attachments)
    answer = Answer(turn, caller, asked)
    compactor = Compactor(visit.charged(Purpose.SUMMARIES), transcript, answer.summarising)
    history = parts.histories.take(transcript, before) if transcript and before else None
    caller.identity.holds_tool_results |= bool(history and history.has_tool_results)
    advisor, error = Advisor(visit, turn, inbound.advise), None
    try:
        async with turn.interruptible(parts.settings.turn.stall_timeout_ms):
            traits = await visit.traits(answer.waiting)
            turn.set_stall_timeout(parts.settings.turn.model_timeout_ms(traits.is_small))
            history = history or await compactor.rebuild(before, _resume_max_chars(parts, inbound))
            if not traits.calls_tools and (reply := await scripted_reply(inbound, transcript, before)):
                answer.write(reply)
            else:
                briefing = await brief(parts, visit, traits, history, bool(inbound.attachments))
                window = Window(history, compactor, traits)
                await ToolLoop(parts, inbound, briefing, answer, window, advisor).run(result)
    except Exception as failure:
        error = failure
    answer.close(failed=error is not None)

    if transcript:
        # The model would refuse every later message too, if it had to read this one again.
        refused = isinstance(error, ModelError) and error.fault is Fault.REFUSED
        refused |= isinstance(error, ModelError) and error.fault is Fault.REJECTED and bool(asked.images)
        entry = answer.entry(visit.model.name, error is not None, refused, inbound.opening)
        stored = await _store(transcript, question or before, [entry, *advisor.rows])
        if history and stored:
            _extend(parts, transcript, history, stored, [] if refused else answer.messages)
    await count_citations(visit, answer.text)
    ending = (
        ending_for(error, caller, answer.text)
        if error
        else Final(answer.text, pending_note=answer.pending_note)
    )
    if isinstance(ending, Final):
        ending.notices = [literal(receipt) for receipt in visit.take_receipts()]
    return ending


async def _store(transcript: Transcript, last: Mark | None, entries: list[Entry]) -> Mark | None:
    """Where they end, unless the conversation is gone or another process wrote in between."""
    is_unbroken = True
    for entry in entries:
        if not (stored := await transcript.answer(last, entry)):
            return None
        is_unbroken, last = is_unbroken and stored.follows(last), stored
    return last if is_unbroken else None


async def _entry(inbound: Inbound, visit: Visit, shortcut: Shortcut | None) -> Entry:
    caller, key = inbound.caller, inbound.delivery.key if inbound.delivery else None
    is_secret = shortcut is not None and await off_the_loop(looks_secret, shortcut.text)
    text = BLANK if is_secret else inbound.text
    return Entry(
        "user",
        text,
        visit.began_at,
        caller.account,
        caller.time_zone,
        speaker=visit.speaker,
        delivery=key,
        attachments=inbound.attachments,
    )


async def _note_who_asks(visit: Visit, inbound: Inbound, before: Mark | None, is_typed: bool) -> None:
    """After a confirmation, the message that is being answered is the one that led to it."""
    visit.typed, position = inbound.text if is_typed else "", before.position + 1 if before else 0
    if visit.transcript and before and not (is_typed or inbound.opening or inbound.scheduled):
        asked = await visit.transcript.last_typed_by(inbound.caller.account, position)
        position, visit.typed = asked or (position, "")
    if before:
        visit.sources = (Source(before.conversation_id, position),)


async def _record_shortcut(
    parts: Parts, transcript: Transcript, question: Mark, asked: Entry, receipt: str
) -> None:
    history = parts.histories.take(transcript, question.previous)
    stored = await transcript.answer(question, entry := Entry("assistant", receipt, clock.now()))
    if history and stored and stored.follows(question):
        (exchange,) = exchanges_of([(question.position, asked), (stored.position, entry)])
        _extend(parts, transcript, history, stored, list(exchange.messages))


async def record(parts: Parts, inbound: Inbound, text: str) -> None:
    """Adds Mercury's own words, such as an action's outcome, to the transcript and the history."""
    transcript = parts.transcript(inbound)
    with suppress(IdentityChanged):  # the action may have erased the person, who must still be told
        if not (transcript and (before := await transcript.mark())):
            return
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
