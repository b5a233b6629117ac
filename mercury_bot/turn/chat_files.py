"""Opens a file that is in the chat's quoted messages, when the model asks for it."""

from dataclasses import replace

from mercury_bot.attachments.errors import UnreadableFile
from mercury_bot.attachments.types import MOST_IMAGE_TOKENS, Attachment
from mercury_bot.auth.redaction import redact
from mercury_bot.models import Message, Traits
from mercury_bot.models.types import BYTES_PER_TOKEN
from mercury_bot.plugins import ToolError
from mercury_bot.turn.context import TurnContext


class ChatFiles:
    def __init__(self, context: TurnContext, traits: Traits) -> None:
        self._context = context
        self._traits = traits
        self._images: list[Attachment] = []

    async def read(self, name: str, offset: int) -> str:
        context, reader = self._context, self._context.services.files
        known = context.rooms.reading.files
        if not (upload := known.get(name)):
            raise ToolError(f"There is no such file. There are: {', '.join(known) or 'none'}.")
        end = offset + context.rooms.max_bytes
        tokens = MOST_IMAGE_TOKENS if upload.media_type.startswith("image/") else end // BYTES_PER_TOKEN
        try:
            read = await reader.read(upload, tokens, self._traits.has_vision)
        except UnreadableFile as unreadable:
            raise ToolError(reader.explain(unreadable.problem, name, context.caller.english)) from None
        if read.image:
            self._images.append(read)
            return "The image follows."
        _, text = await redact(context.services.database, read.text)
        more = f"\n[Read on with offset {end}.]" if len(text) > end else ""
        return replace(read, kind="document", text=text[offset:end]).framed + more

    def images_to_show(self) -> list[Message]:
        """Returns a message with the images that were opened, since a tool's result can hold only text."""
        images = tuple(each.image for each in self._images if each.image)
        return (
            [Message("user", "\n".join(each.framed for each in self._images), images=images)]
            if images
            else []
        )
