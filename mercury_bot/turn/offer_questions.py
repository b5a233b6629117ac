"""The two side questions that help a small model to make offers.

The answers only ever lead to an offer, so the person sees them before anything is stored.
"""

from mercury_bot.search.tokenizer import word_starts
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.side_question import ask

FACT, STYLE = "fact", "style"
_STILL_TRUE = "still true"
_LABEL_PROMPT = """You label messages, in any language. Answer with one label.
fact: the message tells anything about the writer, their family, colleagues, things or routines, \
however casually
style: it says how you should write from now on
request: it wants you to do something now
feedback: it thanks you, greets you or reacts to your answer
mood: it is only about how today is going"""
_LABEL_EXAMPLES = (
    ("Oh and I grew up in Porto. Lovely place, far too hilly.", FACT),
    ("wow, what a morning", "mood"),
    ("Schreib mir ein Gedicht.", "request"),
    ("Mimochodem, jsem diabetik, bohužel.", FACT),
    ("Stop using bullet points with me.", STYLE),
    ("no, the first one was better", "feedback"),
    ("guess what, we hired a designer called Dana!", FACT),
    ("Hvala, super!", "feedback"),
    ("I could use a title for this talk", "request"),
    ("the printer is jammed again", "mood"),
    ("Между прочим, я не вожу машину.", FACT),
)
_UPDATE_PROMPT = (
    "You keep notes up to date. You get a note and a newer message from the same person. If the message "
    "makes the note wrong, write the corrected note. If the note is still true, answer: still true"
)
_UPDATE_EXAMPLES = (
    ("Note: My dentist is Dr Roy.\nMessage: no no, Dr Amin now", "My dentist is Dr Amin."),
    ("Note: I speak Dutch.\nMessage: I speak Greek too", _STILL_TRUE),
    (
        "Note: Our wiki runs on Confluence.\n"
        "Message: Finally! We dropped Confluence and moved everything to Notion.",
        "Our wiki runs on Notion.",
    ),
    ("Note: The kitchen is on floor 2.\nMessage: the gym is on floor 5", _STILL_TRUE),
    ("Note: Mi vuelo sale el lunes.\nMessage: al final es el martes", "Mi vuelo sale el martes."),
    ("Note: Sam owns the budget.\nMessage: Sam is ill today", _STILL_TRUE),
)


async def label_of(context: TurnContext, statement: str) -> str:
    """Returns `FACT`, `STYLE`, or any other text for a statement that is not worth keeping."""
    return (await ask(context, _LABEL_PROMPT, _LABEL_EXAMPLES, statement, len(STYLE))).strip(". ").lower()


async def updated_fact(context: TurnContext, fact: str, message: str) -> str | None:
    """Returns the fact as the message corrects it, or as it was if it holds. None means no usable answer."""
    question = f"Note: {fact}\nMessage: {message}"
    text = await ask(context, _UPDATE_PROMPT, _UPDATE_EXAMPLES, question, len(question))
    if text == fact or text.lower().startswith(_STILL_TRUE):
        return fact
    old, new, said = word_starts(fact), word_starts(text), word_starts(message)
    # A real correction keeps a word, drops a word, and takes its new words from the message.
    is_a_correction = old & new and old - new and new - old and new <= old | said
    return text if is_a_correction and len(text) < len(question) else None
