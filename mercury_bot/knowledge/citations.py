"""Checks the passage ids in an answer as it streams. A real one becomes a number, and others are dropped."""

from collections.abc import Iterable, Sequence

import regex

from mercury_bot.conversations import Citation
from mercury_bot.knowledge.documents import ID_DIGITS, ID_PREFIX
from mercury_bot.knowledge.passages import Passage
from mercury_bot.search.tokenizer import word_starts

_ID = rf"{ID_PREFIX}[0-9a-z]{{1,24}}\b"
_IDS = regex.compile(_ID, regex.IGNORECASE)
# Models also write (ID), [^ID], [Source: ID], [ID, ID], [ID, page 3], [ID](address), `ID` and the bare id.
_PLACE = r", ?[\p{L}.§]{1,8} ?[0-9][0-9.–-]{0,8}"
_INSIDE = rf"\^?(?:\p{{L}}{{2,10}}:? )?{_ID}(?:[,;]? ?{_ID}){{0,20}}(?:{_PLACE})?"
_CITATION = regex.compile(
    rf" ?(?:\[\[{_INSIDE}\]\]|\[{_INSIDE}\](?:\([^()\s]{{0,300}}\))?|\({_INSIDE}\)|【{_INSIDE}】"
    rf"|`{_ID}`|(?<![\w/]){ID_PREFIX}[0-9a-f]{{{ID_DIGITS}}}\b)"
    # A number that the model wrote itself must not pass for a checked one.
    r"|(?P<own>(?:(?<=[\p{L}\p{N}.,%]) |(?<=[\p{L}\p{N}.,%] ))\[[0-9]{1,2}\](?!\())",
    regex.IGNORECASE,
)
# No text has a NUL, so this matches only in part: a citation that the next chunk may continue.
_UNFINISHED = regex.compile(rf"(?:{_CITATION.pattern})\0", regex.IGNORECASE)


class Citations:
    """The passages that the model has been given in a conversation, and those that one answer cites."""

    def __init__(self, web_app: str | None) -> None:
        self.given: dict[str, Passage] = {}
        self.is_checking = False
        """It stays false where there is no knowledge, so that such answers stream untouched."""
        self._web_app = web_app
        self._cited: dict[str, Citation] = {}
        self._held = ""
        self._before = ""
        """The last characters that were passed on."""
        self._backticks = 0

    @property
    def cited(self) -> list[Citation]:
        return list(self._cited.values())

    def give(self, passages: Iterable[Passage]) -> None:
        self.given |= {each.id: each for each in passages}
        self.is_checking = True

    def rewrite(self, chunk: str) -> str:
        """Returns the text to show. What may be the start of a citation is held back for the next chunk."""
        if not self.is_checking:
            return chunk
        text, start = self._before + self._held + chunk, len(self._before)
        unfinished = _UNFINISHED.search(text, start, partial=True)
        end = unfinished.start() if unfinished and unfinished[0].strip() else len(text)
        self._held = text[end:]
        return self._passed_on(text[:end])

    def flush(self) -> str:
        """Returns what was held back. An id that was cut off in the middle is dropped."""
        text, self._held = self._passed_on(self._before + self._held), ""
        return text[: found.start()].rstrip(" [(【^`") if (found := _IDS.search(text)) else text

    def attribute(self, answer: str, question: str, among: Sequence[Passage]) -> str:
        """Cites the passage whose words an answer repeats, for a small model that names none itself."""
        words = word_starts(answer) - word_starts(question)
        shared = {each: words & word_starts(f"{each.title} {each.headings} {each.text}") for each in among}
        if self._cited or not (words and shared):
            return ""
        # Such a model often names the document in quotation marks, as it was shown it.
        best = max(among, key=lambda each: (f'"{each.title}' in answer, len(shared[each])))
        # An answer in another language than the passage shares only its figures.
        is_supported = len(shared[best]) >= len(words) / 2 or any(map(str.isdecimal, shared[best]))
        return f" [{self._cite(best.id).number}]" if is_supported else ""

    def _passed_on(self, text: str) -> str:
        """`text` starts with `_before`, which is only there to be looked back at."""
        start = len(self._before)
        shown = _CITATION.sub(self._numbered, text, pos=start)[start:]
        self._before, self._backticks = text[-2:], self._backticks + text.count("`", start)
        return shown

    def _numbered(self, found: regex.Match[str]) -> str:
        is_code = (self._backticks + found.string.count("`", len(self._before), found.start())) % 2
        if found["own"] and (is_code or not self.given):
            return found[0]
        ids = (each.lower() for each in _IDS.findall(found[0]))
        numbers = dict.fromkeys(self._cite(each).number for each in ids if each in self.given)
        lead = " " if numbers and found[0].startswith(" ") else ""
        return lead + "".join(f"[{number}]" for number in numbers)

    def _cite(self, passage_id: str) -> Citation:
        if passage_id not in self._cited:
            self._cited[passage_id] = self.given[passage_id].citation(len(self._cited) + 1, self._web_app)
        return self._cited[passage_id]
