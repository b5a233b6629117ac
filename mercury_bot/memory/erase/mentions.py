"""Finds what states a fact in a text, and leaves alone what states another fact or only shares words."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from mercury_bot.memory.erase.wording import Passage, Text, TextKind, Wording, listed
from mercury_bot.memory.intent import sentences_of
from mercury_bot.memory.pages import Fact
from mercury_bot.memory.pages.fact import RECORD_ID
from mercury_bot.search.tokenizer import fold, keywords, word_starts
from mercury_bot.util.long_work import in_steps
from mercury_bot.util.text import BLANK

FEWEST_TERMS_IN_A_SENTENCE = 3
LONGEST_QUESTION = 300
NEARBY_WORDS = 40
# A comma may also be part of a figure, so it is tried second.
_CELL_SEPARATORS = ('\t;|"', '\t;|",')


@dataclass(frozen=True)
class Redacted:
    """A text with some passages taken out."""

    kept: str
    erased: Sequence[str] = ()

    @classmethod
    def whole(cls, text: str) -> "Redacted":
        return cls(BLANK, [text] if text != BLANK else [])


class Mentions:
    def __init__(self, facts: Sequence[Fact], others: Iterable[Fact], own_names: Iterable[str]) -> None:
        self._wordings = [wording for fact in facts for wording in _wordings_of(fact.text)]
        plain = {_with_plain_figures(fact.text) for fact in facts} - {fact.text for fact in facts}
        self._wordings += map(Wording, sorted(plain))
        self._ids = {each for fact in facts for each in fact.ids}
        self._own_names = {word for name in own_names for word in keywords(name)}
        self._word_starts = [word_starts(fact.text) for fact in facts]
        every = set().union(*self._word_starts)
        fewest = min(2, *map(len, self._word_starts))
        related = (each for each in in_steps(others) if len(word_starts(each.text) & every) >= fewest)
        self._rivals = [wording for fact in related for wording in _wordings_of(fact.text)]

    def redacted(self, raw: str, kind: TextKind = TextKind.MESSAGE, favours_others: bool = False) -> Redacted:
        """`favours_others` is for the message that asked for another fact, to which a doubtful passage then
        belongs."""
        folded = fold(raw)
        if not any(wording.may_be_in(folded) for wording in self._wordings):
            return Redacted(raw)
        text = Text(raw, self._own_names)
        return _without(text, self._passages(text, kind, favours_others))

    def redacted_cells(self, rows: str) -> Redacted:
        """Reads rows as those of a Markdown table. Separators stay, so no value changes its column."""
        erased: list[str] = []
        for separators in _CELL_SEPARATORS:
            piped, kept, at = rows.translate(str.maketrans(separators, "|" * len(separators))), list[str](), 0
            for words in self.redacted(piped).erased:
                if (start := piped.find(words, at)) >= 0:
                    erased.append(written := rows[start : start + len(words)])
                    kept += rows[at:start], BLANK, *(each for each in written if each in f"{separators}\n")
                    at = start + len(words)
            rows = "".join((*kept, rows[at:]))
        return Redacted(rows, erased)

    def redacted_request(self, raw: str, siblings: Collection[Fact]) -> Redacted:
        """Redacts a message that asked for the fact, perhaps in other words, and for its `siblings`."""
        text = Text(raw, self._own_names)
        if not (passages := self._passages(text, TextKind.MESSAGE, False)):
            theirs = word_starts(" ".join(fact.text for fact in siblings))
            ours = set().union(*self._word_starts) - theirs
            clauses = {each: word_starts(_raw_of(text, each[0], each[-1])) for each in text.clauses()}
            most = max((len(words & ours) for words in clauses.values()), default=0)
            chosen = [
                each
                for each, words in clauses.items()
                if len(words & ours) == most and (most or not words & theirs)
            ]
            passages = [Passage(each[0], each[-1]) for each in chosen]
        rest = _without(text, passages)
        says_more = sum(word.is_content for word in Text(rest.kept).words) > 1
        return rest if siblings or says_more else Redacted.whole(raw)

    def redacted_answer(self, raw: str, question: str, is_about_it: bool, favours_others: bool) -> Redacted:
        """Also takes a clause that states the fact together with the question, as "It is 417" does."""
        is_about_it = is_about_it or not self._ids.isdisjoint(RECORD_ID.findall(raw))
        both = fold(f"{question[:LONGEST_QUESTION]} {raw}")
        if not (is_about_it or any(wording.may_be_in(both) for wording in self._wordings)):
            return Redacted(raw)
        text, asked = Text(raw, self._own_names), Text(question[:LONGEST_QUESTION], self._own_names)
        short_answers = [p for w in self._wordings for p in _short_answers(w, text, asked, is_about_it)]
        return _without(text, self._passages(text, TextKind.MESSAGE, favours_others, short_answers))

    def shares_words_with(self, raw: str) -> bool:
        """Whether a text that does not state the fact has all of its words."""
        folded = fold(raw)
        is_possible = any(wording.may_be_in(folded) for wording in self._wordings)
        return is_possible and any(words and words <= word_starts(raw) for words in self._word_starts)

    def _passages(
        self, text: Text, kind: TextKind, favours_others: bool, more: Sequence[Passage] = ()
    ) -> list[Passage]:
        if not (ours := [*(p for each in self._wordings for p in each.passages_in(text, kind)), *more]):
            return []
        return [
            each
            for each in ours
            if each.strength > (rival := self._strongest_rival(text, each, kind))
            or (each.strength == rival and not favours_others)
        ]

    def _strongest_rival(self, text: Text, passage: Passage, kind: TextKind) -> tuple[int, ...]:
        """Returns how well another fact matches the same words. Only the words nearby are read."""
        first, last = (
            max(0, passage.first - NEARBY_WORDS),
            min(len(text.words) - 1, passage.last + NEARBY_WORDS),
        )
        nearby = Text(_raw_of(text, first, last), self._own_names)
        # A loose match is for the fact that was saved there, not for the others.
        kind = TextKind.NOTE if kind is TextKind.OWN_NOTE else kind
        strengths = (
            found.strength
            for rival in self._rivals
            if rival.may_be_in(nearby.joined)
            for found in rival.passages_in(nearby, kind)
            if found.first + first <= passage.last and passage.first <= found.last + first
        )
        return max(strengths, default=())


def _with_plain_figures(text: str) -> str:
    """Writes "85,500" as a stored table has it."""
    return re.sub(r"(?<=\d),(?=\d)", ".", re.sub(r"(?<=\d)[,.'](?=\d{3}\b)", "", text))


def _wordings_of(text: str) -> list[Wording]:
    sentences = map(Wording, parts) if len(parts := sentences_of(text)) > 1 else ()
    return [Wording(text), *(each for each in sentences if len(each.terms) >= FEWEST_TERMS_IN_A_SENTENCE)]


def _short_answers(wording: Wording, answer: Text, question: Text, is_about_it: bool) -> Iterator[Passage]:
    asked = set(filter(None, map(wording.term_of, question.words)))
    asks_more = any(
        wording.is_other_content(word)
        and not (index and question.words[index - 1].folded in listed("interrogatives"))
        for index, word in enumerate(question.words)
    )
    for clause in answer.clauses():
        words = answer.words[clause.start : clause.stop]
        said = set(filter(None, map(wording.term_of, words)))
        if not said or any(map(wording.is_other_content, words)):
            continue
        completes_it = asked and said - asked and asked | said == set(wording.terms) and not asks_more
        if completes_it or (is_about_it and any(term.is_value for term in said)):
            yield Passage(clause[0], clause[-1])


def _raw_of(text: Text, first: int, last: int) -> str:
    return text.raw[text.words[first].start : text.words[last].end]


def _without(text: Text, passages: Iterable[Passage]) -> Redacted:
    runs: list[list[int]] = []
    for first, last, _ in sorted(passages):
        if runs and first <= runs[-1][1]:
            runs[-1][1] = max(runs[-1][1], last)
        else:
            runs.append([first, last])
    starts = [0, *(text.words[last].end for _, last in runs)]
    ends = [*(text.words[first].start for first, _ in runs), len(text.raw)]
    kept = BLANK.join(text.raw[start:end] for start, end in zip(starts, ends, strict=True))
    return Redacted(kept, [_raw_of(text, first, last) for first, last in runs])
