"""Reads one upload into the form in which it is stored, with Mercury's own secrets blanked out."""

from collections.abc import AsyncIterator
from dataclasses import replace

from mercury_bot.attachments.file_reader import FileReader
from mercury_bot.attachments.outline import described
from mercury_bot.attachments.parts import TEXT, Part, SpooledParts, UniqueNames, read_parts
from mercury_bot.attachments.remarks import About, Remark
from mercury_bot.attachments.spool import spooled
from mercury_bot.attachments.types import Attachment, Upload
from mercury_bot.auth.redaction import redact_all
from mercury_bot.i18n import Catalog
from mercury_bot.models import Traits
from mercury_bot.models.types import BYTES_PER_TOKEN
from mercury_bot.people import Caller
from mercury_bot.util.text import clip, one_line, sanitize, shorten

LONGEST_NAME = 100
# A longer text does not ride in every later request.
SHORT_TEXT_BYTES = 8000


async def safe_name(caller: Caller, name: str) -> str:
    (name,) = await redact_all(caller.database, [one_line(sanitize(name))])
    name = "".join(filter(str.isprintable, name))
    # The ending tells a table from other text, so it survives the cut.
    return (shorten(name[:-10], LONGEST_NAME - 10) + name[-10:]) or "?"


async def read_upload(
    reader: FileReader, caller: Caller, upload: Upload, traits: Traits, tokens: int, table_names: UniqueNames
) -> Attachment:
    """`tokens` is the file's share of the window. Raises `UnreadableFile`."""
    read = await reader.read(upload, tokens, traits.has_vision, caller.catalog.language)
    most_bytes, text = min(tokens * BYTES_PER_TOKEN, SHORT_TEXT_BYTES), read.text
    if read.kind == "voice" and len(text) > tokens * BYTES_PER_TOKEN:
        read, text = replace(read, remarks=[Remark(About.CUT)]), clip(text, tokens * BYTES_PER_TOKEN)
    if read.length:
        first = await anext(read_parts(read.parts))
        is_short = read.length <= most_bytes and len(first.text.encode()) <= most_bytes
        parts = SpooledParts(await spooled(_redacted(caller, read, with_text=not is_short)))
        tables = [replace(each, name=table_names.take(each.name)) for each in read.tables]
        read = replace(read, length=0 if is_short else read.length, parts=parts, tables=tables)
        text = first.text if is_short else text
    text, preface = await redact_all(caller.database, [text, _preface(read, caller.english)])
    return replace(read, text=f"{preface}\n\n{text}" if preface else text, preface=preface)


async def _redacted(caller: Caller, file: Attachment, with_text: bool) -> AsyncIterator[bytes]:
    async for part in read_parts(file.parts):
        if with_text or part.section != TEXT:
            yield Part(part.section, *await redact_all(caller.database, [part.text])).line()


def _preface(file: Attachment, english: Catalog) -> str:
    told = [f"[The person has been told: {in_words(each, file.name, english)}]" for each in file.remarks]
    return "\n".join(filter(None, (*told, described(file.tables))))


def in_words(remark: Remark, name: str, catalog: Catalog) -> str:
    name = f"{name} › {sheet}" if (sheet := remark.values.get("sheet")) else name
    return catalog.say(remark.about.value, name=name, **remark.values)
