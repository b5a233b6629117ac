"""Splits a fact's tokens into clauses, and finds the subject, the predicate and the tense of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from mercury_bot.memory.conflicts.lexicon import family_of, lexicon
from mercury_bot.memory.conflicts.tokens import ADVERBS, COMMON_NOUNS, DETERMINERS, NUMBERS, VERBS, Token, has

_I, _WE, _MY = Token("i", "i", ""), Token("i", "we", ""), Token("my", "my", "")
# These pronouns can be a subject that refers to nothing, as in "il est interdit".
_DUMMY_SUBJECTS = ("it", "il", "es", "ils")
_LEADS_A_NOUN = DETERMINERS | {"prep"}
_MOST_CLAUSES = 12
_FILLER_KINDS = frozenset({"filler", "title", "mark"})
_PAST_ENDINGS = {
    "en": re.compile(r"\w{2,}[^e]ed"),
    "it": re.compile(r"\w{2,}(?:[aiu]t[oa]|[ae]v[oa])|vist[oa]|fatto|preso"),
    "de": re.compile(r"\w{0,5}ge\w{3,}(?:t|en)|\w+iert|besucht|(?:wohn|leb|arbeite|moch)ten?"),
    "fr": re.compile(r"\w{3,}(?:ais|ait)|vecu|vu|lu|fait|pris"),
    "es": re.compile(r"\w{2,}(?:[ai]do|aba|oo)|vivi[oa]?|trabaje|visite"),
    "pt": re.compile(r"\w{2,}(?:[ai]do|ava|ei|ou)|viv(?:ia?|eu)"),
}


class Segment(NamedTuple):
    tokens: list[Token]
    # True if the segment continues the previous one, and so may share its subject and verb.
    joined: bool


@dataclass(slots=True)
class Clause:
    subject: list[Token]
    predicate: list[Token]
    adverbs: list[Token]
    language: str
    past: bool


def clauses_in(tokens: list[Token], language: str) -> list[Clause]:
    clauses: list[Clause] = []
    for segment in islice(_segments_in(tokens, language), _MOST_CLAUSES):
        if clause := _clause(segment, language, clauses[-1] if clauses else None):
            clauses.append(clause)
    return clauses


def _clause(segment: Segment, language: str, previous: Clause | None) -> Clause | None:
    adverbs = [token for token in segment.tokens if token.kind in ADVERBS]
    words = [token for token in segment.tokens if token.kind not in ADVERBS and token.kind != "comma"]
    if not words:
        return None
    if segment.joined and previous and not has(words, "i", *VERBS):
        predicate = previous.predicate[:1] + words
        return Clause(previous.subject, predicate, adverbs or previous.adverbs, language, previous.past)
    adverb_at = next((at for at, token in enumerate(segment.tokens) if token.kind in ADVERBS), None)
    words = _with_labels(words, language)
    if language == "de" and adverb_at and has(adverbs[:1], "modal") and not has(words, "i", *VERBS):
        # In German the verb comes last, so the modal marks the end of the subject.
        subject, predicate = words[:adverb_at], words[adverb_at:]
    else:
        subject, predicate = _split_subject(words, language, adverb_at)
    if not subject:
        subject = (
            previous.subject if previous and segment.joined else _implied_subject(predicate[0], language)
        )
    elif subject[0].kind == "pronoun":
        if not previous and subject[0].word not in _DUMMY_SUBJECTS:
            return None
        subject = (previous.subject if previous else []) + subject[1:]
    elif subject[0].kind == "kin":
        subject = [_MY, *subject]
    return Clause(subject, predicate, adverbs, language, _is_past(predicate, language))


def _with_labels(words: list[Token], language: str) -> list[Token]:
    """Marks as labels the numbers that name a thing and count nothing: "room 4", "the third floor"."""
    return [
        Token("label", token.sense.rstrip("."), token.word)
        if token.kind in NUMBERS and _is_label(words, at, language)
        else token
        for at, token in enumerate(words)
    ]


def _is_label(words: list[Token], at: int, language: str) -> bool:
    before, after = words[at - 1] if at else _I, words[at + 1] if at + 1 < len(words) else _I
    if not words[at].sense.rstrip(".").isdigit() or after.kind in ("unit", "clock"):
        return False
    if "month" in (family_of(before.sense), family_of(after.sense)):
        return False
    if words[at].kind == "ordinal":
        return after.kind in COMMON_NOUNS
    if before.kind == "unknown" and at > 1 and words[at - 2].kind not in _LEADS_A_NOUN:
        # The word before may be a verb, and then the noun after is counted.
        gives_more = has(words[at + 2 : at + 6], *NUMBERS, *VERBS) and not has(words[at + 2 : at + 6], "if")
        return words[at - 2].kind != "i" and (after.kind not in COMMON_NOUNS or gives_more)
    if words[at].kind == "numeral" and after.kind in COMMON_NOUNS:
        return False
    return before.kind in COMMON_NOUNS and not (at == 1 and _is_first_person(before, language))


def _is_first_person(verb: Token, language: str) -> bool:
    could_be_verb = language in ("it", "es", "pt") and (verb.kind in VERBS or verb.kind == "unknown")
    return could_be_verb and verb.word.endswith(("o", "oy", "ou", "ei", "ui", "mos"))


def _split_subject(
    words: list[Token], language: str, adverb_at: int | None
) -> tuple[list[Token], list[Token]]:
    if words[0].kind == "i" or (words[0].kind == "pronoun" and words[0].word in _DUMMY_SUBJECTS):
        return words[:1], [token for token in words[1:] if token.kind != "i"]
    for at, token in enumerate(words):
        if token.kind not in VERBS or _is_noun(words, at, language):
            continue
        if language == "de" and at + 1 < len(words) and words[at + 1].word in ("ich", "wir"):
            return [words[at + 1]], [token, *words[at + 2 :], *words[:at]]
        verb = _verb_after_relative(words, at) or at
        return words[:verb], words[verb:]
    verb = _unlisted_verb(words, language)
    if adverb_at is not None and adverb_at < len(words) and (not adverb_at or language not in ("de", "fr")):
        # "Not" and "always" stand before the verb.
        verb = min(adverb_at, verb + 1) if adverb_at > 1 or not _is_first_person(words[0], language) else 0
    return words[:verb], words[verb:]


def _is_noun(words: list[Token], at: int, language: str) -> bool:
    token, ahead = words[at], words[at + 1 : at + 6]
    if token.kind in ("be", "have", "past"):
        return False
    if not at:
        return has(ahead[: 1 if language == "de" else 2], "be") or (
            token.capital and has(ahead[:1], "link", "owner")
        )
    if words[at - 1].kind in _LEADS_A_NOUN or (language == "de" and token.capital):
        return True
    if token.kind in ("like", "use") or not ahead:
        return False
    return ahead[0].kind in ("be", "link") or (
        token.kind != "link" and ahead[0].sense == "of" and has(ahead, "be")
    )


def _verb_after_relative(words: list[Token], at: int) -> int:
    """Returns the index of the main verb after a relative clause ("the firm I work for is Acme"), or 0."""
    if words[at].kind not in ("relation", "use") or not has(words[:at], "slight", "i"):
        return 0
    return next((later for later in range(at + 1, min(at + 5, len(words))) if words[later].kind == "be"), 0)


def _unlisted_verb(words: list[Token], language: str) -> int:
    """Guesses the index of a verb that the lexicon lacks: it is the last word before the object."""
    end = next((at for at in range(1, len(words)) if _opens_object(words[at], words[at - 1])), len(words))
    verb = end - 1
    if len(words) > 1 and words[0].kind == "unknown" and words[0].word.endswith(("iamo", "mos")):
        return 0
    if words[verb].kind != "unknown" or (verb and words[verb - 1].kind in _LEADS_A_NOUN):
        return end
    return verb if verb or _is_first_person(words[0], language) else 1


def _opens_object(token: Token, before: Token) -> bool:
    if token.kind in ("the", "a", "my") or (
        token.capital and before.kind == "unknown" and not before.capital
    ):
        return before.kind not in _LEADS_A_NOUN
    if token.kind == "choice":
        return before.kind not in _LEADS_A_NOUN
    return (token.kind == "prep" and token.sense != "of") or token.kind in NUMBERS


def _implied_subject(verb: Token, language: str) -> list[Token]:
    """Restores the subject that Italian, Spanish and Portuguese leave out. An instruction has none."""
    if verb.word.endswith(("iamo", "mos")):
        return [_WE]
    is_note = language == "en" and verb.word.endswith("s")
    is_personal = verb.kind == "like" or (verb.kind == "relation" and (is_note or verb.sense != "work"))
    return [_I] if is_personal or _is_first_person(verb, language) else []


def _is_past(predicate: list[Token], language: str) -> bool:
    if not predicate or any(token.word.startswith("mov") for token in predicate):
        return False
    if any(token.kind == "past" and token.word != "been" for token in predicate):
        return True
    verb = predicate[0]
    if verb.kind == "have" and len(predicate) > 1:
        verb = predicate[-1 if language == "de" else 1]
        if verb.word == "been":
            return len(predicate) > 2 and predicate[2].kind == "prep"
        if language == "fr" and verb.word.endswith(("e", "i", "u")):
            return verb.sense == "work" or (
                verb.kind in ("unknown", "verb", "many", "once") and len(predicate) > 2
            )
    return verb.kind not in ("relation", "link") and looks_past(verb.word, language)


def _segments_in(tokens: list[Token], language: str) -> Iterator[Segment]:
    """Yields the tokens of each clause, subject first. Questions state nothing, so they are skipped."""
    tokens = _without_fillers(tokens, language)
    segment: list[Token] = []
    joined = has_verb = negated = False
    for at, token in enumerate(tokens):
        divides = token.kind in ("and", "comma") and has_verb
        if token.kind == "stop" or (divides and _opens_clause(segment, tokens[at + 1 : at + 5], negated)):
            if segment and token.word != "?":
                yield Segment(_subject_first(segment), joined)
            segment, joined = [], token.kind != "stop" or token.sense == "but"
            has_verb, negated = joined, joined and negated
        else:
            segment.append(token)
            has_verb = has_verb or token.kind in VERBS or token.kind == "i"
            negated = negated or token.kind in ("not", "anti")
    if segment:
        yield Segment(_subject_first(segment), joined)


def _without_fillers(tokens: list[Token], language: str) -> list[Token]:
    kept: list[Token] = []
    french_negation = False
    for token in tokens:
        french_negation = french_negation or (language == "fr" and token.word in ("ne", "n"))
        if token.word == ":":
            kept.append(Token("be", "be", ":"))
        elif french_negation and token.word == "plus":
            kept.append(Token("not", "ceased", "plus"))
        elif french_negation and token.word in ("que", "qu"):
            french_negation = False
        elif token.kind == "be" and kept and kept[-1].kind == "comma" and token.word == "c est":
            kept[-1] = token
        elif token.kind not in _FILLER_KINDS:
            kept.append(token)
    return kept


def _opens_clause(segment: list[Token], ahead: list[Token], negated: bool) -> bool:
    if not ahead or not segment:
        return False
    first = ahead[0].kind
    if first in NUMBERS:
        return segment[-1].kind not in NUMBERS and segment[-1].kind != "choice" and has(segment, *NUMBERS)
    if first in VERBS or first in ADVERBS or first in ("i", "pronoun"):
        return True
    return has(ahead[1:], "be", "have", "link", "relation") or (negated and first != "if")


def _subject_first(segment: list[Token]) -> list[Token]:
    """Moves an opening phrase such as "On Fridays" to the end."""
    if len(segment) > 2 and segment[0].kind == "the" and _is_weekday(segment[1]):
        return segment[2:] + segment[:2]
    # In "A Marco piace il jazz" the opening phrase is the subject.
    if segment[0].kind not in ("prep", "if") or (segment[0].sense == "at" and has(segment, "like")):
        return segment
    for at in range(2, len(segment)):
        kind, before = segment[at].kind, segment[at - 1]
        if kind == "comma":
            return segment[at + 1 :] + segment[:at]
        opens = kind in VERBS or kind in ADVERBS or kind in ("i", "the", "my")
        opens = opens or (
            kind == "unknown" and (_is_weekday(before) or len(before.word) == 4 * before.word.isdigit())
        )
        if opens and segment[0].kind == "prep" and before.kind not in DETERMINERS and before.kind != "prep":
            return segment[at:] + segment[:at]
    return segment


def _is_weekday(token: Token) -> bool:
    return token.kind == "choice" and token.sense.endswith("day")


def looks_past(word: str, language: str) -> bool:
    is_listed = word in lexicon().languages[language].meanings and language != "en"
    return not is_listed and bool(_PAST_ENDINGS[language].fullmatch(word))
