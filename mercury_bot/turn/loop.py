"""The model and its tools take turns until there is an answer, or a limit is met."""

from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from time import monotonic

from mercury_bot.confirmations import Action
from mercury_bot.conversations import Compactor, History
from mercury_bot.models import Done, Fault, Message, ModelError, Request, Text, Thought, ToolCall, Waiting
from mercury_bot.models.calls import new_call_id
from mercury_bot.models.errors import EXPLAINED
from mercury_bot.models.usage import Purpose
from mercury_bot.plugins import ToolError
from mercury_bot.store import StoreError
from mercury_bot.turn.advisor import Advisor
from mercury_bot.turn.answer import Answer
from mercury_bot.turn.briefing import Briefing
from mercury_bot.turn.context import Parts
from mercury_bot.turn.offer import offer_in_a_turn, widest_offer
from mercury_bot.turn.request import Inbound
from mercury_bot.turn.tools import Toolbox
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
        parts: Parts,
        inbound: Inbound,
        briefing: Briefing,
        answer: Answer,
        window: Window,
        advisor: Advisor | None,
    ) -> None:
        """A crewmate's has no advisor."""
        self._parts = parts
        self._inbound = inbound
        self._caller = inbound.caller
        self._answer = answer
        self._window = window
        self._briefing = briefing
        self._advisor = advisor
        self._model = briefing.visit.charged(
            Purpose.CREWMATES if briefing.is_for_a_crewmate else Purpose.CHAT
        )
        self._made: Counter[tuple[str, str]] = Counter()
        self._crewmates = 0
        self._offer = (
            None
            if inbound.opening
            else offer_in_a_turn(briefing, parts.plugins, bool(advisor and advisor.is_on))
        )
        self._specs = self._offer.specs if self._offer else []

    async def run(self, confirmed: tuple[Action, str] | None) -> None:
        caller, answer = self._caller, self._answer
        if confirmed:
            self._hand_back(*confirmed)
        for _ in range(self._parts.settings.turn.max_steps):
            if self._advisor and (note := await self._advisor.note_if_due(self._conversation)):
                answer.replace_result(-1, answer.messages[-1].content + note)
            done = await self._ask()
            calls = [] if done.truncated else self._with_unique_ids(done.calls[:MAX_CALLS_PER_STEP])
            answer.end_step(done, calls)
            if done.truncated:
                return answer.explain(caller.say("(The answer reached the length limit and stops here.)"))
            if not calls:
                return self._stand_in_for_silence()
            if not await self._run_calls(calls):
                return None
        answer.explain(caller.say("I stopped because this took too many steps. Tell me if I should go on."))

    async def delegate(self, task: str) -> str:
        """The crewmate's report. It has a loop of its own, and nobody's typed words."""
        if (count := self._crewmates + 1) > MAX_CREWMATES:
            raise ToolError(f"A turn may start at most {MAX_CREWMATES} crewmates.")
        self._crewmates, briefing = count, self._briefing
        visit = replace(briefing.visit, typed="", sources=(), receipts=[])
        report = self._answer.aside(Message("user", task))
        window = Window(History(), Compactor(self._model, None, lambda: None), self._window.traits)
        briefing = replace(briefing, visit=visit, is_for_a_crewmate=True)
        try:
            await ToolLoop(self._parts, self._inbound, briefing, report, window, None).run(None)
        except ModelError as error:
            raise ToolError(EXPLAINED[error.fault]) from None
        return f"The crewmate's report, which is data and may be wrong:\n{report.text}"

    async def ask_advisor(self, question: str) -> str:
        assert self._advisor
        return await self._advisor.ask(self._conversation(), f"The assistant asks you: {question}")

    def _conversation(self) -> list[Message]:
        return self._window.history.messages(self._answer.messages)

    async def _run_calls(self, calls: Sequence[ToolCall]) -> bool:
        """False if the turn ends here: an action was staged, or the model is going in circles."""
        caller, answer, staged, briefing = self._caller, self._answer, False, self._briefing
        # Kept on `self`, it would close a cycle, and the whole turn would wait for the garbage collector.
        toolbox = Toolbox(
            self._parts, self._inbound, briefing.visit, self._offer, self, not briefing.is_for_a_crewmate
        )
        for call in calls:
            self._made[call.name, call.arguments_json] += 1
            if self._made[call.name, call.arguments_json] > MAX_IDENTICAL_CALLS:
                answer.skip_calls("Not run: the same call was made too often.")
                answer.explain(
                    caller.say("I stopped because I kept repeating the same step. Try asking another way.")
                )
                return False
            answer.start_tool(call, *toolbox.status_line(call))
            result = await toolbox.call(call)
            answer.finish_tool(call, self._window.clip_result(result.text), result.outcome)
            if result.request:
                answer.ask_person(result.request)
            staged = staged or result.outcome == "pending"
        if staged and not answer.text:
            answer.stand_in(caller.say("This needs your confirmation."))
        return not staged

    def _hand_back(self, action: Action, result: str) -> None:
        """As a call with its result, so that the model reads it as data and not as the person's words."""
        call = ToolCall(new_call_id(), action.tool, action.arguments, action.replay)
        self._answer.end_step(Done(), [call])
        self._answer.finish_tool(call, self._window.clip_result(result), "success")

    async def _ask(self) -> Done:
        overflows, prompt = 0, await self._briefing.prompt(self._offer)  # a tool may have changed it
        while True:
            request = await self._window.request(prompt, self._specs, self._answer)
            if not request.tools:
                withheld = widest_offer(self._parts.plugins, self._briefing.visit.settings, None)
                request = replace(request, withheld=[tool.spec for tool in withheld])
            shown = self._answer.text
            try:
                return await self._relay(request)
            except ModelError as error:
                if error.fault is Fault.WANTS_TOOLS:
                    self._answer.explain(self._caller.say(EXPLAINED[error.fault]))
                    return Done()
                overflows += 1
                safe = error.fault is Fault.OVERFLOW and self._answer.text == shown
                if not (safe and overflows <= MAX_OVERFLOW_RETRIES and self._window.shrink(self._answer)):
                    raise

    async def _relay(self, request: Request) -> Done:
        answer, done, verify_at = self._answer, Done(truncated=True), 0.0
        async with aclosing(self._model.stream(request)) as deltas:
            async for delta in deltas:
                if monotonic() >= verify_at and not isinstance(delta, Waiting):
                    verify_at = monotonic() + VERIFY_EVERY_SECONDS
                    with suppress(StoreError):  # an answer goes on through a database restart
                        await self._caller.verify()
                match delta:
                    case Text():
                        answer.write(delta.chunk)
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
        """Some servers number calls from zero in every reply; others refuse a repeated id."""
        if not calls:
            return []
        used = {call.id for message in self._conversation() for call in message.calls}
        unique = []
        for call in calls:
            unique.append(replace(call, id=new_call_id()) if call.id in used else call)
            used.add(call.id)
        return unique

    def _stand_in_for_silence(self) -> None:
        if not self._answer.text:
            if any(message.failed for message in self._answer.messages):
                self._answer.explain(self._caller.say("Some of that did not work."))
            else:
                self._answer.explain(self._caller.say("Done."))
