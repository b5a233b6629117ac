"""Checks the configured models. Only a real request shows a wrong name or an account without credit."""

import asyncio
import io
import wave
from collections.abc import AsyncIterator, Mapping

from mercury_bot.attachments.errors import UnreadableFile
from mercury_bot.attachments.transcription import Endpoint, transcriber_for
from mercury_bot.attachments.workers.formats import ocr
from mercury_bot.models import Model, ModelError
from mercury_bot.ops.doctor import Finding, fail, ok, warn
from mercury_bot.ops.doctor.model_requests import Tools, check_served_model
from mercury_bot.search.types import Unavailable
from mercury_bot.settings import Settings
from mercury_bot.settings.schema import MemorySettings, ModelSettings


def check_chat_models(
    settings: ModelSettings, environ: Mapping[str, str], tools: Tools
) -> dict[str, AsyncIterator[Finding]]:
    roles = {"model": settings.chosen, "console": settings.console, "advisor": settings.advisor}
    roles |= {f"model {number}": name for number, name in enumerate(settings.others, 2)}
    first_roles: dict[str, str] = {}
    for role, name in roles.items():
        if name:
            first_roles.setdefault(name, role)
    with_tools = (settings.chosen, *settings.others) if settings.tools else ()
    return {
        role: _check_chat_model(name, settings, environ, tools if name in with_tools else None)
        for name, role in first_roles.items()
    }


async def _check_chat_model(
    name: str, settings: ModelSettings, environ: Mapping[str, str], tools: Tools | None
) -> AsyncIterator[Finding]:
    if problem := settings.missing_key(name):
        yield warn(f"Nobody can pick {name}: {problem}", "Set that, or take it off MERCURY_MODELS.")
    elif name.startswith("local:"):
        yield await asyncio.to_thread(_check_files, name.removeprefix("local:"))
        if name == settings.chosen and settings.is_starter:
            fix = "Set MERCURY_MODEL to ollama:NAME, openai:NAME or anthropic:NAME."
            yield warn("This is the small starter model.", fix)
    else:
        own = settings.model_copy(update={"name": name, "retries": 0})
        model = await asyncio.to_thread(Model, own, environ)
        try:
            async for finding in check_served_model(model, tools):
                yield finding
        finally:
            await model.close()


async def check_embedder(settings: MemorySettings) -> AsyncIterator[Finding]:
    name, key = settings.embedding_model, settings.embedding_api_key
    if name.lower() == "none":
        yield ok("There is none, so search goes by words alone.")
    elif not name.lower().startswith("openai:"):
        yield await asyncio.to_thread(_check_files, name, with_modules=True)
    else:

        def dimensions() -> int:
            from mercury_bot.search.worker.embedder import ServedModel

            secret = key.get_secret_value() if key else None
            model = ServedModel(name.partition(":")[2].strip(), settings.embedding_url, secret)
            return len(model.embed(["Hello"])[0])

        try:
            yield ok(f"{name} gives vectors of {await asyncio.to_thread(dimensions)} numbers.")
        except Unavailable as error:
            fix = "Check MERCURY_EMBEDDING_MODEL, MERCURY_EMBEDDING_URL and MERCURY_EMBEDDING_API_KEY."
            yield fail(f"{name} failed: {error}.", fix)


async def check_transcriber(settings: Settings, environ: Mapping[str, str]) -> AsyncIterator[Finding]:
    name, transcriber = settings.attachments.transcriber or "", transcriber_for(settings, environ)
    if isinstance(transcriber, Endpoint):
        try:
            await transcriber.transcribe(io.BytesIO(_a_second_of_silence()), "wav")
            yield ok(f"{name} answers.")
        except UnreadableFile as error:
            fix = "Check MERCURY_TRANSCRIBER, MERCURY_TRANSCRIBER_URL and MERCURY_TRANSCRIBER_API_KEY."
            yield fail(f"{name} failed: {error.__notes__[0]}.", fix)
    elif transcriber:
        yield await asyncio.to_thread(_check_files, name.removeprefix("local:"))


async def check_ocr(language: str) -> AsyncIterator[Finding]:
    installed = await asyncio.to_thread(ocr.installed_languages)
    if not installed:
        fix = "Install Tesseract: apt install tesseract-ocr, or brew install tesseract."
        yield warn("Without Tesseract, scans and photographed pages cannot be read.", fix)
    elif (pack := ocr.PACKS.get(language)) and pack not in installed:
        yield warn(f"Tesseract lacks the language {pack}.", f"Install tesseract-ocr-{pack}.")
    else:
        yield ok(f"Tesseract reads scans in {', '.join(installed)}.")


def _check_files(name: str, with_modules: bool = False) -> Finding:
    """Checks that a local model's files are on disk, without downloading or loading them."""
    from mercury_bot.models.local.download import folder_on_disk

    try:
        folder = folder_on_disk(name, with_modules=with_modules)
    except (ModelError, ValueError):
        return fail(f"{name} is neither a folder nor a Hugging Face id.", "Correct the name.")
    if not folder:
        return warn(
            f"{name} is not downloaded yet.", "Let Mercury reach huggingface.co when it first needs it."
        )
    if not any(folder.rglob("*.safetensors")):
        return fail(f"{folder} holds no .safetensors file.", "Name a model in that format.")
    return ok(f"{name} is on disk.")


def _a_second_of_silence() -> bytes:
    with wave.open(content := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(bytes(32_000))
    return content.getvalue()
