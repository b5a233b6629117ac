"""The model and its tools take turns until there is an answer, or a limit is met."""

from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace

from mercury_bot.models import Done, Fault, ModelError, Request, Text, Thought, ToolCall, Waiting
from mercury_bot.models.calls import new_call_id
from mercury_bot.people import Caller
from mercury_bot.turn.answer import Answer
from mercury_bot.turn.parts import Parts
from mercury_bot.turn.prompt import system_prompt
from mercury_bot.turn.toolbox import Toolbox
from mercury_bot.turn.window import Window

MAX_IDENTICAL_CALLS = 3
MAX_CALLS_PER_STEP = 16
MAX_ANSWER_CHARS = 400_000
MAX_OVERFLOW_RETRIES = 4


class ToolLoop:
    def __init__(self, parts: Parts, caller: Caller, answer: Answer, window: Window) -> None:
        self._parts = parts
        self._caller = caller
        self._answer = answer
        self._window = window

    async def run(self, with_tools: bool) -> None:
        caller, answer = self._caller, self._answer
        toolbox = Toolbox(self._parts.tools if with_tools and self._window.traits.calls_tools else {}, caller)
        system = system_prompt(caller, has_tools=bool(toolbox.specs))
        made: Counter[tuple[str, str]] = Counter()
        for _ in range(self._parts.settings.turn.max_steps):
            done = await self._ask(system, toolbox)
            calls = [] if done.truncated else self._with_unique_ids(done.calls[:MAX_CALLS_PER_STEP])
            answer.end_step(done, calls)
            if done.truncated:
                return answer.explain(caller.say("(The answer reached the length limit and stops here.)"))
            if not calls:
                return self._stand_in_for_silence()
            for call in calls:
                made[call.name, call.arguments_json] += 1
                if made[call.name, call.arguments_json] > MAX_IDENTICAL_CALLS:
                    return self._give_up(
                        caller.say(
                            "I stopped because I kept repeating the same step. Try asking another way."
                        )
                    )
                answer.start_tool(call, *toolbox.status_line(call))
                result, outcome = await toolbox.run(call)
                answer.finish_tool(call, self._window.clip_result(result), outcome)
        self._give_up(caller.say("I stopped because this took too many steps. Tell me if I should go on."))

    async def _ask(self, system: str, toolbox: Toolbox) -> Done:
        overflows = 0
        while True:
            request = await self._window.request(system, toolbox.specs, self._answer)
            shown = self._answer.text
            try:
                return await self._relay(request)
            except ModelError as error:
                overflows += 1
                safe = error.fault is Fault.OVERFLOW and self._answer.text == shown
                if not (safe and overflows <= MAX_OVERFLOW_RETRIES and self._window.shrink(self._answer)):
                    raise

    async def _relay(self, request: Request) -> Done:
        answer, done = self._answer, Done(truncated=True)
        async with aclosing(self._parts.model.stream(request)) as deltas:
            async for delta in deltas:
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
        used = {
            call.id
            for message in self._window.history.messages(self._answer.messages)
            for call in message.calls
        }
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

    def _give_up(self, reason: str) -> None:
        self._answer.skip_calls("Not run: the turn reached its limit.")
        self._answer.explain(reason)
