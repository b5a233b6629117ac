"""Transcribes speech with a Whisper model on this machine or with an OpenAI-compatible endpoint."""

import asyncio
import logging
import shlex
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from typing import BinaryIO

import aiohttp

from mercury_bot.attachments import parsing
from mercury_bot.attachments.errors import FileProblem, UnreadableFile
from mercury_bot.settings import ConfigError, Settings
from mercury_bot.util.processes import run_worker

log = logging.getLogger(__name__)

WHISPER = "mercury_bot.attachments.workers.whisper"
# This timeout is long because the first recording also waits for the model to download.
LOCAL_SECONDS = 900
ENDPOINT_SECONDS = 120


class LocalWhisper:
    """Starts one process per recording, one at a time. That takes seconds, but uses no memory when idle."""

    def __init__(self, model: str, environ: Mapping[str, str]) -> None:
        if not find_spec("av"):
            command = f"{shlex.quote(sys.executable)} -m pip install av"
            raise ConfigError(f"A local: transcriber needs the package av. Run: {command}")
        self._model = model
        self._environ = environ
        self._one_at_a_time = asyncio.Lock()

    async def transcribe(self, file: BinaryIO, sound_format: str) -> str:
        async with self._one_at_a_time:
            samples = await parsing.parse_to_bytes(file, "sound", sound_format)
            try:
                async with asyncio.timeout(LOCAL_SECONDS):
                    transcript = await run_worker(
                        WHISPER, self._model, content=samples, environ=self._environ, stderr=None
                    )
            except TimeoutError:
                raise _failed(f"{self._model} took over {LOCAL_SECONDS} s") from None
        if transcript is None:
            raise _failed(f"{self._model} could not be run")
        return transcript.decode()


class Endpoint:
    def __init__(self, model: str, settings: Settings) -> None:
        own, chat = settings.attachments, settings.model
        url, key = own.transcriber_url, own.transcriber_api_key
        if not url:  # The chat model's API key is sent only to the chat model's own server.
            url, key = chat.openai_base_url, key or chat.openai_api_key
        if not (url or key):
            raise ConfigError("An openai: transcriber needs OPENAI_API_KEY, or MERCURY_TRANSCRIBER_URL.")
        self._model = model
        self._url = f"{(url or 'https://api.openai.com/v1').rstrip('/')}/audio/transcriptions"
        self._headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}

    async def transcribe(self, file: BinaryIO, sound_format: str) -> str:
        form = aiohttp.FormData({"model": self._model})
        await asyncio.to_thread(file.seek, 0)
        form.add_field("file", file, filename=f"recording.{sound_format}")
        timeout = aiohttp.ClientTimeout(ENDPOINT_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, trust_env=True) as session,
                session.post(self._url, data=form, headers=self._headers) as response,
            ):
                if not response.ok:  # The body is not logged, because it may quote the API key.
                    raise _failed(f"the endpoint answered with status {response.status}")
                return str((await response.json(content_type=None))["text"] or "")
        except (aiohttp.ClientError, TimeoutError, ValueError, KeyError, TypeError) as error:
            raise _failed(f"the endpoint gave no transcript ({type(error).__name__})") from None


def transcriber_for(settings: Settings, environ: Mapping[str, str]) -> LocalWhisper | Endpoint | None:
    if not settings.attachments.transcriber:
        return None
    kind, _, model = settings.attachments.transcriber.partition(":")
    return LocalWhisper(model, environ) if kind == "local" else Endpoint(model, settings)


def _failed(reason: str) -> UnreadableFile:
    log.error("A recording was not transcribed: %s.", reason)
    (error := UnreadableFile(FileProblem.NOT_TRANSCRIBED)).add_note(reason)
    return error
