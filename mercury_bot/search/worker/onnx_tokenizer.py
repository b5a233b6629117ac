"""Tokenizes with a large Unigram vocabulary without loading all of it into `tokenizers`.

That library needs 280 MB for a multilingual vocabulary, and 15 MB hold it as arrays. A text can only be cut
into pieces that occur in it, so the library is given just those for each text, and its result is the same.
"""

import json
import threading
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer
from tokenizers.models import Unigram

from mercury_bot.search.types import Integers

TOKENIZER_FILE, VOCABULARY_FILE = "tokenizer.json", "vocabulary.npz"

Tokens = tuple[list[int], list[int]]
"""The id of each token, and the id of its segment."""


class WholeTokenizer:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))

    def encode(self, text: str, second: str | None = None) -> Tokens:
        encoded = self._tokenizer.encode(text, second)
        return encoded.ids, encoded.type_ids


class SplitTokenizer:
    """Reads the two files that `split_tokenizer` makes of a Unigram tokenizer."""

    def __init__(self, folder: Path) -> None:
        description = (folder / TOKENIZER_FILE).read_text("utf-8")
        self._tokenizer = Tokenizer.from_str(description)
        self._unknown = json.loads(description)["model"]["unk_id"]
        self._lock = threading.Lock()
        # This one knows no pieces, so each of its tokens is a whole normalized word.
        self._words = Tokenizer.from_str(description)
        self._words.model = Unigram([("", 0.0)], 0, False)
        self._words.no_truncation()
        with np.load(folder / VOCABULARY_FILE) as arrays:
            self._pieces, self._scores, self._ids = arrays["pieces"], arrays["scores"], arrays["ids"]
            self._fixed, self._longest = arrays["fixed"], int(arrays["longest"])

    def encode(self, text: str, second: str | None = None) -> Tokens:
        words = self._words.encode(text, second, add_special_tokens=False).tokens
        rows = np.concatenate([self._fixed, np.setdiff1d(self._rows_within(set(words)), self._fixed)])
        pieces = map(bytes.decode, self._pieces[rows].tolist())
        model = Unigram(list(zip(pieces, self._scores[rows].tolist(), strict=True)), self._unknown, False)
        with self._lock:
            self._tokenizer.model = model
            encoded = self._tokenizer.encode(text, second)
        # The tokens that are put around a text have their real ids already.
        ids, tokens = self._ids[rows].tolist(), zip(encoded.ids, encoded.special_tokens_mask, strict=True)
        return [each if is_around else ids[each] for each, is_around in tokens], encoded.type_ids

    def _rows_within(self, words: set[str]) -> Integers:
        """Returns the rows of the pieces that occur in the words."""
        parts = {
            word[start:end].encode()
            for word in words
            for start in range(len(word))
            for end in range(start + 1, min(start + self._longest, len(word)) + 1)
        }
        wanted = np.array(list(parts), self._pieces.dtype)
        rows = np.searchsorted(self._pieces, wanted).clip(max=len(self._pieces) - 1)
        return rows[self._pieces[rows] == wanted]


def load_tokenizer(folder: Path) -> SplitTokenizer | WholeTokenizer:
    return SplitTokenizer(folder) if (folder / VOCABULARY_FILE).exists() else WholeTokenizer(folder)


def split_tokenizer(folder: Path) -> None:
    """Moves a Unigram vocabulary to a file of its own. Any other tokenizer is left as it is."""
    # The library's parser rounds some scores differently from Python's, which would change how ties end.
    description = json.loads(Tokenizer.from_file(str(folder / TOKENIZER_FILE)).to_str())
    model, added = description["model"], description["added_tokens"]
    if _can_split(model, added):
        pieces, scores = zip(*model["vocab"], strict=True)
        # Every text needs these. The score of an unknown character is derived from the lowest one.
        fixed = sorted({model["unk_id"], int(np.argmin(scores)), *(token["id"] for token in added)})
        as_bytes = np.array([piece.encode() for piece in pieces])
        ids = np.argsort(as_bytes)
        np.savez(
            folder / VOCABULARY_FILE,
            pieces=as_bytes[ids],
            scores=np.array(scores)[ids],
            ids=ids,
            fixed=np.argsort(ids)[fixed],
            longest=max(map(len, pieces)),
        )
        model |= {"vocab": [model["vocab"][each] for each in fixed], "unk_id": fixed.index(model["unk_id"])}
        for token in added:
            token["id"] = fixed.index(token["id"])
        (folder / TOKENIZER_FILE).write_text(json.dumps(description), "utf-8")


def _can_split(model: dict[str, Any], added: list[dict[str, Any]]) -> bool:
    if model["type"] != "Unigram" or model["byte_fallback"] or model["unk_id"] is None:
        return False
    pieces = {piece for piece, _ in model["vocab"]}
    # NumPy drops the NUL characters at the end of a string.
    is_plain = len(pieces) == len(model["vocab"]) and not any(piece.endswith("\0") for piece in pieces)
    return is_plain and all(token["content"] in pieces for token in added)
