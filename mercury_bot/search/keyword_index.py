"""A BM25 keyword index. Words are stemmed at query time, when the query's language can be guessed."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import Stemmer

from mercury_bot.search.tokenizer import fragments_among, is_stop_word, is_unspaced
from mercury_bot.search.types import Floats, Mask
from mercury_bot.util.long_work import in_steps

K1 = 1.2
B = 0.5
GRAM_LETTERS = 4
LONGEST_WORD = 40
LONGEST_STEMMED = 200
MOST_TERMS = 96
MOST_FUZZY_MATCHES = 24
LEAST_SIMILARITY = 0.4
MATCHING_SIMILARITY = 0.6
FUZZY_WEIGHT = 0.8
STOP_WORD_WEIGHT = 0.1


@dataclass(frozen=True, slots=True)
class Term:
    """One word of a query, with its count and match flag for every slot."""

    word: str
    counts: Floats
    matched: Mask
    weight: float
    is_distinctive: bool
    """False if the word is too common to make a document a hit by itself."""


def _ngrams(word: str) -> set[str]:
    if not GRAM_LETTERS <= len(word) <= LONGEST_WORD or any(map(str.isdigit, word)) or is_unspaced(word):
        return set()
    padded = f" {word} "
    return {padded[start : start + GRAM_LETTERS] for start in range(len(padded) - GRAM_LETTERS + 1)}


def stemmer_for(language: str) -> Stemmer.Stemmer:
    try:
        return Stemmer.Stemmer(language, 0)
    except (KeyError, UnicodeError):
        return Stemmer.Stemmer("en", 0)


class _Stems:
    """Groups the vocabulary by word stem, for one language."""

    def __init__(self, language: str) -> None:
        self._stemmer = stemmer_for(language)
        self._words: defaultdict[str, list[str]] = defaultdict(list)
        self._known = 0

    def forms_of(self, word: str, vocabulary: Sequence[str]) -> list[str]:
        for form in in_steps(vocabulary[self._known :]):
            self._words[self._stem(form)].append(form)
        self._known = len(vocabulary)
        return self._words.get(self._stem(word), [])

    def _stem(self, word: str) -> str:
        """Stems one short word. A call holds the GIL, and some stemmers take quadratic time."""
        return self._stemmer.stemWord(word) if len(word) <= LONGEST_STEMMED else word


class KeywordIndex:
    def __init__(self) -> None:
        self._slots: dict[str, array[int]] = {}
        """Maps each word to the slot of each of its occurrences."""
        self._vocabulary: list[str] = []
        self._with_gram: defaultdict[str, list[str]] = defaultdict(list)
        self._stems: dict[str, _Stems] = {}
        self._lengths = array("I")

    @property
    def lengths(self) -> Floats:
        return np.array(self._lengths, np.float32)

    def append(self, words: list[str]) -> None:
        slot = len(self._lengths)
        self._lengths.append(len(words))
        for word in words:
            if word not in self._slots:
                self._slots[word] = array("I")
                self._vocabulary.append(word)
                for gram in _ngrams(word):
                    self._with_gram[gram].append(word)
            self._slots[word].append(slot)

    def terms(self, words: list[str], languages: list[str], alive: Mask) -> list[Term]:
        """Returns the query's terms. Of a long query, only the rarest words are kept."""
        found = {}
        for word in in_steps(dict.fromkeys(words)):
            is_fixed = is_stop_word(word, languages[0]) or is_unspaced(word)
            forms = {word: 1.0} if is_fixed else self._forms(word, languages)
            if forms := {form: similarity for form, similarity in forms.items() if form in self._slots}:
                found[word] = forms
        rarest = sorted(found, key=lambda word: sum(len(self._slots[form]) for form in found[word]))
        fragments = fragments_among(words, self._slots)
        terms = []
        for word in in_steps(rarest[:MOST_TERMS]):
            counts, matched = self._occurrences(found[word], alive)
            weight = STOP_WORD_WEIGHT if is_stop_word(word, languages[0]) else 1
            terms.append(Term(word, counts, matched, weight, weight == 1 and word not in fragments))
        return terms

    def candidate_slots(self, words: Iterable[str]) -> set[int]:
        """Returns the slots that contain the rarest word, which include all that contain every word."""
        return set(min((self._slots.get(word, ()) for word in words), key=len, default=()))

    def _occurrences(self, forms: dict[str, float], alive: Mask) -> tuple[Floats, Mask]:
        counts, matched = np.zeros(len(alive), np.float32), np.zeros(len(alive), bool)
        for form, similarity in forms.items():
            slots = np.array(self._slots[form])
            np.add.at(counts, slots, np.float32(1 if similarity == 1 else FUZZY_WEIGHT * similarity**2))
            if similarity >= MATCHING_SIMILARITY:
                matched[slots] = True
        return counts * alive, matched & alive

    def _forms(self, word: str, languages: list[str]) -> dict[str, float]:
        """Returns similar words with weights: in full for the same stem, otherwise by shared n-grams."""
        grams = _ngrams(word)
        shared = Counter(form for gram in grams for form in self._with_gram.get(gram, ()))
        forms = {
            form: similarity
            for form, count in shared.most_common(MOST_FUZZY_MATCHES)
            if (similarity := 0.99 * count / len(grams)) >= LEAST_SIMILARITY
        }
        for language in reversed(languages):
            if language not in self._stems:
                self._stems[language] = _Stems(language)
            similarity = 1.0 if language == languages[0] else 0.9
            forms |= dict.fromkeys(self._stems[language].forms_of(word, self._vocabulary), similarity)
        return forms | {word: 1.0}


def rarity(matching: float, total: int) -> float:
    """Returns BM25's inverse document frequency of a term that is in `matching` of `total` texts."""
    return math.log(1 + (total - matching + 0.5) / (matching + 0.5))


def bm25(counts: Iterable[tuple[Floats, float]], lengths: Floats, alive: Mask) -> Floats:
    """Returns BM25 scores. Each pair in `counts` is a term's count in every text, and the term's weight."""
    total = int(alive.sum())
    damping = K1 * (1 - B + B * lengths / max(float(lengths[alive].sum()) / max(total, 1), 1))
    scores = np.zeros(len(lengths), np.float32)
    for count, weight in in_steps(counts):
        idf = rarity(float(np.minimum(count, 1).sum()), total)
        scores += weight * idf * (K1 + 1) * count / (count + damping)
    return scores
