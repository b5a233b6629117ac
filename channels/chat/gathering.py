"""Makes one turn of an album, of a paste that the app split, and of a quick run of messages."""

import asyncio
from dataclasses import replace

from mercury_bot.channel import (
    MAX_TEXT_CHARS,
    Mercury,
    clock,
    is_code_or_token,
    paragraphs,
    shortcut_in,
    yes_or_no,
)

from .inbox import Inbox, Job
from .platform import Incoming

# Nothing marks the last part of an album or a paste, so it is complete when none arrives for this long.
PART_SECONDS = 1.5
LONG_PART_CHARS = 3000
# Messages that queue up behind an answer are one run if they are no further apart than this.
MAX_GAP = 5 * clock.SECOND
# A message that code answers is short, and a word list need not read more.
MAX_REQUEST_CHARS = 1000


class Gatherer:
    def __init__(self, mercury: Mercury, inbox: Inbox, seconds: float) -> None:
        self._mercury = mercury
        self._inbox = inbox
        self._seconds = seconds

    async def gather(self, job: Job) -> None:
        """Waits for the messages that follow the job's, and merges them into it."""
        last = replace(job)

        def merge(whole: Incoming, later: Job) -> Incoming | None:
            nonlocal last
            if not self._continues(whole, last, later):
                return None
            before, last, part = last.incoming, later, later.incoming
            return replace(
                whole,
                text=whole.text + part.text if before.is_cut else paragraphs(whole.text, part.text),
                files=whole.files + part.files,
                mentions=whole.mentions + part.mentions,
                replied=whole.replied or part.replied,
                is_addressed=whole.is_addressed or part.is_addressed,
                gathered_ids=(*whole.gathered_ids, part.message_id),
            )

        is_growing = True
        while is_growing and (seconds := self._seconds_after(last.incoming)):
            await asyncio.sleep(min(seconds, seconds - (clock.now() - last.received_at) / clock.SECOND))
            is_growing = await self._inbox.gather(job, merge)

    def _seconds_after(self, part: Incoming) -> float:
        if part.album or (self._seconds and len(part.text) >= LONG_PART_CHARS):
            return max(PART_SECONDS, self._seconds)
        return self._seconds if self._is_plain(part) else 0

    def _continues(self, whole: Incoming, last: Job, later: Job) -> bool:
        before, part = last.incoming, later.incoming
        if part.album and part.album == before.album:
            return True
        gap = max(part.sent_at - before.sent_at, later.received_at - last.received_at)
        if not (self._seconds and part.message_id) or gap > MAX_GAP:
            return False
        if len(whole.text) + len(part.text) + len("\n\n") > MAX_TEXT_CHARS:
            return False
        if before.is_cut:  # The rest of a paste is never a command.
            return True
        return (
            self._is_plain(whole)
            and self._is_plain(part)
            and (part.is_addressed or not part.addresses_another)
        )

    def _is_plain(self, part: Incoming) -> bool:
        """A command, a token, a "yes" or a `remember:` would lose its meaning beside other text."""
        text = part.text[:MAX_REQUEST_CHARS]
        if not (part.message_id and (text or part.files)) or (
            part.addresses_another and not part.is_addressed
        ):
            return False
        is_for_code = self._mercury.commands.match(part.text) or is_code_or_token(text) or shortcut_in(text)
        return not is_for_code and yes_or_no(text) is None
