"""Shows an answer while it is generated. This is optional, as the whole reply is delivered afterwards."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from mercury_bot.channel import escape_markdown, events

from . import attempts
from .inbox import Inbox, Job
from .markdown import Part, Permitted, render
from .platform import Outgoing, Platform, Undeliverable
from .rate_limits import Throttle

# A typing indicator expires after five seconds, and a draft after thirty.
REFRESH_SECONDS = 4
BUSY_ICON = "⏳"


class Preview:
    def __init__(
        self,
        platform: Platform,
        inbox: Inbox,
        throttle: Throttle,
        job: Job,
        prefix: str,
        permitted: Permitted,
    ) -> None:
        self._permitted = permitted
        self._platform = platform
        self._inbox = inbox
        self._throttle = throttle
        self._job = job
        self._place = job.incoming.place
        self._prefix = prefix
        self._chunks: list[str] = []
        self._status = ""
        self._changed = asyncio.Event()
        self._showing = asyncio.Lock()
        self._shown: dict[int, Part] = {}

    @property
    def text(self) -> str:
        return "".join(self._chunks)

    def follow(self, event: events.Event) -> None:
        match event:
            case events.Text():
                self._chunks.append(event.chunk)
                self._status = ""
            case events.ToolStart():
                self._status = f"{event.label}: {event.detail}" if event.detail else event.label
            case events.Status():
                self._status = event.text
            case _:
                return
        self._changed.set()

    @asynccontextmanager
    async def live(self, working: str) -> AsyncIterator[None]:
        self._job.was_busy = True
        tasks = [asyncio.create_task(self._show_busy_loop(working)), asyncio.create_task(self._update_loop())]
        try:
            yield
            # A preview that is being posted must be recorded before the reply is sent.
            await self._showing.acquire()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _show_busy_loop(self, working: str) -> None:
        while True:
            await self._throttle.try_once(
                self._place, self._platform.show_busy(self._place, self._status or working)
            )
            await asyncio.sleep(REFRESH_SECONDS)

    async def _update_loop(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(REFRESH_SECONDS):
                    await self._changed.wait()
            await self._throttle.wait_for_preview_slot(self._place)
            self._changed.clear()
            async with self._showing:
                await self._throttle.try_once(self._place, self._show())

    async def _render(self) -> list[Part]:
        async with attempts.working():
            text = self._prefix + self.text
            return await asyncio.to_thread(render, text, self._platform.dialect, self._permitted)

    async def _show(self) -> None:
        platform, place, job = self._platform, self._place, self._job
        parts = await self._render() if self._chunks else []
        if self._status and platform.shows_status(place):
            with suppress(Undeliverable):
                await platform.show_busy(place, self._status)
        elif self._status:
            status = render(f"{BUSY_ICON} {escape_markdown(self._status)}", platform.dialect)[0]
            if not parts:
                parts = [status]
            elif platform.dialect.size((both := parts[-1].joined(status)).markup) <= platform.dialect.limit:
                parts[-1] = both
        if await platform.show_draft(place, parts[-1] if parts else None):
            return
        for index, part in enumerate(parts):
            if self._shown.get(index) != part:
                message = Outgoing(part, is_draft=True)
                if index < len(job.previews):
                    await platform.edit(place, job.previews[index], message)
                else:
                    job.previews.append(await platform.send(place, message, f"{job.incoming.key}/{index}"))
                    await self._inbox.save(job)
                self._shown[index] = part
                if index < len(parts) - 1:  # Only one call is made per interval.
                    self._changed.set()
                    return
