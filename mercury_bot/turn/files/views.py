"""Chooses what the model reads of a file: all of it if that fits, and else its start and what matches."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace

from mercury_bot.attachments.file_reader import FileReader
from mercury_bot.attachments.parts import TEXT
from mercury_bot.attachments.passages import MOST_PASSAGES
from mercury_bot.attachments.types import Attachment
from mercury_bot.models import Traits
from mercury_bot.models.types import BYTES_PER_TOKEN
from mercury_bot.search.tokenizer import keywords
from mercury_bot.util.text import paragraphs

SHARE_OF_THE_WINDOW = 0.4
MOST_TOKENS = 64_000
# More than this distracts a small model, which is also slow to read.
PASSAGES_FOR_A_SMALL_MODEL = 3


@dataclass(frozen=True)
class KnownFile:
    attachment: Attachment
    section: Callable[[int], AsyncIterator[str]]
    """Yields the parts of its text, or of one of its tables."""
    reader: FileReader

    async def _text(self) -> AsyncIterator[str]:
        if not self.attachment.length:
            yield self.attachment.text
        async for part in self.section(TEXT):
            yield part

    async def page(self, offset: int, max_bytes: int) -> tuple[str, bool]:
        """Returns the text from a character on, and whether more follows."""
        text = ""
        async for part in self._text():
            text, offset = text + part[offset:], max(0, offset - len(part))
            if len(text) > max_bytes:
                break
        fitting = _start(text, max_bytes)
        return fitting, len(fitting) < len(text)

    async def passages(self, query: str, max_bytes: int, most: int = MOST_PASSAGES) -> str:
        found = list[str]()
        for each in (await self.reader.search(query, self._text(), self.attachment.length))[:most]:
            place = f" {each.position}" if not each.text.startswith(each.position) else ""
            text = f"[At offset {each.offset}]{place}\n{each.text}"
            if len(text.encode()) <= max_bytes or not found:
                found.append(_start(text, max_bytes))
                max_bytes -= len(found[-1].encode())
        return paragraphs(*found)


def share_of(traits: Traits) -> int:
    """Returns the tokens that a message's files may take together."""
    return min(int(traits.input_tokens * SHARE_OF_THE_WINDOW), MOST_TOKENS)


async def first_view(
    file: KnownFile, question: str, max_bytes: int, traits: Traits, can_query: bool
) -> Attachment:
    """Returns the file as the model reads it in the turn that brings it."""
    stored = file.attachment
    if not stored.length or (stored.tables and can_query):
        return stored
    start, has_more = await file.page(0, max_bytes)
    if not has_more:
        return replace(stored, text=paragraphs(stored.preface, start), length=0)
    found = await _matching(file, question, max_bytes // 2, traits)
    outline = _start(stored.text, max_bytes // 3) if not traits.is_small else stored.preface
    room = max_bytes - len(paragraphs(outline, found).encode())
    start = _start(start, room // (4 if found else 2) if traits.is_small else room)
    cut = f"{start}\n… [cut here, at offset {len(start)}]"
    return replace(
        stored, text=paragraphs(outline, cut, found and f"[Passages that match the message]\n{found}")
    )


async def looked_up(files: Sequence[KnownFile], question: str, traits: Traits) -> list[Attachment]:
    """Returns passages of earlier files, for a model that would not search them itself."""
    max_bytes = share_of(traits) * BYTES_PER_TOKEN // 2 // len(files) if files else 0
    found = [(each.attachment, await _matching(each, question, max_bytes, traits)) for each in files]
    return [replace(attachment, text=text, image=None) for attachment, text in found if text]


async def _matching(file: KnownFile, question: str, max_bytes: int, traits: Traits) -> str:
    if not keywords(question[:2000]):
        return ""
    return await file.passages(
        question, max_bytes, PASSAGES_FOR_A_SMALL_MODEL if traits.is_small else MOST_PASSAGES
    )


def _start(text: str, max_bytes: int) -> str:
    return text[: max(0, max_bytes)].encode()[: max(0, max_bytes)].decode(errors="ignore")
