"""Replies in a conversation: stores the question, runs the model, and stores the answer."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from mercury_bot.attachments.types import Attachment
from mercury_bot.confirmations import Action
from mercury_bot.conversations import Checkpoint, Compactor, Entry, Transcript, as_read
from mercury_bot.conversations.history import OPENING_REQUEST, exchanges_of
from mercury_bot.memory.footnotes import citation_lines
from mercury_bot.memory.intent import looks_secret, off_the_loop, shortcut_in
from mercury_bot.memory.pages import SessionEnd, Source
from mercury_bot.memory.pages.fact import RECORD_ID
from mercury_bot.memory.recall import count_citations
from mercury_bot.models import Fault, ModelError
from mercury_bot.models.usage import Purpose
from mercury_bot.people.name_extraction import name_in
from mercury_bot.turn import client_history, knowledge_context, silence
from mercury_bot.turn.advisor import Advisor
from mercury_bot.turn.answer_builder import Answer
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.errors import ending_for
from mercury_bot.turn.events import Ending, Final, Pending
from mercury_bot.turn.files.for_tools import ToolFiles
from mercury_bot.turn.files.opened import OpenFiles
from mercury_bot.turn.loop import ToolLoop
from mercury_bot.turn.offering import make_offer
from mercury_bot.turn.prompt import PromptBuilder
from mercury_bot.turn.room_context import RoomContext
from mercury_bot.turn.running import Cause
from mercury_bot.turn.shortcuts import answer_by_code, save_name, say_if_nothing_was_cancelled
from mercury_bot.turn.small_models import is_trusted_with_tools
from mercury_bot.turn.window import Window
from mercury_bot.util import clock
from mercury_bot.util.text import BLANK, escape_markdown

CONFIRMED = "[The person has confirmed. Go on with what they asked for.]"
SCHEDULED = "[A task that was scheduled earlier is due. Nobody is here to ask. Do it now, and report.]\n{}"
SWITCHED = "[From this message on, the conversation runs on the model {}.]"


@dataclass(frozen=True)
class _Question:
    """What the model is to answer."""

    text: str
    before: Checkpoint | None
    """The conversation's state before the question."""
    stored: Checkpoint | None = None
    """The conversation's state with the question stored. It is set only for a typed message."""
    attachments: Sequence[Attachment] = ()
    result: tuple[Action, str] | None = None
    is_opening: bool = False
    searched_for: str = ""
    """The words to find passages by, if nobody typed a message."""


async def to_message(context: TurnContext, text: str, attachments: Sequence[Attachment] = ()) -> Ending:
    caller, transcript, delivery = context.caller, context.transcript, context.origin.delivery
    shortcut = await off_the_loop(shortcut_in, text)
    is_secret = shortcut is not None and await off_the_loop(looks_secret, shortcut.text)
    entry = Entry(
        "user",
        BLANK if is_secret else text,
        context.began_at,
        caller.account,
        caller.time_zone,
        speaker=context.memory.speaker,
        delivery=delivery.key if delivery else None,
        attachments=attachments,
    )
    with context.services.sessions.in_use(context.memory):
        stored, earlier_answer = await _earlier_try(context)
        if earlier_answer:
            return await _repeat(context, earlier_answer)
        if transcript and not stored:
            stored = await transcript.append(entry)
    question = _Question(text, stored.previous if stored else None, stored, attachments)
    async with _in_session(context, question.before):
        context.memory.typed = text
        if receipt := await answer_by_code(context, text, shortcut, bool(attachments)):
            await _store_receipt(context, stored, entry, receipt.text)
            return receipt
        return await _ask_the_model(context, question)


async def to_result(context: TurnContext, action: Action, result: str) -> Ending:
    """Lets the model continue after a confirmed action. It is still answering the message that led to it."""
    transcript, memory = context.transcript, context.memory
    before = await transcript.checkpoint() if transcript else None
    async with _in_session(context, before):
        account = context.caller.account
        if transcript and before and (typed := await transcript.last_typed_by(account, before.position + 1)):
            memory.sources, memory.typed = (Source(before.conversation_id, typed[0]),), typed[1]
        return await _ask_the_model(context, _Question(CONFIRMED, before, result=(action, result)))


async def to_scheduled_prompt(context: TurnContext, text: str) -> Ending:
    return await _speak_first(context, SCHEDULED.format(text), searched_for=text)


async def to_opening(context: TurnContext) -> Ending:
    """Asks for a name, unless one is known or the question is still open, as when a page is reloaded."""
    if context.caller.person.name:
        return Final("")
    if context.transcript and (asked := await _open_name_question(context.transcript)):
        return Final(asked)
    return await _speak_first(context, OPENING_REQUEST, is_opening=True)


async def _speak_first(
    context: TurnContext, text: str, is_opening: bool = False, searched_for: str = ""
) -> Ending:
    """Runs the model without a typed message, and therefore without starting a session."""
    with context.services.sessions.in_use(context.memory):
        before = await context.transcript.checkpoint() if context.transcript else None
        _continue_from(context, before)
        return await _ask_the_model(
            context, _Question(text, before, is_opening=is_opening, searched_for=searched_for)
        )


def _continue_from(context: TurnContext, before: Checkpoint | None) -> None:
    context.caller.identity.conversation_id = before.conversation_id if before else None
    if before:
        context.memory.sources = (Source(before.conversation_id, before.position + 1),)


@asynccontextmanager
async def _in_session(context: TurnContext, before: Checkpoint | None) -> AsyncIterator[None]:
    """Joins or starts the conversation's session. A headless run ends the session that it started."""
    sessions, memory, origin = context.services.sessions, context.memory, context.origin
    _continue_from(context, before)
    with sessions.in_use(memory):
        if before or origin.headless:
            context.models.is_new = await sessions.join(
                memory, context.models.current.name, before, origin.conversation
            )
    with sessions.in_use(memory):  # `join` may have started another session.
        yield
    if origin.headless and memory.session and memory.session.after == (before.position if before else 0):
        await sessions.end(memory, SessionEnd.RUN)


async def _ask_the_model(context: TurnContext, question: _Question) -> Ending:
    services, caller, turn, transcript = context.services, context.caller, context.turn, context.transcript
    memory, models, text, before = context.memory, context.models, question.text, question.before
    if models.is_new and memory.settings.tell_engine_switch:
        text = f"{SWITCHED.format(models.current.name)}\n{text}"
    asked = as_read(text, context.began_at, caller.time_zone, memory.speaker, question.attachments)
    answer = Answer(turn, caller, asked, citations := context.knowledge.citations)
    compactor = Compactor(models.metered(Purpose.SUMMARIES), transcript, answer.summarising)
    history = services.histories.take(transcript, before) if transcript and before else None
    caller.identity.holds_tool_results |= bool(history and history.has_tool_results)
    advisor, error, around = Advisor(context), None, None
    last_exchange, files = "", None
    try:
        async with turn.interruptible(services.settings.turn.stall_timeout_ms):
            history = await knowledge_context.still_readable(context.knowledge, context.audience, history)
            traits = await models.traits(answer.waiting)
            turn.set_stall_timeout(services.settings.turn.model_timeout_ms(traits.is_small))
            earlier_files: list[Attachment] = []
            if context.origin.history:
                history, earlier_files = await client_history.read(context, context.origin.history, traits)
            history = history or await compactor.rebuild(before, _resume_max_chars(context))
            last_exchange = history.last_exchange
            files = ToolFiles(OpenFiles(context, traits, question.attachments, earlier_files))
            with turn.without_stall_timeout():
                shown = await files.opened.for_the_question(memory.typed, history)
            if context.rooms.are_available:
                around = RoomContext(context, history, traits, memory.typed or question.text, bool(shown))
                await around.add_to_history(before.position + 1 if before else 1)
            answer.messages[0] = as_read(text, context.began_at, caller.time_zone, memory.speaker, shown)
        if await silence.is_for_others(context, question.text, history):
            answer.stay_silent()
        else:
            async with turn.interruptible(services.settings.turn.model_timeout_ms(traits.is_small)):
                window = Window(history, compactor, traits)
                await _write_answer(
                    context, question, answer, window, files, advisor, around.hint if around else ""
                )
    except Exception as failure:
        error = failure
    if turn.cause is Cause.POSTPONED and error:
        raise error
    answer.close(failed=error is not None)
    made = files.made if files and not (error or answer.is_silent) else []
    if transcript:
        # A refused exchange is hidden from the model, which would otherwise refuse every later message too.
        refused = isinstance(error, ModelError) and error.fault is Fault.REFUSED
        refused |= isinstance(error, ModelError) and error.fault is Fault.REJECTED and bool(asked.images)
        entry = answer.entry(models.current.name, error is not None, refused, question.is_opening)
        entries = [replace(entry, attachments=made), *advisor.entries]
        end = await _store(transcript, question.stored or before, entries)
        if services.settings.records.are_kept:  # Later turns read only the outline of a long file.
            answer.messages[0] = asked
        # The next turn must not have another room's messages, since the person may have left it by then.
        if history and end and not (context.rooms.has_read and context.audience.is_private):
            history.passages |= citations.given.keys()
            history.is_for_the_team_only |= context.audience.may_read_team
            services.histories.extend(
                transcript, history, end, [] if refused else answer.messages, citations.cited
            )
    if answer.is_silent:
        return Final("", is_silent=True)
    cited = await count_citations(memory, answer.text)
    ending: Ending = Final(answer.text, pending_note=answer.pending_note, files=context.hand_over(made))
    if error:
        ending = ending_for(error, caller, answer.text)
    else:
        # A caption is about its files, and is no remark to keep.
        is_typed = bool(memory.typed) and not (question.result or question.attachments)
        await make_offer(context, answer, last_exchange, is_typed)
        if is_typed:
            say_if_nothing_was_cancelled(context, answer)
    if isinstance(ending, Final):
        ending.sources, ending.usage, ending.is_truncated = citations.cited, answer.usage, answer.is_truncated
        turn.links.add("\n".join(each.link for each in ending.sources))
        receipts = memory.take_receipts()
        sources = [f for f in cited if not any(f.id in RECORD_ID.findall(receipt) for receipt in receipts)]
        ending.notices = [escape_markdown(line) for line in (*citation_lines(caller, sources), *receipts)]
        ending.notices = [*(files.opened.notices() if files else ()), *ending.notices]
        if around and not error:
            ending.notices = [*around.notices(answer.text), *ending.notices]
            turn.links.add("\n".join(ending.notices[: -len(receipts) or None]))
    return ending


async def _write_answer(
    context: TurnContext,
    question: _Question,
    answer: Answer,
    window: Window,
    files: ToolFiles,
    advisor: Advisor,
    hint: str,
) -> None:
    services, traits = context.services, window.traits
    if not traits.calls_tools and (scripted := await _ask_or_save_name(context, question)):
        return answer.write(scripted)
    if traits.calls_tools:
        await services.plugins.mcp.prepare(context.caller, services.logins)
    message = context.memory.typed or question.searched_for
    known = await knowledge_context.look_up(context.knowledge, window.history, traits, message)
    builder = await PromptBuilder.for_answer(
        context.memory,
        services.sessions,
        traits,
        window.history,
        question.attachments,
        context.is_attended,
    )
    from_the_client = await client_history.instructions(context, traits)
    loop = ToolLoop(
        context,
        replace(builder, hint_on_quotes=hint, knowledge=known, from_the_client=from_the_client),
        answer,
        window,
        files,
        advisor,
        with_tools=not question.is_opening,
    )
    await loop.run(question.result)
    if not (is_trusted_with_tools(traits) or answer.is_silent or answer.pending_note):
        answer.add_citation(context.knowledge.citations.attribute(answer.text, message, known.passages))


async def _store(transcript: Transcript, last: Checkpoint | None, entries: list[Entry]) -> Checkpoint | None:
    """Stores the entries, and returns the state after them. Returns None if the conversation is gone, or if
    another process wrote in between."""
    is_unbroken = True
    for entry in entries:
        if not (stored := await transcript.answer(last, entry)):
            return None
        is_unbroken, last = is_unbroken and stored.follows(last), stored
    return last if is_unbroken else None


async def _store_receipt(
    context: TurnContext, question: Checkpoint | None, asked: Entry, receipt: str
) -> None:
    if not (question and (transcript := context.transcript)):
        return
    history = context.services.histories.take(transcript, question.previous)
    stored = await transcript.answer(question, entry := Entry("assistant", receipt, clock.now()))
    if history and stored and stored.follows(question):
        (exchange,) = exchanges_of([(question.position, asked), (stored.position, entry)])
        context.services.histories.extend(transcript, history, stored, exchange.messages)


async def _earlier_try(context: TurnContext) -> tuple[Checkpoint | None, Entry | None]:
    """Returns what a crashed attempt at this message stored: the question's position, or the whole answer."""
    transcript, delivery = context.transcript, context.origin.delivery
    if not (transcript and delivery and delivery.is_repeat):
        return None, None
    match await transcript.exchange_of(delivery.key):
        case [Entry(interrupted=False)]:
            return await transcript.checkpoint(), None
        case [Entry(interrupted=False), answer]:
            return None, answer
    return None, None


async def _repeat(context: TurnContext, answer: Entry) -> Final:
    """Sends a stored answer again. Its confirmation tokens were lost in the crash, but buttons need none."""
    for pending in await context.confirmations.pending_here():
        choices = [("", label) for label in pending.labels]
        context.turn.emit(Pending(pending.id, pending.summary, choices, pending.is_offer))
    context.turn.links.add("\n".join(each.link for each in answer.citations))
    made = [each.made for each in answer.attachments if each.made]
    return Final(answer.content, files=made, sources=answer.citations)


async def _ask_or_save_name(context: TurnContext, question: _Question) -> str | None:
    """A model without tools cannot save a name, so code asks for it and saves it."""
    caller, transcript, before = context.caller, context.transcript, question.before
    if question.is_opening:
        return caller.say("Hello, I am Mercury. What should I call you?")
    name = name_in(question.text) if question.stored and not caller.person.name else None
    if name and transcript and before and await _open_name_question(transcript, before.position):
        return await save_name(caller, name)
    return None


async def _open_name_question(transcript: Transcript, through: int | None = None) -> str | None:
    last = [entry for _, entry in (await transcript.tail(0, through)).entries[-1:]]
    return last[0].content if last and last[0].opening and not last[0].interrupted else None


def _resume_max_chars(context: TurnContext) -> int:
    override = context.origin.resume_max_chars
    return context.services.settings.session.resume_max_chars if override is None else override
