"""The opening turn, in which Mercury asks what to call someone."""

from mercury_bot.conversations import Mark, Transcript
from mercury_bot.people import Caller
from mercury_bot.people.introductions import name_in
from mercury_bot.turn.events import Final
from mercury_bot.turn.request import Inbound
from mercury_bot.util.text import literal


async def settled_opening(caller: Caller, transcript: Transcript | None) -> Final | None:
    """The answer to an opening that needs no new greeting, as when a page is reloaded."""
    if caller.person.name:
        return Final("")
    return Final(question) if transcript and (question := await _open_question(transcript)) else None


async def scripted_reply(inbound: Inbound, transcript: Transcript | None, before: Mark | None) -> str | None:
    """For a model that cannot call tools, code asks for the name and saves it."""
    caller = inbound.caller
    if inbound.opening:
        return caller.say("Hello, I am Mercury. What should I call you?")
    name = None if caller.person.name else name_in(inbound.text)
    if not (name and transcript and before and await _open_question(transcript, before.position)):
        return None
    return await save_name(caller, name)


async def save_name(caller: Caller, name: str) -> str:
    await caller.save(name=name)
    return caller.say("Nice to meet you, {name}. You can change that with /name.", name=literal(name))


async def _open_question(transcript: Transcript, through: int | None = None) -> str | None:
    last = [entry for _, entry in (await transcript.tail(0, through)).entries[-1:]]
    return last[0].content if last and last[0].opening and not last[0].interrupted else None
