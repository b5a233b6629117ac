"""A message with files: read them, say which could not be read, and answer with the rest.

A file's content is never joined to the typed text, so it cannot ask Mercury for anything.
"""

from collections.abc import Sequence
from dataclasses import replace

from mercury_bot.attachments.errors import UnreadableFile
from mercury_bot.attachments.types import MOST_FILES, Attachment, Upload
from mercury_bot.auth.redaction import redact
from mercury_bot.conversations import Entry
from mercury_bot.models import Traits
from mercury_bot.models.types import BYTES_PER_TOKEN
from mercury_bot.turn import reply
from mercury_bot.turn.context import Services, TurnContext
from mercury_bot.turn.events import Ending, Final, Heard
from mercury_bot.util import clock
from mercury_bot.util.text import escape_markdown, one_line, paragraphs, sanitize, shorten

SHARE_OF_THE_WINDOW = 0.4
MOST_TOKENS = 64_000
LONGEST_NAME = 100
CUT = "\n… [cut here: the rest is not shown]"


async def reply_to_files(context: TurnContext, text: str, files: Sequence[Upload]) -> Ending:
    turn = context.turn
    async with turn.interruptible(context.services.settings.turn.stall_timeout_ms):
        traits = await context.models.current.traits(lambda _: turn.progress())
    async with turn.interruptible():  # each step has a time limit of its own
        attachments, remarks = await _read_all(context, files, traits)
    if not attachments:
        if context.origin.keeps_unread_files:
            await _store_unread(context, text, files, paragraphs(*remarks))
        return Final(paragraphs(*remarks), failed=True)
    await context.caller.refresh()  # Reading can take minutes, in which the caller's access may change.
    await context.reload()
    ending = await reply.to_message(context, text, attachments)
    if isinstance(ending, Final):
        ending.notices = [*remarks, *ending.notices]
    return ending


async def _store_unread(context: TurnContext, text: str, files: Sequence[Upload], reason: str) -> None:
    """Stores the message, its files' names and the reason for the person to see. No model reads them."""
    caller, transcript, delivery = context.caller, context.transcript, context.origin.delivery
    if transcript and delivery and not await transcript.exchange_of(delivery.key):
        names = [Attachment(await _safe_name(context.services, each), "document") for each in files]
        asked = Entry("user", text, context.began_at, caller.account, caller.time_zone, refused=True)
        stored = await transcript.append(replace(asked, delivery=delivery.key, attachments=names))
        await transcript.answer(stored, Entry("assistant", reason, clock.now(), refused=True))


async def _read_all(
    context: TurnContext, files: Sequence[Upload], traits: Traits
) -> tuple[list[Attachment], list[str]]:
    """Returns what was read, and what to tell the person about the rest."""
    services, caller, turn, uploads = context.services, context.caller, context.turn, files[:MOST_FILES]
    attachments: list[Attachment] = []
    remarks = [services.files.explain_too_many(caller.catalog)] if len(files) > MOST_FILES else []
    tokens = min(int(traits.input_tokens * SHARE_OF_THE_WINDOW), MOST_TOKENS) // len(uploads)
    for upload in uploads:
        name = await _safe_name(services, upload)
        turn.progress(caller.say("Reading the attachments…"))
        try:
            read = await services.files.read(replace(upload, name=name), tokens, traits.has_vision)
        except UnreadableFile as unreadable:
            remarks.append(services.files.explain(unreadable.problem, escape_markdown(name), caller.catalog))
            continue
        _, text = await redact(services.database, read.text)
        fitting = text.encode()[: tokens * BYTES_PER_TOKEN].decode(errors="ignore")
        if fitting != text:
            remarks.append(
                caller.say("“{name}” is long, so I read only its beginning.", name=escape_markdown(name))
            )
        attachments.append(replace(read, text=text if fitting == text else fitting + CUT))
        if read.kind == "voice":
            turn.emit(Heard(name, attachments[-1].text))
    return attachments, remarks


async def _safe_name(services: Services, upload: Upload) -> str:
    _, name = await redact(services.database, one_line(sanitize(upload.name)))
    return shorten("".join(filter(str.isprintable, name)), LONGEST_NAME) or "?"
