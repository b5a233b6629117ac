"""Tokenizes a fact: splits it into words, looks each up, and resolves ambiguous words by their context."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from mercury_bot.memory.conflicts.lexicon import Language, Meaning, family_of, lexicon
from mercury_bot.memory.word_lists import unaccented
from mercury_bot.util.text import normalized


class Token(NamedTuple):
    """A word. Its `kind` is mostly a table in `words/*.toml`, and its `sense` is a key of that table."""

    kind: str
    sense: str
    word: str
    capital: bool = False


VERBS = frozenset({"be", "have", "relation", "office", "like", "use", "link", "many", "once", "verb", "past"})
DETERMINERS = frozenset({"the", "a", "my", "owner"})
NUMBERS = frozenset({"number", "numeral", "ordinal"})
ADVERBS = frozenset({"not", "anti", "always", "also", "unsure", "modal"})
COMMON_NOUNS = frozenset({"unknown", "word", "slight", "attribute", "narrowing", "person"})
NOUNS = COMMON_NOUNS | {"code", "label", "place", "choice", "kin", "quality", "unit"}
CONTENT = NOUNS | VERBS - {"be", "have", "link", "past"}

_ACCENTS = {"en": "", "it": "àèìòùÈ", "de": "äöüß", "fr": "àâçéèêîôùœ", "es": "áéíóúñ¿", "pt": "áàâãçéêíóôõú"}
_SPELLING = {
    "en": re.compile(r"(?:ing|ed|ly|ght)$|th|w|ee"),
    "it": re.compile(r"(?:[aei]re|ion[ei]|iamo|[ts]{2}[oi])$|gli|zz|cch"),
    "de": re.compile(r"(?:ung|eit|lich|ern|en)$|sch|tz|pf"),
    "fr": re.compile(r"(?:eu[rx]|eau|ais|ez|ique|ee)s?$|oi"),
    "es": re.compile(r"(?:cion|ciones|dad|[aei]r|[ao]s)$|ll[aeo]|ue"),
    "pt": re.compile(r"(?:ao|oes|dade|[aei]r|[ao]s|em|am)$|[nl]h"),
}
# Languages borrow words of these kinds from each other, so they are weaker evidence.
_BORROWED = {"choice", "word", "slight", "attribute", "narrowing"}


def detect_language(words: list[str], text: str) -> Language:
    languages = _languages()
    evidence = [*map(_evidence, words)]
    if words[:1] in (["o"], ["os"]):
        # This is the Portuguese article. In other languages it means "or", which starts no sentence.
        evidence.append(tuple(float(one.code == "pt") for one in languages))
    if not text.isascii():
        letters = set(normalized("NFC", text))
        evidence.append(tuple(0 if letters.isdisjoint(_ACCENTS[one.code]) else 1.2 for one in languages))
    scores = [sum(column) for column in zip(*evidence, strict=True)] or [0]
    return languages[scores.index(max(scores))]


@cache
def _languages() -> list[Language]:
    return list(lexicon().languages.values())


@lru_cache(maxsize=20_000)
def _evidence(word: str) -> tuple[float, ...]:
    """Returns the word's score for each language. A word scores higher when fewer languages have it."""
    weights = []
    for language in _languages():
        meanings = language.meanings.get(word) or language.meanings.get(word.removesuffix("s"))
        if meanings:
            weights.append(0.6 if meanings[0][0] in _BORROWED or word not in language.meanings else 1)
        else:
            is_likely = word in language.phrase_lengths or _SPELLING[language.code].search(word[-30:])
            weights.append(0.4 if is_likely else 0)
    return tuple(weight * (1 + 1 / max(1, sum(weights))) for weight in weights)


def has(tokens: Iterable[Token], *kinds: str) -> bool:
    """Whether any of the tokens is of one of these kinds."""
    for token in tokens:  # noqa: SIM110 (a generator is three times slower, and this is the hottest path)
        if token.kind in kinds:
            return True
    return False


def has_sense(tokens: Iterable[Token], *senses: str) -> bool:
    for token in tokens:  # noqa: SIM110
        if token.sense in senses:
            return True
    return False


_PIECE = re.compile(
    r"""\d{1,4}(?:[-/.]\d{1,4}){2}(?![\w.]\d) | \d{1,2}[:h]\d\d(?!\d)          # a date, a time
      | \d+(?:[.,]\d+)*(?=(?:st|nd|rd|th|er?|eme|[ºª°]|[ap]m|h|k[gm]?|c?m|min|[GMT]B)?(?![\w/@-]))
      | [~/#@]?\w+(?:(?:[./@]|://|-(?=[a-z-]{0,20}\d)|(?<=\d)-)\w+)*[+#]{0,2}    # a word, path or address
      | (?<=\w)'(?:s|m|re|ve|ll|d)\b | [^\w\s'"“”„«»*`-]""",
    re.VERBOSE,
)
_NEGATION = re.compile(r"\b(?:(ca)n'?t|(ca)nnot|(wo)n't)\b|n't\b", re.IGNORECASE)
# Only the accent tells these from more common words, so they are respelled before accents are removed.
_ACCENTED = re.compile(r"\b[àÀéÉ]\b|(?<=\w{3})ó\b")
_RESPELLED = {"à": "aa", "é": "eh", "ó": "oo"}
_NUMBER = re.compile(r"[\d.,]+|\d+(?:[-/]\d+){2}|\d+[:h]\d\d")
_KNOWN_IN_COMPOUNDS = {"attribute", "slight", "office", "word", "verb", "person", "relation"}
# A fact has at most this many characters. Any further text is ignored.
LONGEST_FACT = 2000
_BOUNDARY = Token("stop", "", "")
_AMBIGUOUS = frozenset({
    "'s", "a", "am", "as", "called", "como", "du", "e", "fine", "may", "no", "ok", "okay", "on", "prefere",
    "sei", "sie", "so", "te", "these", "this",
})  # fmt: skip
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th", "er", "eme", "º", "ª", "°")
_LOWER_CASE = ("link", "many", "verb", "once", "filler", "modal", "unsure", "quality")
_SURE_VERBS = ("be", "have", "link", "like", "use", "many", "verb", "past")
_WINDOW = 12


def tokenize(text: str) -> tuple[list[Token], str]:
    """Returns the tokens and the code of the detected language."""
    pieces = _split_words(text[:LONGEST_FACT])
    words = [piece.lower() for piece in pieces]
    language = detect_language(words, text[:LONGEST_FACT])
    tokens: list[Token] = []
    at = 0
    while at < len(words):
        if words[at] in language.phrase_lengths and (phrase := _phrase_at(words, at, language)):
            length, meanings = phrase
            spelling = " ".join(words[at : at + length])
            tokens += (Token(kind, sense, spelling) for kind, sense in meanings)
            at += length
        else:
            tokens += _look_up(pieces[at], language.code)
            at += 1
    return _disambiguate(tokens, language.code), language.code


def _split_words(text: str) -> list[str]:
    if not text.isascii():
        composed = normalized("NFC", text)
        text = unaccented(_ACCENTED.sub(lambda found: _RESPELLED[found[0].lower()], composed))
    return _PIECE.findall(_NEGATION.sub(_spelled_out, text))


def _spelled_out(negation: re.Match[str]) -> str:
    return "will not" if negation[3] else "can not" if negation[1] or negation[2] else " not"


def _phrase_at(words: list[str], at: int, language: Language) -> tuple[int, tuple[Meaning, ...]] | None:
    for length in range(min(language.phrase_lengths[words[at]], len(words) - at), 1, -1):
        if meanings := language.meanings.get("_".join(words[at : at + length])):
            return length, meanings
    return None


@lru_cache(maxsize=20_000)
def _look_up(piece: str, code: str) -> tuple[Token, ...]:
    language, word, capital = lexicon().languages[code], piece.lower(), piece[0].isupper()
    if word[0].isdigit() and _NUMBER.fullmatch(word):
        return (Token("number", word, word),)
    if meanings := language.look_up(word) or (code == "de" and _look_up_german(word, language)):
        return tuple(Token(kind, sense, word, capital) for kind, sense in meanings)
    if len(word) == 1 and not word.isalnum():
        return (Token("stop" if word in ".;!?" else "comma" if word in ",()–—" else "mark", word, word),)
    if not word.isalpha():
        return (Token("code", word, piece if "/" in piece else word, True),)
    return (Token("unknown", language.stem(word), word, capital),)


def _look_up_german(word: str, language: Language) -> tuple[Meaning, ...] | None:
    """Reads "fuer" as "für", and "Teamleiter" as its two parts."""
    if found := language.meanings.get(word.replace("ae", "a").replace("oe", "o").replace("ue", "u")):
        return found
    for cut in range(4, min(len(word) - 3, 20)):
        first, last = word[:cut], word[cut:]
        head = language.meanings.get(last)
        start = language.meanings.get(first) or language.meanings.get(first.removesuffix("s"))
        if first == "lieblings" or (head and head[0][0] in _KNOWN_IN_COMPOUNDS and len(word) > 8):
            if not start or start[0][0] not in _KNOWN_IN_COMPOUNDS | {"narrowing", "unit"}:
                start = (("unknown", language.stem(first)),)
            return start + (head or (("unknown", language.stem(last)),))
    return None


def _disambiguate(tokens: list[Token], language: str) -> list[Token]:
    resolved: list[Token] = []
    for at, token in enumerate(tokens):
        before = resolved[-1] if resolved else _BOUNDARY
        if token.word in _AMBIGUOUS:
            if meaning := _meaning_in_context(
                token, resolved[-_WINDOW:], tokens[at + 1 : at + _WINDOW], language
            ):
                token = Token(*meaning, token.word, meaning[0] == "code")
        elif token.kind == "clock" and not has(tokens[max(0, at - 3) : at + 4], *NUMBERS):
            # With no hour next to it, "in the morning" is a part of the day and not part of a clock time.
            found = lexicon().languages[language].look_up(token.word.split()[-1].removesuffix("s"))
            token = Token(*found[0], token.word) if found else token
        elif token.kind == "link" and _is_article(before):
            token = token._replace(kind="unknown", sense=lexicon().languages[language].stem(token.word))
        elif token.capital and _is_a_name(token, before, language):
            token = token._replace(kind="unknown", sense=token.word)
        if before.kind == "number" and _ends_an_ordinal(token, before, tokens[at + 1 : at + 2], language):
            resolved[-1] = before._replace(kind="ordinal")
        elif token.word != "." or not (before.kind == "title" or before.word in ("st", "nr")):
            resolved.append(token._replace(capital=True) if before.kind == "title" else token)
    return resolved


def _is_article(token: Token) -> bool:
    """ "l", "lo" and "das" do not count, because they are also pronouns that stand before verbs."""
    return token.kind in ("the", "a", "my") and token.word not in ("l", "lo", "das")


def _is_a_name(token: Token, before: Token, language: str) -> bool:
    """Whether capitalization makes a listed word a name, as in "written in Go" and "Dr Green"."""
    if language == "de":
        return token.kind in _LOWER_CASE and before.word in ("in", "bei", "aus")
    stands_out = before.kind == "title" or (before.kind not in ("stop", "mark") and not before.capital)
    return stands_out and (token.kind in _LOWER_CASE or family_of(token.sense) in ("hue", "size", "length"))


def _ends_an_ordinal(token: Token, number: Token, after: list[Token], language: str) -> bool:
    if token.word == "." and language == "de":
        return len(number.word) <= 2 and bool(after) and not has(after, "i", "my", "the")
    return token.word in _ORDINAL_ENDINGS


def _meaning_in_context(
    token: Token, so_far: list[Token], after: list[Token], language: str
) -> tuple[str, str] | None:
    before, following = so_far[-1] if so_far else _BOUNDARY, after[0] if after else _BOUNDARY
    has_verb = has(so_far, *_SURE_VERBS) or has_sense(so_far, "live")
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
            # After the verb, "no" is the Portuguese "in": the sentence was wrongly detected as Spanish.
            return "prep", "in"
        case "pt", "a":
            return ("prep", "at") if before.kind == "many" else ("the", "the")
        case "pt", "as" if following.kind in ("number", "numeral") and so_far:
            return "prep", "at"
        case "pt", "so":
            return "filler", "only"
    return None
