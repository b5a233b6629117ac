"""Gives the model what was said around a message: its thread or the room's last few messages, and the message
that it replies to. All of it stays in the cached history only, and is read again when that is rebuilt."""

import asyncio
import re
from dataclasses import replace

from mercury_bot.conversations import Exchange, History
from mercury_bot.i18n import UserError
from mercury_bot.models import Message, Traits
from mercury_bot.models.types import BYTES_PER_TOKEN
from mercury_bot.rooms import ChatTurn, Excerpt, RoomMessage, Span
from mercury_bot.rooms.api import MOST_RESULT_BYTES, THIS_THREAD
from mercury_bot.rooms.formatting import HEADING_START, Coverage
from mercury_bot.rooms.periods import period_in
from mercury_bot.search.tokenizer import fold, keywords
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.small_models import is_trusted_with_tools
from mercury_bot.util import clock
from mercury_bot.util.text import excerpt, paragraphs

SHARE_OF_THE_WINDOW = 0.3
MOST_CONTEXT_BYTES = 120_000
MOST_ROOMS = 5
ABOUT_THE_REPLY = "[This is about the quoted message, which may be wrong. State the facts first.]"
ABOUT_THE_QUOTES = "[This is about the quoted messages. Answer in the language of my request.]"
# A longer request may bring the text that it asks about.
LONGEST_BARE_REQUEST = 100
USUAL_PERIOD = 7 * clock.DAY
_ASKS_FOR_A_SUMMARY = re.compile(
    r"\b(?:sum(?:mar|\b[^.?!]{0,25} up\b)|recap|tl;?dr|digest|catch (?:me|us) up|(?:i|we) miss|what.s new"
    r"|what (?:has )?happened|fass[^.?!]{0,60} zusammen|zusammenfass|verpasst|ist[^.?!]{0,40} passiert"
    r"|riassu[mn]|riepilog|mi sono pers|e successo|resum|(?:ai|ai.je) (?:rate|manque)|est.il passe"
    r"|(?:me|que) (?:he )?perdi|que (?:ha pasado|paso|aconteceu))"
)
_NAMES_THE_CHAT = re.compile(
    r"#|\b(?:this|that|it|above|here|thread|chat|channel|room|group|discussion|conversation|messages|miss|catch"
    r"|happened|today|day|week|yesterday|since|das|dies\w*|hier|verpasst|woche|seit|quest[oa]|ce(?:ci|la|tte)?|ca"
    r"|depuis|semaine|est[oae]|isso|desde|semana|settimana|dal?)\b"
)
_SINCE = re.compile(r"\b(?:since|seit|depuis|desde|dal?l?)\b")
_ROOM_NAME = re.compile(r"(?<!\w)#([^\W\d][\w-]*)")


class RoomContext:
    def __init__(
        self, context: TurnContext, history: History, traits: Traits, request: str, has_files: bool
    ) -> None:
        self._has_files = has_files
        self._context = context
        self._history = history
        self._rooms = rooms = context.rooms
        self._request = request
        self._asks_for_a_summary = _asks_to_sum_up_the_chat(excerpt(request, 500))
        self._max_bytes = min(
            int(traits.input_tokens * SHARE_OF_THE_WINDOW) * BYTES_PER_TOKEN, MOST_CONTEXT_BYTES
        )
        self._reads_by_itself = is_trusted_with_tools(traits)
        self._is_newly_partial = False
        self._has_a_reply = self._has_quotes = False
        rooms.reading, rooms.max_bytes = history.reading, min(self._max_bytes, MOST_RESULT_BYTES)
        # A small model garbles links, and needs their room for messages. Code links to what it read.
        rooms.with_links = self._reads_by_itself

    async def add_to_history(self, position: int) -> None:
        """`position` is that of the question, which follows the quoted messages."""
        context, here = self._context, self._context.origin.chat
        looked_up = "" if self._reads_by_itself else await self._look_up()
        around = await self._around(here, with_room=not looked_up) if here and context.is_attended else ""
        if not looked_up and self._is_only_about_the_chat() and (problem := self._rooms.why_nothing_was_read):
            raise problem  # A small model would make the messages up.
        if text := paragraphs(looked_up, around):
            self._history.exchanges.append(Exchange([Message("user", text)], position))
        self._has_quotes = self._history.mentions(HEADING_START)

    @property
    def hint(self) -> str:
        """What to put after the question for a small model, which does not connect it with the quotes."""
        if self._reads_by_itself:
            return ""
        if self._has_a_reply:
            return ABOUT_THE_REPLY
        return ABOUT_THE_QUOTES if self._asks_for_a_summary and self._has_quotes else ""

    def notices(self, answer: str) -> list[str]:
        is_about_this_place = self._asks_for_a_summary and not _ROOM_NAME.search(self._request[:1000])
        return self._rooms.notices(answer, shows_thread=is_about_this_place or self._is_newly_partial)

    def _is_only_about_the_chat(self) -> bool:
        is_bare = len(self._request) < LONGEST_BARE_REQUEST and not self._history.exchanges
        return self._asks_for_a_summary and is_bare and not (self._reads_by_itself or self._has_files)

    async def _around(self, here: ChatTurn, with_room: bool) -> str:
        replied = await here.replied_to(self._max_bytes // 3)
        self._has_a_reply = any(not each.is_own for each in replied.messages)
        max_bytes, surroundings = self._max_bytes - sum(each.size for each in replied.messages), ""
        # A small model cannot tell the message replied to from the others.
        if here.is_in_thread or (with_room and (self._reads_by_itself or not replied.messages)):
            is_the_subject = here.is_in_thread or (self._asks_for_a_summary and not replied.messages)
            surroundings = await self._surroundings(here, max_bytes, is_the_subject)
        self._history.reading.speakers.add(self._context.memory.speaker or "")
        if not (replied.messages or replied.problem):
            return surroundings
        return paragraphs(surroundings, await self._rooms.quoted(replied, "what the next message replies to"))

    async def _surroundings(self, here: ChatTurn, max_bytes: int, is_the_subject: bool) -> str:
        """The room's last few messages come with every call, so what is missing of them is news only to
        someone who asks about them."""
        reading = self._history.reading
        found, is_first_look = await here.context(reading.through, max_bytes), not reading.through
        reading.speakers.update(each.speaker for each in found.with_first if not each.is_own)
        if found.with_first or not found.problem:  # Otherwise the next turn tries again.
            newest = next((each.id for each in found.messages[-1:]), reading.through)
            reading.through = (here.is_in_thread and found.more_after) or here.read_through or newest
        new = await self._unknown(found, is_first_look)
        is_news = (
            is_the_subject and here.is_addressed and (self._asks_for_a_summary or not reading.is_partial)
        )
        if is_the_subject:
            is_left_out = found.is_partial and not (found.more_after and not found.first)
            reading.is_partial = is_left_out or (reading.is_partial and here.is_in_thread)
            earlier = reading.coverage if here.is_in_thread else None
            reading.coverage = Coverage.of(new, earlier, reading.is_partial or found.is_partial)
            self._is_newly_partial = found.is_partial and is_news
        else:
            new = replace(new, problem=None, is_partial=False)
        if not (new.with_first or new.problem):
            return ""
        what, room = (
            ("this thread", THIS_THREAD) if here.is_in_thread else ("the room's last few messages", "")
        )
        return await self._rooms.quoted(new, what, room, tells_problem=is_news)

    async def _unknown(self, found: Excerpt, is_first_look: bool) -> Excerpt:
        """Leaves out what the transcript has, Mercury's answers to that, and all that `/new` hides."""
        transcript = self._context.transcript
        known = await transcript.deliveries() if transcript and found.with_first else {}
        kept, has_joined, is_fresh = list[RoomMessage](), not is_first_look, False
        for message in found.with_first:
            if known.get(message.key):
                kept, is_fresh = [], True
            has_joined = has_joined or message.key in known
            if message.key not in known and not (message.is_own and has_joined):
                kept.append(message)
        first = kept.pop(0) if found.first and kept[:1] == [found.first] else None
        return Excerpt(kept) if is_fresh else replace(found, messages=kept, first=first)

    async def _look_up(self) -> str:
        """Reads the room that a request for a summary names, for a model that would not think to."""
        caller, here, request = self._context.caller, self._context.origin.chat, self._request[:1000]
        named = [*dict.fromkeys(found[0] for found in _ROOM_NAME.finditer(request))][:MOST_ROOMS]
        is_about_this_room = bool(here and here.room and not here.is_in_thread)
        if not (self._asks_for_a_summary and self._rooms.are_available and (named or is_about_this_room)):
            return ""
        period = await asyncio.to_thread(period_in, request, caller.time_zone, caller.catalog.language)
        if not (named or period) and self._context.is_attended:
            return ""  # "Sum this up" is about the last few messages.
        since, until = period or (clock.now() - USUAL_PERIOD, None)
        is_open = since == until or _SINCE.search(fold(request))
        span = Span(since=since, until=None if is_open else until)
        self._rooms.max_bytes //= len(named) or 1
        return paragraphs(*[await self._read(name, span) for name in named or [""]])

    async def _read(self, name: str, span: Span) -> str:
        try:
            return await self._rooms.read(name, span)
        except UserError as problem:
            return await self._rooms.quoted(Excerpt(problem=problem), name or "this room")


def _asks_to_sum_up_the_chat(request: str) -> bool:
    """A request that names another subject, such as a book, is not about the chat."""
    folded = fold(request)
    return bool(
        _ASKS_FOR_A_SUMMARY.search(folded) and (_NAMES_THE_CHAT.search(folded) or len(keywords(folded)) < 3)
    )
