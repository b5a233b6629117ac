"""A message with files: read them, say which could not be read, and answer with the rest.

A file's content is never joined to the typed text, so it cannot ask Mercury for anything.
"""

from collections.abc import Sequence
from dataclasses import replace

from mercury_bot.attachments.errors import UnreadableFile
from mercury_bot.attachments.parts import UniqueNames
from mercury_bot.attachments.types import MOST_FILES, Attachment, Upload
from mercury_bot.auth.redaction import redact_all
from mercury_bot.conversations import Entry
from mercury_bot.models import Traits
from mercury_bot.turn import reply
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.events import Ending, Final, Heard
from mercury_bot.turn.files.reading import in_words, read_upload, safe_name
from mercury_bot.turn.files.views import share_of
from mercury_bot.util import clock
from mercury_bot.util.text import escape_markdown, paragraphs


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
        names = [Attachment(await safe_name(caller, each.name), "document") for each in files]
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
    tokens, names = share_of(traits) // len(uploads), UniqueNames()
    for upload in uploads:
        name = await safe_name(caller, upload.name)
        turn.progress(caller.say("Reading the attachments…"))
        try:
            read = await read_upload(
                services.files, caller, replace(upload, name=name), traits, tokens, names
            )
        except UnreadableFile as unreadable:
            remarks.append(services.files.explain(unreadable.problem, escape_markdown(name), caller.catalog))
            continue
        said = await redact_all(
            caller.database, [in_words(each, name, caller.catalog) for each in read.remarks]
        )
        remarks += map(escape_markdown, said)
        attachments.append(read)
        if read.kind == "voice":
            turn.emit(Heard(name, read.text))
    return attachments, remarks
