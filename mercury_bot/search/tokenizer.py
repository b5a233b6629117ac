"""Splits text in any script into normalised words, and guesses the language of a query."""

import unicodedata
from collections.abc import Collection, Container

import regex

from mercury_bot.util.text import normalized

# These are only function words. Published lists include "name", "home" and "two", which matter in facts.
_STOP_WORDS = {
    "en": """a about after all also am an and any are as at be been before being both but by can could d did
        do does doing don during each for from had has have having he her hers herself him himself his how i
        if in into is it its just ll m many me much my myself no nor not of off on or other our ours out over
        re s she should so some such t than that the their theirs them then there these they this those
        through to too up us ve very was we were what when where which while who whom whose why will with
        would you your yours""",
    "de": """aber als am an auch auf aus bei bin bis bist da das dass dein deine dem den der des dich die
        diese dieser dieses dir du durch ein eine einem einen einer eines er es für gibt habe haben hast hat
        hatte ich ihm ihn ihr ihre im in ist kann man mein meine meinem meinen meiner mich mir mit nach nicht
        noch oder sein seine sich sie sind so um und uns unser unsere viele vom von vor wann war waren warum
        was welche welchem welchen welcher welches wem wen wer werden wie wir wird wo wurde wurden zu zum zur
        über""",
    "it": """a abbiamo ad agli ai al all alla alle anche che chi ci come con cosa cui da dal dalla degli dei
        del dell della delle di dove e ed era gli ha hai hanno ho i il in io l la le lei lo loro lui ma mi mia
        mie miei mio ne nei nel nell nella noi non nostra nostro o per perché più qual quale quali quando
        quanti quanto quella quello questa questo se si sono su sua sul sulla suo ti tra tu tua tuo un una
        uno""",
    "fr": """a ai au aux avec avons c ce ces cette combien comment d dans de des du elle elles en est et eux
        il ils j je l la le les leur lui m ma mais me mes moi mon n ne nos notre nous on ont ou par pas pour
        pourquoi qu quand que quel quelle quelles quels qui quoi s sa se ses son sont suis sur t ta te tes toi
        ton tu un une vos votre vous y était""",
    "es": """a al como con cual cuales cuando cuantas cuanto cuantos de del donde e el ella ellos en era es
        esa ese eso esta este esto fue fueron ha han hay he la las le les lo los me mi mis muy ni no nos
        nuestra nuestro o para pero por porque que quien se si sin sobre son soy su sus te tu tus un una unas
        unos y ya yo""",
    "pt": """a ao aos as com como da das de do dos e ela elas ele eles em era essa esse esta este eu foi foram
        há isso isto lhe mas me meu meus minha minhas muito na nas no nos nossa nosso não num numa o onde os
        ou para pela pelo por porque quais qual quando quantas quanto quantos que quem se sem seu sou sua são
        te um uma você""",
}
_HAN_STOP_WORDS = frozenset(
    "的了是在有和与我你您他她它们們这這那哪什么麼谁誰吗嗎呢吧个個些也都就不被把为為何怎多少里裡"
)
_LANGUAGE_OF_SCRIPT = {"Cyrillic": "ru", "Greek": "el", "Arabic": "ar", "Devanagari": "hi", "Tamil": "ta"}
_SCRIPT = regex.compile("|".join(rf"(?P<{script}>\p{{{script}}})" for script in _LANGUAGE_OF_SCRIPT))

# Korean is included: it has spaces, but attaches its particles to words.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_RUN = regex.compile(
    rf"([[{_UNSPACED}]&&[\p{{L}}\p{{M}}\p{{Nl}}]]+)|([[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+|\p{{So}})",
    regex.V1,
)
_WRITTEN_WORD = regex.compile(
    rf"\d++(?:[.,:/-]\d++)++|[[{_UNSPACED}]&&\p{{L}}]\p{{M}}*+|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]++|\p{{So}}",
    regex.V1,
)
_ASCII_WORD = regex.compile(r"[a-z0-9]+")
_HAN = regex.compile(r"\p{Han}")
_LETTER = regex.compile(r"\X")
_IS_UNSPACED = regex.compile(f"[{_UNSPACED}]")
# This removes accents, Hebrew and Arabic vowel points and invisible marks, but not other scripts' vowels.
_OPTIONAL = regex.compile(
    r"[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c2\u0640\u064b-\u065f\u0670\u00ad\u200c\u200d\ufe0f]"
    r"(?<!и\u0306)"  # й is kept, because it is a distinct letter that ends many Russian adjectives.
)
_DIGIT = regex.compile(r"(?![0-9])\d")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})


def fold(text: str) -> str:
    """Normalises text for matching: removes case, accents, variant forms and repeated spaces."""
    if not text.isascii():
        text = _OPTIONAL.sub("", normalized("NFKD", text).casefold()).translate(_PLAIN)
        text = _DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), text)
        text = normalized("NFC", text)
    return " ".join(text.lower().split())


def words_of(folded: str) -> list[str]:
    """Splits text into words. A script without spaces yields each letter and each pair of letters."""
    if folded.isascii():
        return _ASCII_WORD.findall(folded)
    words = []
    for unspaced, word in _RUN.findall(folded):
        if word:
            words.append(word)
        else:
            letters = _LETTER.findall(unspaced)
            words += letters
            words += map(str.__add__, letters, letters[1:])
    return words


def word_spans(text: str) -> list[tuple[int, int]]:
    """Returns where each word of the unfolded text starts and ends. "10:30" and "1,500" are single words."""
    return [found.span() for found in _WRITTEN_WORD.finditer(text)]


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(_IS_UNSPACED.match(word))


def is_one_letter(word: str) -> bool:
    return bool(_LETTER.fullmatch(word))


def fragments_among(words: list[str], vocabulary: Container[str]) -> set[str]:
    """Returns the single letters that are only parts of words. A Han character is often a whole word."""
    letters = {word for word in words if is_unspaced(word) and is_one_letter(word)}
    pairs = [word for word in words if is_unspaced(word) and word not in letters]
    whole = [
        pair for pair in pairs if _HAN_STOP_WORDS.isdisjoint(pair) and (pair in vocabulary or len(pairs) == 1)
    ]
    return {letter for letter in letters if not _HAN.match(letter)}.union(*whole)


def is_stop_word(word: str, language: str) -> bool:
    return word in STOP_WORDS.get(language, ()) or _HAN_STOP_WORDS.issuperset(word)


STOP_WORDS = {language: frozenset(fold(words).split()) for language, words in _STOP_WORDS.items()}


def languages_of(words: Collection[str], hint: str) -> list[str]:
    """Guesses the language of the words. Returns several, likeliest first, if it is ambiguous."""
    if script := _SCRIPT.search(" ".join(words)):
        return [_LANGUAGE_OF_SCRIPT[str(script.lastgroup)], "en"]
    hint = hint.replace("_", "-").partition("-")[0].lower()
    votes = {language: len(grammar.intersection(words)) for language, grammar in STOP_WORDS.items()}
    most = max(votes.values())
    tied = [language for language, count in votes.items() if count == most]
    if most > 1:
        return [hint] if hint in tied else tied
    # A single stop word is weak evidence: "son" and "die" are English words too.
    return [hint] if most and hint in tied else list(dict.fromkeys([hint, *tied]))


# These words are ignored, because a model phrases facts as "The user lives in…".
_THE_SPEAKER = ("user", "person", "utente", "nutzer", "benutzer", "utilisateur", "usuario")
_COMMON = frozenset(_THE_SPEAKER).union(*STOP_WORDS.values())


def is_keyword(word: str) -> bool:
    return word not in _COMMON and word not in _HAN_STOP_WORDS


def keywords(text: str) -> list[str]:
    """Returns the text's words in order, normalised and without stop words."""
    return [word for word in words_of(fold(text)) if word not in _COMMON]


def word_starts(text: str) -> set[str]:
    """Returns the keywords, each cut short so that its forms match in any language. Numbers stay whole."""
    return {word[:4] if word.isalpha() else word for word in set(words_of(fold(text))) - _COMMON}
