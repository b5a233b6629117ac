"""Converts a Telegram message to Markdown. Its quotes and code arrive as ranges of a plain text."""

import codecs
from collections.abc import Collection

from telegram import Message, MessageEntity

from mercury_bot.channel import paragraphs

from ..chat.quoting import quoted, with_code
from .rich_messages import RichMarkdown, blocks_of, code_block

QUOTES = (MessageEntity.BLOCKQUOTE, MessageEntity.EXPANDABLE_BLOCKQUOTE)
CODE = (MessageEntity.PRE, MessageEntity.CODE)

codecs.lookup("utf-16-le")  # Loading the codec now keeps its import off the event loop.


def marked_text(message: Message, kinds: Collection[str]) -> str:
    if blocks := blocks_of(message):
        return RichMarkdown(marks_code=MessageEntity.CODE in kinds).of(blocks)
    if not (written := message.text or message.caption):
        return ""
    entities = message.entities or message.caption_entities
    units = written.encode("utf-16-le", "surrogatepass")
    # The outermost entity sorts first. A quote may hold code, but code may not hold a quote.
    waiting = sorted(
        (entity for entity in entities if entity.type in kinds),
        key=lambda entity: (entity.offset, -entity.length, entity.type in CODE),
    )

    def plain(start: int, end: int) -> str:
        return units[2 * start : 2 * end].decode("utf-16-le", "surrogatepass")

    def marked(at: int, end: int) -> str:
        text = ""
        while waiting and waiting[0].offset < end:
            entity = waiting.pop(0)
            start, stop = max(at, entity.offset), max(at, entity.offset + entity.length)
            text += plain(at, start)
            if entity.type in QUOTES:
                text = paragraphs(text, quoted(marked(start, stop))) + "\n\n"
            elif entity.type == MessageEntity.PRE:
                text = paragraphs(text, code_block(plain(start, stop), entity.language)) + "\n"
            else:
                text = with_code(text, plain(start, stop))
            # A block already ends its line, so a line break or space after it is skipped.
            at = stop + (text.endswith("\n") and plain(stop, stop + 1) in ("\n", " "))
        return text + plain(at, end)

    # The URL of a text link is not part of the text, so it is appended.
    hidden = [each.url for each in entities if each.type == MessageEntity.TEXT_LINK and each.url]
    return "\n".join([marked(0, len(units) // 2).rstrip("\n"), *hidden])
