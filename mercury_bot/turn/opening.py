"""Asking for a name and saving it, done by code for a model that cannot call tools."""

from mercury_bot.conversations import Mark, Transcript
from mercury_bot.people.introductions import name_in
from mercury_bot.text import literal
from mercury_bot.turn.inbound import Inbound


async def scripted_reply(
    inbound: Inbound, transcript: Transcript | None, question: Mark | None
) -> str | None:
    caller = inbound.caller
    if inbound.opening:
        return caller.say("Hello, I am Mercury. What should I call you?")
    if caller.person.name or not (transcript and question and (name := name_in(inbound.text))):
        return None
    before = await transcript.tail(0, before=question.position)
    if not (before.entries and before.entries[-1][1].opening):
        return None
    await caller.save(name=name)
    return caller.say("Nice to meet you, {name}. You can change that with /name.", name=literal(name))
