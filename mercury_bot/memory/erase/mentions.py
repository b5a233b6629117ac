"""Recognises quotations and paraphrases of a fact in other text."""

import json
import re
from collections.abc import Iterable

from mercury_bot.memory.pages import Fact
from mercury_bot.search.tokenizer import keywords
from mercury_bot.util.text import escape_markdown, one_line

_SENTENCE_END = re.compile(r"(?<=[.!?])(?=\s)|(?<=[。\n])")
_DISTINCTIVE_NUMBER = re.compile(r"(?!(?:19|20)[0-9]{2}$)(?=.*[0-9]).{3,}")
# Receipts and pointers quote only the start of a long fact.
_QUOTED_CHARS = 80


class Mentions:
    def __init__(self, facts: Iterable[Fact]) -> None:
        texts = [_flat(fact.text) for fact in facts]
        quotations = (_quotation(form, len(text) > _QUOTED_CHARS) for text in texts for form in _forms(text))
        self._quoted = re.compile("|".join(quotations))
        self._keywords = [set(keywords(text)) for text in texts]

    def quoted_in(self, text: str) -> bool:
        return bool(self._quoted.search(_flat(text)))

    def paraphrased_in(self, text: str, share: float = 0.5) -> bool:
        """Returns True if the text quotes a fact, has `share` of its keywords (at least two), or has one of
        its numbers that is not a year."""
        present = set(keywords(text))
        return self.quoted_in(text) or any(
            len(words & present) >= max(2, share * len(words))
            or any(map(_DISTINCTIVE_NUMBER.match, words & present))
            for words in self._keywords
        )

    def removed_from(self, text: str) -> str:
        kept = "".join(each for each in _SENTENCE_END.split(text) if not self.paraphrased_in(each))
        return "" if self.quoted_in(kept) else kept if kept == text else kept.strip()


def _flat(text: str) -> str:
    return one_line(text.lower())


def _forms(text: str) -> set[str]:
    """Returns the start of the text in three forms: plain, escaped for Markdown and escaped for JSON."""
    start = text[:_QUOTED_CHARS].rstrip(".!。") or text[:_QUOTED_CHARS]
    return {start, escape_markdown(start), json.dumps(start, ensure_ascii=False)[1:-1]}


def _quotation(text: str, is_cut: bool) -> str:
    return r"(?<![a-z0-9])" + re.escape(text) + ("" if is_cut else r"(?![a-z0-9])")
