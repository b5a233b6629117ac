"""The files that a turn's model may open: the message's own, the conversation's, and those in the chat."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from functools import partial

from mercury_bot.attachments import rows
from mercury_bot.attachments.errors import UnreadableFile
from mercury_bot.attachments.parts import UniqueNames, read_parts
from mercury_bot.attachments.query_result import Result
from mercury_bot.attachments.querying import TableSource
from mercury_bot.attachments.types import MOST_IMAGE_TOKENS, PART_START, Attachment
from mercury_bot.conversations import History
from mercury_bot.models import Message, Traits
from mercury_bot.models.types import BYTES_PER_TOKEN
from mercury_bot.plugins import ToolError
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.files import views
from mercury_bot.turn.files.reading import in_words, read_upload
from mercury_bot.turn.files.views import KnownFile
from mercury_bot.turn.small_models import has_memory_tools, is_trusted_with_tools
from mercury_bot.util.text import escape_markdown

MOST_PAGE_BYTES = 20_000
MOST_FILES_LOOKED_UP = 3
_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")


class OpenFiles:
    def __init__(
        self,
        context: TurnContext,
        traits: Traits,
        attached: Sequence[Attachment],
        earlier: Sequence[Attachment] = (),
    ) -> None:
        """`earlier` has the files of a conversation that the client keeps."""
        self.context = context
        self._cut: list[str] = []
        self._traits = traits
        self._own = [*map(self._unstored, attached)]
        self._stored: list[KnownFile] | None = [*map(self._unstored, reversed(earlier))] or None
        self._from_the_chat: dict[str, KnownFile] = {}
        self._images: list[Attachment] = []
        self._page_bytes = min(MOST_PAGE_BYTES, views.share_of(traits) * BYTES_PER_TOKEN)

    async def for_the_question(self, question: str, history: History) -> list[Attachment]:
        """Returns the message's files as the model first reads them, and what code looks up in older ones."""
        traits, can_query = self._traits, has_memory_tools(self._traits)
        max_bytes = views.share_of(traits) * BYTES_PER_TOKEN // (len(self._own) or 1)
        shown = [await views.first_view(each, question, max_bytes, traits, can_query) for each in self._own]
        if is_trusted_with_tools(traits):
            return shown
        self._cut = [each.name for each in shown if each.length and not (each.tables and can_query)]
        if shown or not history.mentions(PART_START):
            return shown
        long = [e for e in await self._earlier() if e.attachment.length and not e.attachment.made]
        searched = [each for each in long if not (each.attachment.tables and can_query)]
        return await views.looked_up(searched[:MOST_FILES_LOOKED_UP], question, traits)

    def notices(self) -> list[str]:
        """Names the files of which a model that will not read on was given only a part."""
        say = self.context.caller.say
        return [
            escape_markdown(
                say(
                    "“{name}” is long, so I read only its beginning and what matches your message.", name=name
                )
            )
            for name in self._cut
        ]

    async def read(self, name: str, offset: int = 0, query: str = "") -> str:
        file = await self._find(name)
        if (attachment := file.attachment).image and not attachment.text:
            self._images.append(attachment)
            return "The image follows."
        if query.strip():
            text, more = await file.passages(query, self._page_bytes), ""
            if not text:
                return (
                    "No passage has those words. Try others, in the file's language, or read with an offset."
                )
        else:
            text, has_more = await file.page(offset, self._page_bytes)
            more = f"\n[Read on with offset {offset + len(text)}.]" if has_more else "\n[That is the end.]"
        preface = (
            f"{attachment.preface}\n\n" if attachment.preface and attachment.length and not offset else ""
        )
        return Attachment(attachment.name, "document", preface + text).framed + more

    async def query(self, sql: str, names: Sequence[str], most_rows: int, most_chars: int) -> Result:
        files = [await self._find(name) for name in names] or [*self._own, *await self._earlier()]
        if not names:
            in_the_chat = self.context.rooms.reading.files
            named = (name for name in in_the_chat if name.rpartition(".")[0].lower() in sql.lower())
            files += [await self._open_in_the_chat(name) for name in named if name.lower().endswith(_TABLES)]
        tables = [
            TableSource(table, partial(file.section, section))
            for file in files
            for section, table in enumerate(file.attachment.tables, 1)
        ]
        reader, zone = self.context.services.files, self.context.caller.time_zone
        with self.context.turn.without_stall_timeout():
            return await reader.query(sql, tables, zone, most_rows, most_chars)

    def take_images(self) -> list[Message]:
        """Returns a message with the images that were opened, since a tool's result can hold only text."""
        opened, self._images = self._images, []
        images = tuple(each.image for each in opened if each.image)
        return [Message("user", "\n".join(each.framed for each in opened), images=images)] if images else []

    async def _find(self, name: str) -> KnownFile:
        """A model also writes a name in another case, without its ending, or as that of its table."""
        in_the_chat, known = self.context.rooms.reading.files, [*self._own, *await self._earlier()]
        if found := next((each for each in known if each.attachment.name == name), None):
            return found
        if name in in_the_chat:
            return await self._open_in_the_chat(name)
        for each in known:
            own = each.attachment
            if name.lower() in map(
                str.lower, (own.name, own.name.rpartition(".")[0], *(t.name for t in own.tables))
            ):
                return each
        names = dict.fromkeys((*(each.attachment.name for each in known), *in_the_chat))
        raise ToolError("There is no such file. There are: {names}.", names=", ".join(names) or "none")

    async def _earlier(self) -> list[KnownFile]:
        if self._stored is None:
            stored = await transcript.files() if (transcript := self.context.transcript) else {}
            self._stored = [
                KnownFile(each, partial(self._parts, row_id), self.context.services.files)
                for row_id, each in stored.items()
            ]
        return self._stored

    async def _parts(self, row_id: int, section: int) -> AsyncIterator[str]:
        after = 0
        while found := await self.context.audience.database.read(rows.part_after, row_id, section, after):
            after, text = found
            yield text

    async def _open_in_the_chat(self, name: str) -> KnownFile:
        context, reader = self.context, self.context.services.files
        if name not in self._from_the_chat:
            upload = replace(context.rooms.reading.files[name], name=name)
            try:
                with context.turn.without_stall_timeout():
                    read = await read_upload(
                        reader, context.caller, upload, self._traits, MOST_IMAGE_TOKENS, UniqueNames()
                    )
            except UnreadableFile as unreadable:
                explained = reader.explain(unreadable.problem, name, context.caller.english)
                raise ToolError("{problem}", problem=explained) from None
            context.memory.receipts += (in_words(each, name, context.caller.catalog) for each in read.remarks)
            self._from_the_chat[name] = self._unstored(read)
        return self._from_the_chat[name]

    def _unstored(self, attachment: Attachment) -> KnownFile:
        async def section(number: int) -> AsyncIterator[str]:
            async for part in read_parts(attachment.parts):
                if part.section == number:
                    yield part.text

        return KnownFile(attachment, section, self.context.services.files)
