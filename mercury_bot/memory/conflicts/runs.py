"""Cutting a fact's tokens into runs, one for each clause, with the subject first."""

from collections.abc import Iterator
from typing import NamedTuple

from mercury_bot.memory.conflicts.kinds import ADVERBS, DETERMINERS, NUMBERS, VERBS, Token, has

_SILENT = frozenset({"filler", "title", "mark"})


class Run(NamedTuple):
    tokens: list[Token]
    # It goes on from the run before, and may borrow its subject and verb.
    joined: bool


def runs_in(tokens: list[Token], language: str) -> Iterator[Run]:
    """Questions state nothing, and are left out."""
    tokens = _spoken(tokens, language)
    run: list[Token] = []
    joined = has_verb = negated = False
    for at, token in enumerate(tokens):
        divides = token.kind in ("and", "comma") and has_verb
        if token.kind == "stop" or (divides and _opens_clause(run, tokens[at + 1 : at + 5], negated)):
            if run and token.word != "?":
                yield Run(_unfronted(run), joined)
            run, joined = [], token.kind != "stop" or token.sense == "but"
            has_verb, negated = joined, joined and negated
        else:
            run.append(token)
            has_verb = has_verb or token.kind in VERBS or token.kind == "i"
            negated = negated or token.kind in ("not", "anti")
    if run:
        yield Run(_unfronted(run), joined)


def _spoken(tokens: list[Token], language: str) -> list[Token]:
    spoken: list[Token] = []
    french_negation = False
    for token in tokens:
        french_negation = french_negation or (language == "fr" and token.word in ("ne", "n"))
        if token.word == ":":
            spoken.append(Token("be", "be", ":"))
        elif french_negation and token.word == "plus":
            spoken.append(Token("not", "ceased", "plus"))
        elif french_negation and token.word in ("que", "qu"):
            french_negation = False
        elif token.kind == "be" and spoken and spoken[-1].kind == "comma" and token.word == "c est":
            spoken[-1] = token
        elif token.kind not in _SILENT:
            spoken.append(token)
    return spoken


def _opens_clause(run: list[Token], ahead: list[Token], negated: bool) -> bool:
    if not ahead or not run:
        return False
    first = ahead[0].kind
    if first in NUMBERS:
        return run[-1].kind not in NUMBERS and run[-1].kind != "choice" and has(run, *NUMBERS)
    if first in VERBS or first in ADVERBS or first in ("i", "pronoun"):
        return True
    return has(ahead[1:], "be", "have", "link", "relation") or (negated and first != "if")


def _unfronted(run: list[Token]) -> list[Token]:
    """Moves an opening phrase such as "On Fridays" to the end."""
    if len(run) > 2 and run[0].kind == "the" and run[1].kind == "choice" and _is_weekday(run[1]):
        return run[2:] + run[:2]
    # In "A Marco piace il jazz" the opening phrase is the subject.
    if run[0].kind not in ("prep", "if") or (run[0].sense == "at" and has(run, "like")):
        return run
    for at in range(2, len(run)):
        kind, before = run[at].kind, run[at - 1]
        if kind == "comma":
            return run[at + 1 :] + run[:at]
        opens = kind in VERBS or kind in ADVERBS or kind in ("i", "the", "my")
        opens = opens or (
            kind == "unknown" and (_is_weekday(before) or len(before.word) == 4 * before.word.isdigit())
        )
        if opens and run[0].kind == "prep" and before.kind not in DETERMINERS and before.kind != "prep":
            return run[at:] + run[:at]
    return run


def _is_weekday(token: Token) -> bool:
    return token.kind == "choice" and token.sense.endswith("day")
