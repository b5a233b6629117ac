"""Decides whether a message that does not address Mercury is meant for it.

A capable model decides by calling `stay_silent`. For any other, this is settled before it is asked.
"""

import re

from mercury_bot.conversations import History
from mercury_bot.models.normalize import STAMP
from mercury_bot.models.usage import Purpose
from mercury_bot.search.tokenizer import fold
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.side_question import ask
from mercury_bot.turn.small_models import is_trusted_with_tools
from mercury_bot.util.text import excerpt

LAST_LINES, LINE_CHARS = 3, 200
_OPENING_NAME = re.compile(
    r"(?:(?:hey|hi|hello|thanks|thank you|ok|okay) )?@?(\w+)(?: \w+)?[,:!]|(?:hey|hi|thanks) (\w+)\b"
)
_CLOSING_NAME = re.compile(r", (\w+)[?!.]*$")
_FOLLOW_UP = re.compile(
    r"(?:and|(?:what|how) about|und|et?|¿?y) (?!.*\b(?:you|du|toi|tu|te|voce)\b).{1,60}\?"
)
_QUOTED = re.compile(r'^> \[[^\]\n]*\] "?([^\n]*?)"?: (.*)', re.MULTILINE)
_ASKED = re.compile(r'\s*"(.*)" wrote:\n(.*)')
_PROMPT = """Colleagues talk in a group chat. Mercury is their AI assistant: it writes, explains, \
calculates and looks things up, but has no body, meetings or opinions. \
Say whom the last message is for, in one word.
Mercury: it asks Mercury for something, or follows up on what Mercury wrote
colleague: it is talk among the people, a reaction, or needs no answer"""
_EXAMPLES = (
    (
        "Mercury: The report is due on 3 May.\nKim: Can you take the first half? I am out on Friday.",
        "colleague",
    ),
    ("Mercury: Here is a draft: Dear Sir, we regret…\nKim: make it friendlier", "Mercury"),
    ("Kim: I will book the room.\nLee: great, thanks", "colleague"),
    ("Mercury: 40 GB is about 37 GiB.\nLee: and 64?", "Mercury"),
    ("Mercury: Both plans cost the same.\nLee: Ich nehme den ersten. Gehen wir um eins essen?", "colleague"),
    ("Lee: the build is red again\nKim: did you try clearing the cache?", "colleague"),
    ("Mercury: Use a left join.\nKim: ok\nLee: Puoi spiegare la differenza con un esempio?", "Mercury"),
    ("Mercury: The meeting notes are above.\nKim: shall we go through them tomorrow?", "colleague"),
)


async def is_for_others(context: TurnContext, text: str, history: History) -> bool:
    here, folded = context.origin.chat, fold(excerpt(text, 2000))
    if not here or here.is_addressed or not here.has_several_people or "mercury" in folded:
        return False
    speaker = context.memory.speaker or ""
    others = {fold(name).partition(" ")[0] for name in history.reading.speakers - {speaker}}
    named = (_OPENING_NAME.match(folded), _CLOSING_NAME.search(folded))
    if any(found and others.intersection(found.groups()) for found in named):
        return True
    if is_trusted_with_tools(context.models.current.known_traits):
        return False
    lines = _last_lines(history)
    if lines and lines[-1].startswith("Mercury:") and _FOLLOW_UP.fullmatch(folded):
        return False
    question = "\n".join((*lines, f"{speaker}: {excerpt(text, 2 * LINE_CHARS)}"))
    if verdict := await ask(context, _PROMPT, _EXAMPLES, question, len("colleague"), Purpose.CHAT):
        return "mercury" not in verdict.lower()
    # With no model to ask, Mercury answers only someone whom it has just answered.
    return not (len(lines) > 1 and lines[-1].startswith("Mercury:") and lines[-2].startswith(f"{speaker}:"))


def _last_lines(history: History) -> list[str]:
    said: list[tuple[str, str]] = []
    for message in (each for exchange in history.exchanges[-LAST_LINES:] for each in exchange.messages):
        stamp = STAMP.match(message.content)
        if message.role == "assistant":
            said += [("Mercury", message.content)] if message.content else []
        elif stamp and (asked := _ASKED.match(message.content, stamp.end())):
            said.append((asked[1], asked[2]))
        elif message.role == "user":
            said += _QUOTED.findall(message.content)
    return [
        f"{'Mercury' if who == 'You' else who}: {excerpt(words, LINE_CHARS)}"
        for who, words in said[-LAST_LINES:]
    ]
