"""Turns text into a model's token ids, exactly as `tokenizers` does, in less memory.

That library needs 280 MB for a multilingual Unigram vocabulary, and a dict needs 40. So such a vocabulary is
kept here, and the library does the rest: normalizing, finding words and special tokens, and truncating.
"""

import json
import math
from array import array
from functools import lru_cache
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

TOKENIZER_FILE, VOCABULARY_FILE = "tokenizer.json", "vocabulary.json"
CACHED_WORDS, LONGEST_CACHED_WORD = 20_000, 32
# An unknown character scores this much less than the rarest piece, as in the library.
UNKNOWN_PENALTY = 10
# With no pieces, a model gives each whole word as one token with this id.
WHOLE_WORD = 0

Tokens = tuple[list[int], list[int]]
"""The id of each token, and the id of its segment."""


class PlainTokenizer:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))

    def encode(self, text: str, second: str | None = None) -> Tokens:
        encoded = self._tokenizer.encode(text, second)
        return encoded.ids, encoded.type_ids


class Vocabulary:
    def __init__(self, pieces: list[str], scores: list[float], unknown: int) -> None:
        self.ids = {piece: number for number, piece in enumerate(pieces)}
        self._scores = array("d", scores)
        self._unknown, self._unknown_score = unknown, min(scores) - UNKNOWN_PENALTY
        self._longest = max(map(len, pieces))

    def cut(self, word: str) -> list[int]:
        """Returns the ids of the pieces whose scores have the highest sum, by the Viterbi algorithm."""
        # For each prefix of the word: its best sum, and the start and the id of its last piece.
        best = [(0.0, 0, 0)] + [(-math.inf, 0, 0)] * len(word)
        for start, letter in enumerate(word):
            so_far = best[start][0]
            for end in range(start + 1, min(start + self._longest, len(word)) + 1):
                piece = self.ids.get(word[start:end])
                if piece is not None and (total := so_far + self._scores[piece]) > best[end][0]:
                    best[end] = total, start, piece
            if letter not in self.ids and (total := so_far + self._unknown_score) > best[start + 1][0]:
                best[start + 1] = total, start, self._unknown
        backwards, end = list[int](), len(word)
        while end:
            _, end, piece = best[end]
            if piece != self._unknown or backwards[-1:] != [piece]:  # A run of unknowns is one token.
                backwards.append(piece)
        return backwards[::-1]


class SplitTokenizer:
    """Reads the two files that `split_tokenizer` leaves."""

    def __init__(self, folder: Path) -> None:
        description = json.loads((folder / TOKENIZER_FILE).read_bytes())
        self._words = Tokenizer.from_str(json.dumps(description | {"truncation": None}))
        self._frame = Tokenizer.from_str(
            json.dumps(description | {"normalizer": None, "pre_tokenizer": None})
        )
        self._vocabulary = Vocabulary(**json.loads((folder / VOCABULARY_FILE).read_bytes()))
        self._cut_cached = lru_cache(CACHED_WORDS)(self._vocabulary.cut)
        special = self._words.get_added_tokens_decoder().items()
        self._special_ids = {each: self._vocabulary.ids[token.content] for each, token in special}

    def encode(self, text: str, second: str | None = None) -> Tokens:
        ids = self._ids(text), self._ids(second or "")
        # The library truncates placeholders and puts its marks around them. Then the ids take their places.
        pair = None if second is None else ["_"] * len(ids[1])
        framed = self._frame.encode(["_"] * len(ids[0]), pair, is_pretokenized=True)
        filled = framed.ids
        for at, (sequence, word) in enumerate(zip(framed.sequence_ids, framed.word_ids, strict=True)):
            if sequence is not None and word is not None:
                filled[at] = ids[sequence][word]
        return filled, framed.type_ids

    def _ids(self, text: str) -> list[int]:
        words, ids = self._words.encode(text, add_special_tokens=False), list[int]()
        for word, kind in zip(words.tokens, words.ids, strict=True):
            cut = self._cut_cached if len(word) <= LONGEST_CACHED_WORD else self._vocabulary.cut
            ids += cut(word) if kind == WHOLE_WORD else [self._special_ids[kind]]
        return ids


def load_tokenizer(folder: Path) -> SplitTokenizer | PlainTokenizer:
    return SplitTokenizer(folder) if (folder / VOCABULARY_FILE).exists() else PlainTokenizer(folder)


def split_tokenizer(folder: Path) -> None:
    """Moves a Unigram vocabulary to a file of its own. Any other tokenizer is left as it is."""
    # The library's parser may round a score differently from Python's, which would change how ties end.
    description = json.loads(Tokenizer.from_file(str(folder / TOKENIZER_FILE)).to_str())
    if not _can_split(model := description["model"], description["added_tokens"]):
        return
    pieces, scores = zip(*model["vocab"], strict=True)
    vocabulary = {"pieces": pieces, "scores": scores, "unknown": model["unk_id"]}
    (folder / VOCABULARY_FILE).write_text(json.dumps(vocabulary))
    model |= {"vocab": [["", 0.0]], "unk_id": WHOLE_WORD}
    (folder / TOKENIZER_FILE).write_text(json.dumps(description))


def _can_split(model: dict[str, Any], special: list[dict[str, Any]]) -> bool:
    if model["type"] != "Unigram" or model["byte_fallback"] or model["unk_id"] is None:
        return False
    pieces = {piece for piece, _ in model["vocab"]}
    return all(token["content"] in pieces for token in special)
