"""Removes tool calls that a model wrote as text from its answer, while ordinary text keeps streaming."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import regex

from mercury_bot.models import tool_call_parser as syntax
from mercury_bot.models.normalize import STAMP
from mercury_bot.models.tool_calls import broken_call
from mercury_bot.models.types import Request, ToolCall

CONTEXT_CHARS = 100
QUESTION_CHARS = 1000
# Text that turns out not to be a call is searched again, so these limit the repeats and its size.
MOST_FALSE_STARTS = 4
LONGEST_SEARCHED_AGAIN_CHARS = 4000

# These patterns cover the languages that Mercury is translated into.
_CALL = (
    r"(?:(?<![a-z])call(?!ed| (?:no|me|him|her|us)\b)"
    r"|invo[kc]|chiama|aufr[uü]f|aufzuruf|appel|llama[dr]|chama[dr])"
)
_TOOL = r"(?:tool|fun[ckzç]|fonction|strument|werkzeug|outil|herramient|ferrament|[a-z]_[a-z])"
_NEAR = r"[^.?!\n]{0,40}"
_ABOUT_CALLS = re.compile(
    rf"{_CALL}{_NEAR}(?:{_TOOL}|(?:as|in) (?:json|xml))|(?:{_TOOL}|json|xml){_NEAR}{_CALL}|tool[ _]use", re.I
)
_EXAMPLE = r"example|e\.g\.|for instance|looks? like|esempio|beispiel|exemple|ejemplo|exemplo"
_TO_BE_SHOWN = re.compile(
    rf"{_EXAMPLE}|\b(?:show|expla|describ|write|print|format|synta|sinta|mostr|spieg|scriv|zeig|erkl|schreib"
    r"|repeat|echo|pretty|indent|ripet|wiederhol|rép[eè]t|repit"
    r"|montr|expli|écri|muestr|escri|escre|(?:how|what|come|wie|comment|c[oó]mo)\b)",
    re.I,
)
_ONLY_TO_BE_SHOWN = re.compile(
    r"\ban? (?:example|sample)|looks? like|(?:not|n.t|without) (?:actually )?(?:run|execut)"
    r"|un esempio|ein beispiel|un exemple|un ejemplo|um exemplo",
    re.I,
)
_INTRODUCES_AN_EXAMPLE = re.compile(rf"(?:{_EXAMPLE})[^.?!]*$", re.I)
_ABOUT_CODE = re.compile(r"json|\b(?:api|rpc|payload|schema|config\w*|dict|object)\b", re.I)
_STARTS_A_SENTENCE = re.compile(r"(?:\n|[^\"'][.:!] )\Z")
_MENTIONED_TAG = re.compile(r"[^\s>\]]+[>\]](?:[.,)]| \w)")
_PROSE_ON_THE_SAME_LINE = re.compile(r"`? +\w")


@dataclass(frozen=True)
class _Start:
    """Describes the beginning of some text that looks like a tool call."""

    tagged: bool
    quoted: bool
    """True if the text is in a code fence or in backticks."""
    offered: bool
    """True if the text names an offered tool, or has not named a tool yet."""


class ToolCallFilter:
    """Holds back all text from the start of a call, since what follows was written without its result."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._tools = {tool.name: tool for tool in request.tools or request.withheld if not tool.problem}
        self._pattern = _start_of_a_call(tuple(self._tools))
        self._shown = ""
        """The last `CONTEXT_CHARS` characters that were shown."""
        self._in_code = False
        self._undecided = ""
        self._start: _Start | None = None
        self._held: list[str] = []
        """The start of a possible call, followed by the chunks that came after it."""
        self.held_chars = 0

    def feed(self, chunk: str) -> str:
        """Takes the next chunk, and returns the text that can be shown now."""
        if self._start:
            self._held.append(chunk)
            self.held_chars += len(chunk)
            return ""
        before = self._shown[-2:]
        text, at = before + self._undecided + chunk, len(before)
        while found := self._pattern.search(text, at, partial=True):
            self._mark_shown(text[at : found.start()])
            at = found.start()
            if found.partial:
                break
            start = _Start(bool(found["tag"]), bool(found["quote"]), not found["unknown"])
            if self._is_meant_as_a_call(start):
                self._start, self._held, self._undecided = start, [found[0], text[found.end() :]], ""
                return text[len(before) : at]
            self._mark_shown(found[0])
            at = found.end()
        else:
            self._mark_shown(text[at:])
            at = len(text)
        self._undecided = text[at:]
        return text[len(before) : at]

    def finish(self) -> tuple[str, list[ToolCall]]:
        """Resolves the held-back text. Returns the part that was ordinary text, and the calls."""
        shown, false_starts = "", 0
        while self._start:
            held = "".join(self._held)
            if calls := self._calls_in(held, self._start):
                return shown, calls
            false_starts += 1
            if false_starts > MOST_FALSE_STARTS or len(held) > LONGEST_SEARCHED_AGAIN_CHARS:
                return shown + held, []
            opening, self._start = self._held[0], None
            self._mark_shown(opening)
            shown += opening + self.feed(held[len(opening) :])
        return shown + self._undecided, []

    def _calls_in(self, held: str, start: _Start) -> list[ToolCall]:
        tools = self._tools
        calls, rest = syntax.read_calls(held, tools, start.tagged)
        offered = any(call.name in tools for call in calls)
        if start.tagged and not calls and not (start.quoted or _MENTIONED_TAG.match(held)):
            calls = [broken_call(None)]
        elif not start.tagged:
            # After a sentence, JSON that names no offered tool is a call only if the answer ends with it.
            is_data = not offered and self._shown.strip() and not syntax.is_only_delimiters(rest)
            is_code = held.rstrip("`").removesuffix(rest.rstrip("`")).endswith(")") and _is_prose_or_code(
                rest, start
            )
            calls = [] if is_data or is_code else calls
        return calls if calls and self._is_meant_as_a_call(replace(start, offered=offered)) else []

    def _mark_shown(self, text: str) -> None:
        self._shown = (self._shown + text)[-CONTEXT_CHARS:]
        if "`" in text:
            self._in_code ^= text.count("```") % 2 == 1

    def _is_meant_as_a_call(self, start: _Start) -> bool:
        opens_the_answer = not self._shown.strip()
        if self._in_code or self._asks_for_a_call_as_text:
            return False
        if opens_the_answer and start.offered and not start.quoted:
            return True
        if self._asks_about_calls or (start.quoted and _INTRODUCES_AN_EXAMPLE.search(self._shown)):
            return False
        if start.offered or start.tagged:
            return True
        stands_alone = not start.quoted and _STARTS_A_SENTENCE.search(self._shown)
        return bool(opens_the_answer or stands_alone) and not self._asks_about_code

    @cached_property
    def _asks_for_a_call_as_text(self) -> bool:
        """True if the last message asks for an example call, or quotes one to repeat or reformat."""
        latest = self._questions[-1] if self._questions else ""
        if _ABOUT_CALLS.search(latest) and _ONLY_TO_BE_SHOWN.search(latest):
            return True
        quoted = self._pattern.search(latest)
        return bool(quoted and _TO_BE_SHOWN.search(latest, 0, quoted.start()))

    @cached_property
    def _asks_about_calls(self) -> bool:
        return bool(_ABOUT_CALLS.search(self._question) and _TO_BE_SHOWN.search(self._question))

    @cached_property
    def _asks_about_code(self) -> bool:
        return bool(_ABOUT_CODE.search(self._question))

    @property
    def _question(self) -> str:
        return "\n".join(self._questions)

    @cached_property
    def _questions(self) -> list[str]:
        """The last two user messages. The middle of a long one is left out, as it is usually a file."""
        asked = [message.content for message in self._request.messages if message.role == "user"]
        # Any text before a message's time stamp is context that Mercury added.
        typed = (STAMP.split(each)[-1] for each in asked[-2:])
        return [f"{each[:QUESTION_CHARS]}\n{each[QUESTION_CHARS:][-QUESTION_CHARS:]}" for each in typed]


def _is_prose_or_code(rest: str, start: _Start) -> bool:
    """Returns whether `name(…)` is part of a sentence or the first line of a program, and so not a call."""
    if _PROSE_ON_THE_SAME_LINE.match(rest):
        return True
    return start.quoted and not syntax.is_only_delimiters(rest.partition("`")[0])


def _one_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, words)) or '(*FAIL)'})"


@lru_cache(maxsize=64)
def _start_of_a_call(names: tuple[str, ...]) -> regex.Pattern[str]:
    """Compiles the pattern for a call's start. Bounded repetitions keep partial matches short and linear."""
    gap, quote = r"\s{0,40}", "[\"']"
    offered = f"{syntax.NAMESPACE}?{_one_of(names)}"

    def key(words: Iterable[str]) -> str:
        return f"{quote}{_one_of(words)}{quote}{gap}:{gap}"

    label = rf"{key(syntax.LABEL_KEYS)}(?:{quote}[\w:.-]{{0,64}}{quote}|\w{{1,4}}){gap},{gap}"
    thought = rf'{key(syntax.THOUGHT_KEYS)}"(?:[^"\\]|\\.){{0,500}}"{gap},{gap}'
    wrapper = rf"{key(syntax.WRAPPER_KEYS)}\[?{gap}\{{{gap}"
    unknown = rf"(?P<unknown>[\w.-]{{1,64}}){quote}{gap},{gap}(?:{label})?{key(syntax.ARGUMENT_KEYS)}"
    as_json = (
        rf"(?:\[{gap})?\{{{gap}(?:{thought})?(?:{label}|{wrapper}){{0,8}}"
        rf"(?:{key(syntax.NAME_KEYS)}{quote}(?:{offered}{quote}|{unknown})"
        rf"|(?:{key(('arguments', 'parameters'))}|{key(names)})\{{|name: ?{quote}{offered}{quote})"
    )
    by_name = (
        rf"(?:\[|print\(|Action: )?{offered}"
        rf"(?:\({gap}(?:[)\"'{{\[]|\w{{1,64}} ?[=:])|:?\s{{0,2}}\{{{gap}{quote}|\nAction Input:)"
    )
    fence = rf"```\w{{0,20}}{gap}"
    return regex.compile(
        rf"(?P<quote>{fence}|`)?(?:(?P<tag>{syntax.TAG})|(?:<[\w:-]{{1,30}}>{gap})?{as_json})"
        rf'|<tool name="{offered}"|(?:^|(?<=[.:!] ))<{offered}>(?={gap}[<{{])'
        rf"|(?:(?P<quote>{fence}|^`)|^|(?<=[.:!] )){by_name}",
        regex.MULTILINE,
    )
