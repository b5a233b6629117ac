"""Settling the words whose sense depends on the words around them."""

from mercury_bot.memory.conflicts.kinds import NUMBERS, Token, has, says
from mercury_bot.memory.conflicts.lexicon import family_of, lexicon

_NOTHING = Token("stop", "", "")
_AMBIGUOUS = frozenset({
    "'s", "a", "am", "as", "called", "como", "du", "e", "fine", "may", "no", "ok", "okay", "on", "prefere",
    "sei", "sie", "so", "te", "these", "this",
})  # fmt: skip
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th", "er", "eme", "º", "ª", "°")
_WRITTEN_SMALL = ("link", "many", "verb", "once", "filler", "modal", "unsure", "quality")
_SURE_VERBS = ("be", "have", "link", "like", "use", "many", "verb", "past")
_REACH = 12


def in_context(tokens: list[Token], language: str) -> list[Token]:
    settled: list[Token] = []
    for at, token in enumerate(tokens):
        before = settled[-1] if settled else _NOTHING
        if token.word in _AMBIGUOUS:
            if meaning := _meaning(token, settled[-_REACH:], tokens[at + 1 : at + _REACH], language):
                token = Token(*meaning, token.word, meaning[0] == "code")
        elif token.kind == "clock" and not has(tokens[max(0, at - 3) : at + 4], *NUMBERS):
            # With no hour beside it, "in the morning" is an occasion.
            found = lexicon().languages[language].look_up(token.word.split()[-1].removesuffix("s"))
            token = Token(*found[0], token.word) if found else token
        elif token.kind == "link" and _is_article(before):
            token = token._replace(kind="unknown", sense=lexicon().languages[language].stem(token.word))
        elif token.capital and _is_a_name(token, before, language):
            token = token._replace(kind="unknown", sense=token.word)
        if before.kind == "number" and _ends_an_ordinal(token, before, tokens[at + 1 : at + 2], language):
            settled[-1] = before._replace(kind="ordinal")
        elif token.word != "." or not (before.kind == "title" or before.word in ("st", "nr")):
            settled.append(token._replace(capital=True) if before.kind == "title" else token)
    return settled


def _is_article(token: Token) -> bool:
    """The three left out are also pronouns, and stand before verbs."""
    return token.kind in ("the", "a", "my") and token.word not in ("l", "lo", "das")


def _is_a_name(token: Token, before: Token, language: str) -> bool:
    """A capital can make a name of a listed word: "written in Go", "Dr Green"."""
    if language == "de":
        return token.kind in _WRITTEN_SMALL and before.word in ("in", "bei", "aus")
    stands_out = before.kind == "title" or (before.kind not in ("stop", "mark") and not before.capital)
    return stands_out and (
        token.kind in _WRITTEN_SMALL or family_of(token.sense) in ("hue", "size", "length")
    )


def _ends_an_ordinal(token: Token, number: Token, after: list[Token], language: str) -> bool:
    if token.word == "." and language == "de":
        return len(number.word) <= 2 and bool(after) and not has(after, "i", "my", "the")
    return token.word in _ORDINAL_ENDINGS


def _meaning(token: Token, so_far: list[Token], after: list[Token], language: str) -> tuple[str, str] | None:
    before, following = so_far[-1] if so_far else _NOTHING, after[0] if after else _NOTHING
    has_verb = has(so_far, *_SURE_VERBS) or says(so_far, "live")
    match language, token.word:
        case _, "a" if token.capital and before.kind != "stop":
            return "code", "a"
        case "en", "'s":
            is_verb = before.kind in ("pronoun", "relation") or has(
                [following], "a", "the", "prep", "not", "my"
            )
            other_verb = has_verb or any(one.kind in _SURE_VERBS or one.word == "'s" for one in after)
            return ("be", "be") if is_verb or not other_verb else ("owner", "'s")
        case "en", "am" if before.kind in ("number", "numeral"):
            return "clock", "am"
        case "en", "may" if not token.capital and before.kind not in ("prep", "number", "ordinal", "be"):
            return "modal", "can"
        case "en", "called" if before.kind in ("i", "unknown") and not has_verb:
            return "past", "past"
        case "en", "this" | "these" if following.kind not in _SURE_VERBS:
            return "the", "the"
        case "en", "fine" | "ok" | "okay" if before.kind == "be" and following.sense in ("for", "to"):
            return "verb", "allow"
        case "en", "on" if before.kind == "be" and following.kind == "stop":
            return "verb", "enable"
        case "de", "sie" | "du" if before.word in ("mit", "per"):
            return "choice", "formal" if token.word == "sie" else "informal"
        case "fr", "a" if has_verb or (before.kind == "relation" and following.word != "lieu"):
            return "prep", "at"
        case "fr", "prefere" if before.kind not in ("i", "filler") and has(so_far, "my"):
            return "attribute", "favourite"
        case "it" | "pt", "e":
            return (
                ("and", "and")
                if has_verb or before.kind == "numeral" or has(so_far[:1], "relation")
                else ("be", "be")
            )
        case "it" | "pt", "sei" if following.word.endswith(("r", "re")):
            return "modal", "can"
        case "it" | "es", "te" if before.kind in ("the", "many", "prep"):
            return "word", "tea"
        case "es" | "pt", "como" if not has_verb and before.kind in ("stop", "not", "i", "always", "filler"):
            return "many", "eat"
        case "es", "no" if before.kind in ("relation", "link") and has_verb:
            # After the verb it is the Portuguese "in", in a sentence that passed for Spanish.
            return "prep", "in"
        case "pt", "a":
            return ("prep", "at") if before.kind == "many" else ("the", "the")
        case "pt", "as" if following.kind in ("number", "numeral") and so_far:
            return "prep", "at"
        case "pt", "so":
            return "filler", "only"
    return None
