"""Runs a slash command, and converts its reply into events."""

from mercury_bot.confirmations import Proposal
from mercury_bot.conversations import History
from mercury_bot.conversations.compaction import TOKENS
from mercury_bot.conversations.history import exchanges_of, newest_within
from mercury_bot.i18n import N_, UserError
from mercury_bot.models import Message, Request, estimate_tokens
from mercury_bot.plugins import Command, ConsoleQuestion, Download, SignInLink
from mercury_bot.turn.advisor import digest
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.errors import explained
from mercury_bot.turn.events import File, Final, Login
from mercury_bot.turn.prompt import PromptBuilder

NO_CONSOLE = N_("use /submodels to pin one of the available model catalogues")
LONGEST_ANSWER = 20_000
# This is not in the system prompt, so that the provider can reuse the conversation's cached prefix.
FRAMING = (
    "[You are now Mercury's console, on the model {model}: a side panel whose question and answer stay "
    "out of the conversation above. Answer briefly from what you can see. Call no tool.]\n{question}"
)


async def run_command(context: TurnContext, command: Command, argument: str, has_files: bool) -> Final:
    caller = context.caller
    try:
        match await command.run(context, argument):
            case Proposal() as proposal:
                context.turn.emit(await context.propose(proposal))
                ending = Final(note := caller.say("This needs your confirmation."), pending_note=note)
            case Download(text, name, content):
                ending = Final(text, file=File(name, content))
            case SignInLink(text, url):
                context.turn.emit(Login("Mercury", url))
                ending = Final(text)
            case ConsoleQuestion(question):
                ending = await _ask_the_console(context, question)
            case str(text):
                ending = Final(text)
    except UserError as error:
        ending = explained(error, caller)
    await caller.verify()  # Reading pages uses no transaction, so nothing else has checked the identity.
    if has_files:
        ending.notices = [caller.say("A command reads no files. Send them in another message.")]
    ending.private = command.is_private
    return ending


async def _ask_the_console(context: TurnContext, question: str) -> Final:
    """Answers a side question about the conversation, and leaves no trace in it."""
    services, turn, memory = context.services, context.turn, context.memory
    if not (model := context.models.side("console").model):
        return Final(context.caller.say(NO_CONSOLE))
    async with turn.interruptible(services.settings.turn.stall_timeout_ms):
        traits = await model.traits(lambda _: turn.progress())
        turn.set_stall_timeout(services.settings.turn.model_timeout_ms(traits.is_small))
        builder = await PromptBuilder.for_preview(memory, context.models.current.known_traits, question)
        history, has_advisor = await _history(context), context.models.advisor() is not None
        tool_set = services.plugins.for_turn(
            memory,
            builder.traits,
            builder.intent,
            is_attended=True,
            is_crewmate=False,
            has_advisor=has_advisor,
            rooms=context.rooms,
        )
        prompt, tools = await builder.build(tool_set), tool_set.specs if tool_set else []
        asked = Message("user", FRAMING.format(model=model.name, question=question))
        fixed = estimate_tokens(history.summary) + prompt.tokens + asked.tokens
        fixed += sum(tool.tokens for tool in tools)
        fitting = History(
            None, history.summary, 0, newest_within(history.exchanges, TOKENS, traits.input_tokens - fixed)
        )
        request = Request(prompt.system, prompt.around(fitting, [asked]), tools)
        turn.links.add_request(request)
        answer = await model.complete(request, LONGEST_ANSWER, turn.progress)
        # The model called a tool. It was shown the tools only so that the cached prefix would match.
        if not answer.strip():
            plain = Message("user", f"{digest(fitting.messages([]), traits.input_tokens)}\n\n{asked.content}")
            request = Request(prompt.system, prompt.around(History(), [plain]))
            answer = await model.complete(request, LONGEST_ANSWER, turn.progress)
    return Final(answer.strip() or context.caller.say("The model gave no answer. Try again."))


async def _history(context: TurnContext) -> History:
    """Returns the cached history, or else the archive's tail. Nothing is summarised anew."""
    transcript = context.transcript
    if not (transcript and (checkpoint := await transcript.checkpoint())):
        return History()
    if history := context.services.histories.take(transcript, checkpoint):
        context.services.histories.keep(transcript, history)
        return history
    tail = await transcript.tail(context.services.settings.session.resume_max_chars)
    is_whole = not tail.entries or tail.entries[0][0] == checkpoint.fresh_after + 1
    return History(checkpoint, "" if is_whole else tail.summary, exchanges=exchanges_of(tail.entries))
