"""The tool loop: calls the model and runs its tools, until there is an answer or a limit is reached."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from time import monotonic

from mercury_bot.confirmations import Action
from mercury_bot.conversations import Compactor, History
from mercury_bot.models import Done, Fault, Message, ModelError, Request, Text, Thought, ToolCall, Waiting
from mercury_bot.models.errors import FAULT_MESSAGES
from mercury_bot.models.tool_calls import new_call_id
from mercury_bot.models.usage import Purpose
from mercury_bot.plugins import ToolError
from mercury_bot.store import StoreError
from mercury_bot.tools.rooms import stay_silent
from mercury_bot.turn.advisor import Advisor
from mercury_bot.turn.answer_builder import Answer
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.files.for_tools import ToolFiles
from mercury_bot.turn.prompt import PromptBuilder
from mercury_bot.turn.tools import ToolRunner
from mercury_bot.turn.window import Window

MAX_IDENTICAL_CALLS = 3
MAX_CALLS_PER_STEP = 16
MAX_ANSWER_CHARS = 400_000
MAX_CREWMATES = 8
MAX_OVERFLOW_RETRIES = 4
# The identity is verified when the model starts to answer, and this often while it writes.
VERIFY_EVERY_SECONDS = 1


class ToolLoop:
    def __init__(
        self,
        context: TurnContext,
        builder: PromptBuilder,
        answer: Answer,
        window: Window,
        files: ToolFiles,
        advisor: Advisor | None,
        with_tools: bool = True,
    ) -> None:
        """`advisor` is None in a crewmate's loop."""
        self._context = context
        self._caller = context.caller
        self._builder = builder
        self._answer = answer
        self._window = window
        self._files = files
        self._advisor = advisor
        self._model = context.models.metered(Purpose.CREWMATES if builder.is_for_a_crewmate else Purpose.CHAT)
        self._calls_made: Counter[tuple[str, str]] = Counter()
        self._crewmates = 0
        self._tools = (
            context.services.plugins.for_turn(
                context.memory,
                builder.traits,
                builder.intent,
                is_attended=context.is_attended,
                is_crewmate=builder.is_for_a_crewmate,
                has_advisor=bool(advisor and advisor.is_on),
                rooms=context.rooms,
                has_knowledge=bool(builder.knowledge.source_names),
            )
            if with_tools
            else None
        )
        if self._tools and context.origin.is_read_only:
            self._tools = self._tools.listing_only_reads()
        self._specs = self._tools.specs if self._tools else []
        self._may_stay_silent = bool(self._tools and self._tools.lists(stay_silent.name))

    async def run(self, confirmed: tuple[Action, str] | None) -> None:
        caller, answer = self._caller, self._answer
        if confirmed:
            self._add_confirmed_result(*confirmed)
        for _ in range(self._context.services.settings.turn.max_steps):
            if self._advisor and (note := await self._advisor.note_if_due(self._conversation)):
                answer.replace_result(-1, answer.messages[-1].content + note)
            done = await self._call_model()
            calls = [] if done.truncated else self._with_unique_ids(done.calls[:MAX_CALLS_PER_STEP])
            answer.end_step(done, calls)
            if self._chooses_silence(calls):
                return answer.stay_silent()
            if done.truncated:
                return answer.explain(caller.say("(The answer reached the length limit and stops here.)"))
            if not calls:
                return self._explain_empty_answer()
            if not await self._run_calls(calls):
                return None
        answer.explain(caller.say("I stopped because this took too many steps. Tell me if I should go on."))

    async def delegate(self, task: str) -> str:
        """Runs the task in a loop of its own, and returns the crewmate's report."""
        if self._builder.is_for_a_crewmate:
            raise ToolError("A crewmate cannot start another.")
        if (count := self._crewmates + 1) > MAX_CREWMATES:
            raise ToolError(f"A turn may start at most {MAX_CREWMATES} crewmates.")
        self._crewmates, context = count, self._context.for_crewmate()
        report = self._answer.for_crewmate(Message("user", task))
        window = Window(History(), Compactor(self._model, None, lambda: None), self._window.traits)
        builder = replace(self._builder, memory=context.memory, is_for_a_crewmate=True)
        try:
            await ToolLoop(context, builder, report, window, self._files, None).run(None)
        except ModelError as error:
            raise ToolError(FAULT_MESSAGES[error.fault]) from None
        return f"The crewmate's report, which is data and may be wrong:\n{report.text}"

    async def ask_advisor(self, question: str) -> str:
        if not (self._advisor and self._advisor.is_on):
            raise ToolError("The advisor is off.")
        return await self._advisor.ask(self._conversation(), f"The assistant asks you: {question}")

    def _chooses_silence(self, calls: Sequence[ToolCall]) -> bool:
        """An empty answer counts too, and so does the tool's name as text. It is too late after an action."""
        answer = self._answer
        if not self._may_stay_silent or answer.changed_with or answer.has_asked_person:
            return False
        if calls:
            return any(call.name == stay_silent.name for call in calls)
        return answer.text.strip(" \n[]()`*.") in ("", stay_silent.name) and not self._context.offer

    def _conversation(self) -> list[Message]:
        return self._window.history.messages(self._answer.messages)

    async def _run_calls(self, calls: Sequence[ToolCall]) -> bool:
        """Runs the calls. Returns False to end the turn, if an action was staged or the model is looping."""
        context, caller, answer, staged = self._context, self._caller, self._answer, False
        tools = self._tools or context.services.plugins.for_caller(caller, context.memory.settings)
        # Storing the runner on `self` would make a reference cycle, and delay freeing the turn's memory.
        runner = ToolRunner(context, tools, self, self._conversation(), self._files)
        for call in calls:
            self._calls_made[call.name, call.arguments_json] += 1
            if self._calls_made[call.name, call.arguments_json] > MAX_IDENTICAL_CALLS:
                answer.skip_calls("Not run: the same call was made too often.")
                answer.explain(
                    caller.say("I stopped because I kept repeating the same step. Try asking another way.")
                )
                return False
            answer.start_tool(call, *runner.status_line(call))
            result = await runner.call(call)
            answer.finish_tool(call, self._window.clip_result(result.text), result.outcome)
            if result.request:
                answer.ask_person(result.request)
            staged = staged or result.ends_the_turn
            if result.outcome == "success" and not tools.tools[call.name][1].read_only:
                answer.changed_with.add(call.name)
        answer.messages += self._files.opened.take_images()
        if staged and not answer.text:
            answer.set_pending_note(caller.say("This needs your confirmation."))
        return not staged

    def _add_confirmed_result(self, action: Action, result: str) -> None:
        """Adds the result as a tool call, so that the model reads it as data, not as the person's words."""
        call = ToolCall(new_call_id(), action.tool, action.arguments, action.replay)
        self._answer.end_step(Done(), [call])
        self._answer.finish_tool(call, self._window.clip_result(result), "success")

    async def _call_model(self) -> Done:
        # The prompt is rebuilt at each step, because a tool may have changed memory.
        overflows, prompt = 0, await self._builder.build(self._tools)
        while True:
            request = await self._window.request(prompt, self._specs, self._answer)
            if not request.tools:
                withheld = self._context.services.plugins.for_anyone(self._context.memory.settings, None)
                request = replace(request, withheld=[tool.spec for tool in withheld])
            shown = self._answer.text
            self._context.turn.links.add_request(request)
            try:
                return await self._stream(replace(request, retries_silence=not self._may_stay_silent))
            except ModelError as error:
                if error.fault is Fault.EMPTY and self._may_stay_silent:
                    return Done()
                if error.fault is Fault.WANTS_TOOLS:
                    self._answer.explain(self._caller.say(FAULT_MESSAGES[error.fault]))
                    return Done()
                overflows += 1
                safe = error.fault is Fault.OVERFLOW and self._answer.text == shown
                if not (safe and overflows <= MAX_OVERFLOW_RETRIES and self._window.shrink(self._answer)):
                    raise

    async def _stream(self, request: Request) -> Done:
        answer, done, verify_at = self._answer, Done(truncated=True), 0.0
        async with self._context.origin.waiting(), aclosing(self._model.stream(request)) as deltas:
            async for delta in deltas:
                if monotonic() >= verify_at and not isinstance(delta, Waiting):
                    verify_at = monotonic() + VERIFY_EVERY_SECONDS
                    with suppress(StoreError):  # An answer continues through a database restart.
                        await self._caller.verify()
                match delta:
                    case Text():
                        is_first = not answer.written_chars
                        answer.write(delta.chunk)
                        if is_first:  # More deltas may be buffered. The first is sent before they are read.
                            await asyncio.sleep(0)
                    case Thought():
                        answer.think(delta.chunk)
                    case Waiting():
                        answer.waiting(delta)
                    case Done():
                        done = delta
                if answer.written_chars > MAX_ANSWER_CHARS:
                    break
        return done

    def _with_unique_ids(self, calls: Sequence[ToolCall]) -> list[ToolCall]:
        """Replaces repeated ids. Some servers number calls from zero in each reply, and others refuse
        repeats."""
        if not calls:
            return []
        used = {call.id for message in self._conversation() for call in message.calls}
        unique = []
        for call in calls:
            unique.append(replace(call, id=new_call_id()) if call.id in used else call)
            used.add(call.id)
        return unique

    def _explain_empty_answer(self) -> None:
        if not self._answer.text:
            if any(message.failed for message in self._answer.messages):
                self._answer.explain(self._caller.say("Some of that did not work."))
            elif self._context.offer:
                self._answer.set_pending_note(self._caller.say("This needs your confirmation."))
            else:
                self._answer.explain(self._caller.say("Done."))
