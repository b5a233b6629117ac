"""Cutting a fact into words and giving each its sense."""

import re
from functools import lru_cache

from mercury_bot.memory.conflicts.kinds import Token
from mercury_bot.memory.conflicts.lexicon import Language, Meaning, lexicon
from mercury_bot.memory.conflicts.neighbours import in_context
from mercury_bot.memory.conflicts.spelling import language_of
from mercury_bot.memory.word_lists import unaccented
from mercury_bot.util.text import normalized

_PIECE = re.compile(
    r"""\d{1,4}(?:[-/.]\d{1,4}){2}(?![\w.]\d) | \d{1,2}[:h]\d\d(?!\d)          # a date, a time
      | \d+(?:[.,]\d+)*(?=(?:st|nd|rd|th|er?|eme|[ºª°]|[ap]m|h|k[gm]?|c?m|min|[GMT]B)?(?![\w/@-]))
      | [~/#@]?\w+(?:(?:[./@]|://|-(?=[a-z-]{0,20}\d)|(?<=\d)-)\w+)*[+#]{0,2}    # a word, path or address
      | (?<=\w)'(?:s|m|re|ve|ll|d)\b | [^\w\s'"“”„«»*`-]""",
    re.VERBOSE,
)
_NEGATION = re.compile(r"\b(?:(ca)n'?t|(ca)nnot|(wo)n't)\b|n't\b", re.IGNORECASE)
# Words that only an accent tells from a commoner one.
_ACCENTED = re.compile(r"\b[àÀéÉ]\b|(?<=\w{3})ó\b")
_RESPELLED = {"à": "aa", "é": "eh", "ó": "oo"}
_NUMBER = re.compile(r"[\d.,]+|\d+(?:[-/]\d+){2}|\d+[:h]\d\d")
_KNOWN_IN_COMPOUNDS = {"attribute", "slight", "office", "word", "verb", "person", "relation"}
# A fact is at most this long; what lies beyond is not read.
LONGEST_FACT = 2000


def tokens_in(text: str) -> tuple[list[Token], str]:
    """The tokens, and the language in which they were read."""
    pieces = _pieces_in(text[:LONGEST_FACT])
    words = [piece.lower() for piece in pieces]
    language = language_of(words, text[:LONGEST_FACT])
    tokens: list[Token] = []
    at = 0
    while at < len(words):
        if words[at] in language.openers and (phrase := _phrase_at(words, at, language)):
            length, meanings = phrase
            spelling = " ".join(words[at : at + length])
            tokens += (Token(kind, sense, spelling) for kind, sense in meanings)
            at += length
        else:
            tokens += _read(pieces[at], language.code)
            at += 1
    return in_context(tokens, language.code), language.code


def _pieces_in(text: str) -> list[str]:
    if not text.isascii():
        composed = normalized("NFC", text)
        text = unaccented(_ACCENTED.sub(lambda found: _RESPELLED[found[0].lower()], composed))
    return _PIECE.findall(_NEGATION.sub(_spelled_out, text))


def _spelled_out(negation: re.Match[str]) -> str:
    return "will not" if negation[3] else "can not" if negation[1] or negation[2] else " not"


def _phrase_at(words: list[str], at: int, language: Language) -> tuple[int, tuple[Meaning, ...]] | None:
    for length in range(min(language.openers[words[at]], len(words) - at), 1, -1):
        if meanings := language.meanings.get("_".join(words[at : at + length])):
            return length, meanings
    return None


@lru_cache(maxsize=20_000)
def _read(piece: str, code: str) -> tuple[Token, ...]:
    language, word, capital = lexicon().languages[code], piece.lower(), piece[0].isupper()
    if word[0].isdigit() and _NUMBER.fullmatch(word):
        return (Token("number", word, word),)
    if meanings := language.look_up(word) or (code == "de" and _german(word, language)):
        return tuple(Token(kind, sense, word, capital) for kind, sense in meanings)
    if len(word) == 1 and not word.isalnum():
        return (Token("stop" if word in ".;!?" else "comma" if word in ",()–—" else "mark", word, word),)
    if not word.isalpha():
        return (Token("code", word, piece if "/" in piece else word, True),)
    return (Token("unknown", language.stem(word), word, capital),)


def _german(word: str, language: Language) -> tuple[Meaning, ...] | None:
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
