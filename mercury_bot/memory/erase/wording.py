"""Finds the passages of a text that state one sentence, word for word or in nearly the same words."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, cached_property
from itertools import accumulate, groupby
from typing import NamedTuple

import Stemmer

from mercury_bot.memory import word_lists
from mercury_bot.memory.gist import is_negated
from mercury_bot.search.tokenizer import fold, is_keyword, is_unspaced, languages_of, word_spans

# Receipts and titles quote only the start of a long fact, which is never shorter than this.
SHORTEST_CUT_QUOTE = 80
MOST_TERMS_IN_A_PARAPHRASE = 30
_BREAK = re.compile(r"""[.!?;,\n"“”„«»()\[\]{}|…。、，！？—]|\s[-–]\s""")
_SENTENCE_BREAK = re.compile(r"""[.!?;\n"“”„«»…。！？]""")
_SHORTEST_SHARED_STEM = 5


@cache
def listed(name: str) -> frozenset[str]:
    return frozenset(word_lists.read("erase/words", "common")[name].split())


class TextKind(Enum):
    MESSAGE = auto()
    NOTE = auto()
    """A model's note or summary, which speaks of the person as "he", "she" or "they"."""
    OWN_NOTE = auto()
    """One about where the fact was saved. There any sentence with all of the fact's words states it."""


class Word(NamedTuple):
    folded: str
    start: int
    end: int
    clause: int
    sentence: int
    is_content: bool
    follows_a_colon: bool


class Passage(NamedTuple):
    """A run of a text's words, from index `first` to index `last`."""

    first: int
    last: int
    strength: tuple[int, ...] = (0,)
    """Ranks passages that overlap: by terms matched, then by terms missed, then by words quoted."""


class Text:
    def __init__(self, raw: str, own_names: Collection[str] = ()) -> None:
        """`own_names` are the folded words of the speaker's name, which a model writes in place of "I"."""
        self.raw = raw
        self.words: list[Word] = []
        clause = sentence = end = 0
        # The tool log holds JSON, in which a line break is two characters.
        readable = raw.replace("\\n", " \n")
        for start, stop in word_spans(readable):
            written, gap, end = raw[start:stop], readable[end:start], stop
            is_conjunction = written.lower() in listed("conjunctions")
            if self.words and self.words[-1].folded in ("no", "nr") and written.isdigit():
                gap = gap.lstrip(".")
            clause += bool(_BREAK.search(gap)) or is_conjunction
            sentence += bool(_SENTENCE_BREAK.search(gap)) or is_conjunction
            folded = fold(written)
            is_content = is_keyword(folded) and folded not in listed("filler") and folded not in own_names
            self.words.append(
                Word(folded, start, stop, clause, sentence, is_content and not is_conjunction, ":" in gap)
            )

    @cached_property
    def joined(self) -> str:
        return " " + "".join(f"{word.folded} " for word in self.words)

    @cached_property
    def offsets(self) -> list[int]:
        """The position in `joined` of the space before each word."""
        return [0, *accumulate(len(word.folded) + 1 for word in self.words)]

    def clauses(self) -> Iterator[range]:
        for _, run in groupby(range(len(self.words)), lambda index: self.words[index].clause):
            first, *rest = run
            is_joined = self.raw[self.words[first].start : self.words[first].end].lower() in listed(
                "conjunctions"
            )
            yield range(first + bool(is_joined and rest), first + len(rest) + 1)


@dataclass(frozen=True)
class Term:
    word: str
    stem: str
    is_value: bool
    """True for a number or a name, which no paraphrase may change or leave out."""


class Wording:
    """One fact's text, or one sentence of it."""

    def __init__(self, sentence: str) -> None:
        text = Text(sentence)
        self._words = [word.folded for word in text.words]
        self._breaks = text.words[-1].clause - text.words[0].clause if text.words else 0
        self._is_negated = is_negated(sentence)
        self._is_of_a_third_person = not listed("third_person").isdisjoint(self._words)
        self._stemmer = Stemmer.Stemmer(languages_of(self._words, "en")[0])
        terms = {
            word.folded: Term(
                word.folded,
                self._stemmer.stemWord(word.folded),
                _has_digit(word.folded) or (index > 0 and sentence[word.start].isupper()),
            )
            for index, word in enumerate(text.words)
            if word.is_content
        }
        self.terms = [terms[word.folded] for word in text.words if word.is_content]
        self._term_of: dict[str, Term | None] = dict(terms)
        opening = [word.folded for word in text.words if word.end <= SHORTEST_CUT_QUOTE] or self._words[:1]
        self._opening, self._opening_words = f" {' '.join(opening)} ", len(opening)

    def term_of(self, word: Word) -> Term | None:
        if word.folded not in self._term_of:
            stem = self._stemmer.stemWord(word.folded)
            similar = (
                t
                for t in self.terms[:MOST_TERMS_IN_A_PARAPHRASE]
                if not t.is_value and _are_forms(t.stem, stem)
            )
            self._term_of[word.folded] = next(similar, None)
        return self._term_of[word.folded]

    def may_be_in(self, folded: str) -> bool:
        """A quick test, which spares splitting most texts into words."""
        absent = (term for term in self.terms[:MOST_TERMS_IN_A_PARAPHRASE] if term.word[:3] not in folded)
        is_opened = all(word in folded for word in self._words[: self._opening_words])
        return is_opened or sum(len(self.terms) if t.is_value else 1 for t in absent) <= len(self.terms) // 4

    def passages_in(self, text: Text, kind: TextKind = TextKind.MESSAGE) -> list[Passage]:
        found = list(self._quotations(text))
        if 0 < len(self.terms) <= MOST_TERMS_IN_A_PARAPHRASE:
            quoted = {index for each in found for index in range(each.first, each.last + 1)}
            for first, word in enumerate(text.words):
                if (
                    first not in quoted
                    and self.term_of(word)
                    and (passage := self._paraphrase(text, first, kind))
                ):
                    found.append(passage)
                    quoted.update(range(passage.first, passage.last + 1))
        return found

    def is_other_content(self, word: Word) -> bool:
        return word.is_content and not self.term_of(word)

    def _quotations(self, text: Text) -> Iterator[Passage]:
        at, words = 0, text.words
        while self._words and (at := text.joined.find(self._opening, at)) >= 0:
            first, count = bisect_left(text.offsets, at), self._opening_words
            while (
                count < min(len(self._words), len(words) - first)
                and words[first + count].folded == self._words[count]
            ):
                count += 1
            # A quotation that was cut ends in an ellipsis, perhaps after half a word.
            ends = (i for i in (first + count - 1, first + count) if i < len(words))
            cut = next(
                (i for i in ends if text.raw[words[i].end : words[i].end + 2].lstrip().startswith("…")), None
            )
            if (last := first + count - 1 if count == len(self._words) else cut) is not None:
                # "I like tea towels" starts like "I like tea", and is about something else.
                after = _neighbour(words, last, 1)
                if not (after and self.is_other_content(after) and _may_continue_a_noun(after.folded)):
                    yield Passage(first, last, (len(self.terms), 0, count))
            at = text.offsets[first + count]

    def _paraphrase(self, text: Text, first: int, kind: TextKind) -> Passage | None:
        """Returns the passage that starts at this word, if it has the terms and little else."""
        words, size = text.words, len(self.terms)
        seen, missing = list[Term](), list(self.terms)
        last = others = others_inside = 0
        for index in range(first, min(len(words), first + 4 * size + 12)):
            word = words[index]
            if word.sentence - words[first].sentence > self._breaks or not missing:
                break
            if (term := self.term_of(word)) and term in missing:
                missing.remove(term)
                seen.append(term)
                last, others_inside = index, others
            elif word.is_content:
                others += size if term or _has_digit(word.folded) else 1
        numbers = [[t for t in terms if _has_digit(t.word)] for terms in (seen, self.terms)]
        if numbers[0] != numbers[1] or not seen:
            return None
        start, end = self._edge(text, first, -1), self._edge(text, last, 1)
        if is_negated(text.raw[words[start].start : words[end].end]) != self._is_negated:
            return None
        passage = Passage(start, end, (len(seen), -len(missing), 0))
        if kind is TextKind.OWN_NOTE and not missing and size > 1:
            return passage
        if words[last].clause - words[first].clause > self._breaks:
            # "Their locker (500)" states it, but not "I opened the locker, 500 of them came".
            is_close = not (missing or others_inside or _neighbour(words, end, 1))
        elif missing:
            # A missing word with another in its place is a different fact, as "red" is beside "blue".
            is_close = (
                not others_inside and len(missing) <= size // 4 and not any(t.is_value for t in missing)
            )
        else:
            is_close = others_inside <= size // 3
        is_qualified = self._is_qualified(words, start, first, -1) or self._is_qualified(words, end, last, 1)
        return (
            passage
            if is_close and not is_qualified and self._has_its_subject(words[start:first], kind)
            else None
        )

    def _has_its_subject(self, before: list[Word], kind: TextKind) -> bool:
        subjects = {word.folded for word in before} & listed("determiners")
        if kind is TextKind.MESSAGE and subjects and subjects <= listed("third_person"):
            return self._is_of_a_third_person
        # A single word states a fact only with a subject, as in "You are vegan".
        return bool(subjects) or len(self.terms) > 1

    def _edge(self, text: Text, index: int, step: int) -> int:
        """Extends a passage over the words without content that belong to its clause."""
        words = text.words
        while (beside := _neighbour(words, index, step)) and not beside.is_content:
            if beside.folded in listed("conjunctions"):
                break
            index += step
        return index

    def _is_qualified(self, words: list[Word], edge: int, term_at: int, step: int) -> bool:
        """Whether a word beside the passage makes it another statement: "Bob's locker", "500 hooks"."""
        if not ((beside := _neighbour(words, edge, step)) and self.is_other_content(beside)):
            return False
        if len(self.terms) == 1:
            return True
        if step > 0:
            return edge == term_at
        return not any(word.folded in listed("determiners") for word in words[edge:term_at])


def _neighbour(words: list[Word], index: int, step: int) -> Word | None:
    """Returns the next or previous word, unless a clause or a colon ends between the two."""
    if not 0 <= index + step < len(words) or words[max(index, index + step)].follows_a_colon:
        return None
    return words[index + step] if words[index + step].clause == words[index].clause else None


def _are_forms(stem: str, other: str) -> bool:
    shorter, longer = sorted((stem, other), key=len)
    return stem == other or (len(shorter) >= _SHORTEST_SHARED_STEM and longer[:-1] == shorter)


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


def _may_continue_a_noun(word: str) -> bool:
    return not (word.endswith("ly") or is_unspaced(word))
