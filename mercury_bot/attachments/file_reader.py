"""Downloads an uploaded file and converts it to an `Attachment`, in bounded time and memory."""

import asyncio
from collections.abc import Mapping

from mercury_bot.attachments import parsing
from mercury_bot.attachments.errors import EXPLANATIONS, TOO_MANY, FileProblem, UnreadableFile
from mercury_bot.attachments.transcription import transcriber_for
from mercury_bot.attachments.types import (
    FEWEST_IMAGE_TOKENS,
    MOST_FILES,
    MOST_IMAGE_TOKENS,
    Attachment,
    Upload,
)
from mercury_bot.i18n import Catalog
from mercury_bot.models.types import BYTES_PER_TOKEN, Image
from mercury_bot.settings import Settings
from mercury_bot.util.text import sanitize

FETCHING_SECONDS = 120
MOST_PARSERS = 2
PIXELS_PER_TOKEN = 750
# Extra text is read beyond the limit, so that a secret which crosses the limit is still recognised.
SPARE_CHARS = 2000


class FileReader:
    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        """This blocks, because it checks that the transcriber's libraries are installed."""
        self.most_megabytes = settings.attachments.max_megabytes
        self.most_bytes = self.most_megabytes * 2**20
        self.most_files = MOST_FILES
        self._transcriber = transcriber_for(settings, environ)
        self._parsers = asyncio.Semaphore(MOST_PARSERS)

    async def read(self, upload: Upload, tokens: int, has_vision: bool) -> Attachment:
        """Scales an image to fit `tokens`. Text may be longer: the caller redacts it, then cuts it."""
        content = await self._fetch(upload)
        if parsing.is_image(content):
            if not has_vision:
                raise UnreadableFile(FileProblem.CANNOT_SEE)
            return Attachment(upload.name, "image", image=await self._scale(content, tokens))
        if sound_format := parsing.sound_format(content, upload.media_type):
            if not self._transcriber:
                raise UnreadableFile(FileProblem.CANNOT_HEAR)
            if not (transcript := (await self._transcriber.transcribe(content, sound_format)).strip()):
                raise UnreadableFile(FileProblem.NO_SPEECH)
            return Attachment(upload.name, "voice", sanitize(transcript))
        async with self._parsers:
            text = await parsing.parse("document", tokens * BYTES_PER_TOKEN + SPARE_CHARS, content)
        return Attachment(upload.name, "document", sanitize(text.decode()))

    def explain(self, problem: FileProblem, name: str, catalog: Catalog) -> str:
        """Returns the message that tells a person why the file `name` cannot be read."""
        return catalog.say(EXPLANATIONS[problem], name=name, megabytes=self.most_megabytes)

    def explain_too_many(self, catalog: Catalog) -> str:
        return catalog.say(TOO_MANY, limit=self.most_files)

    async def _fetch(self, upload: Upload) -> bytes:
        if upload.size > self.most_bytes:
            raise UnreadableFile(FileProblem.TOO_LARGE)
        try:
            async with asyncio.timeout(FETCHING_SECONDS):
                return await upload.fetch(self.most_bytes)
        except TimeoutError:
            raise UnreadableFile(FileProblem.NOT_FETCHED) from None

    async def _scale(self, content: bytes, tokens: int) -> Image:
        tokens = max(FEWEST_IMAGE_TOKENS, min(tokens, MOST_IMAGE_TOKENS))
        async with self._parsers:
            return Image(await parsing.parse("image", tokens * PIXELS_PER_TOKEN, content), tokens)
