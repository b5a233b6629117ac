"""Recognising a fact in other text."""

import re
from collections.abc import Iterable

from mercury_bot.library import Fact
from mercury_bot.memory.keywords import keywords
from mercury_bot.text import literal

_SENTENCE_END = re.compile(r"(?<=[.!?])(?=\s)|(?<=[。\n])")
_QUOTED_CHARS = 80


class Traces:
    def __init__(self, facts: Iterable[Fact]) -> None:
        texts = [" ".join(fact.text.lower().split()) for fact in facts]
        # Receipts and pointers quote only the start of a long fact.
        starts = {text[:_QUOTED_CHARS].rstrip(".!。") or text for text in texts}
        self._quotations = starts | {literal(start) for start in starts}
        self._keywords = [words for text in texts if (words := set(keywords(text)))]

    def quoted_in(self, text: str) -> bool:
        text = " ".join(text.lower().split())
        return any(quotation in text for quotation in self._quotations)

    def echoed_in(self, text: str) -> bool:
        """In any words: half of its keywords, or one with a number in it."""
        shared = [(words & set(keywords(text)), words) for words in self._keywords]
        return self.quoted_in(text) or any(
            len(common) * 2 >= len(words) or any(len(word) > 2 and not word.isalpha() for word in common)
            for common, words in shared
        )

    def taken_out_of(self, text: str) -> str:
        kept = "".join(each for each in _SENTENCE_END.split(text) if not self.echoed_in(each))
        return "" if self.quoted_in(kept) else kept if kept == text else kept.strip()
