"""Helps a small model with hints about a message, and with messages rewritten so that it can follow them.

A small model obeys any hint, so a doubtful case gets none. It also copies what it reads.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import Stemmer

from mercury_bot.conversations import Exchange, History
from mercury_bot.memory.intent import (
    asks_for_a_reminder,
    asks_to_change,
    asks_to_remember,
    mentions_reminding,
)
from mercury_bot.models import Message, Traits
from mercury_bot.models.normalize import STAMP
from mercury_bot.search.tokenizer import fold, keywords, words_of
from mercury_bot.util.text import paragraphs

USE_TOOL = "[Use the tool {} now.]"
ANSWER_FROM_FACTS = "[Answer in one sentence from what I told you, with no tool.]"
LONGEST_MESSAGE = 300
WORDS_IN_A_NAME = 4
# In a smaller window, the rules and the memory tools would leave no room for the conversation.
ROOM_FOR_MEMORY_TOOLS = 3500


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_GREETING = _pattern(
    r"(?:hi|hello|hey|(?:good )?(?:morning|afternoon|evening)|ciao|buon(?:giorno|asera)|hallo"
    r"|guten (?:morgen|tag|abend)|bon(?:jour|soir)|salut|hola|buen[oa]s (?:d[ií]as|tardes)|ol[aá]|bom dia)"
    r"(?:,? (?:there|mercury))?[\s!.]*"
)
_NAMES_THE_WEB = _pattern(
    r"://|\w\.[a-z]{2,}\b|\d\.\d{1,3}\.\d|\b(?:web|online|internet|link|url|sit[eo]|homepage|pag(?:e|ina)|seite)"
)
_NAMES = _pattern(r"\b(?:(?:nick)?names?|call|go by|hei(?:ß|ss)|nenn|appel|(?:pré)?nom|ll[aá]m|chiam|cham)")
_NAMES_A_CHART = _pattern(r"\b(?:chart|plot|gr[aá](?:ph|fi)|diagram)|diagramm")
_NAMES_A_FILE = _pattern(
    r"\b(?:export|download|(?:as|in|into|als|come|como|en) (?:\w+ ){0,3}\.?(?:file|csv|xlsx|excel|spreadsheet"
    r"|datei|fichier|archivo|arquivo)"
    r"|(?:make|send|give|create) (?:me )?an? (?:\w+ )?(?:file|csv|xlsx|spreadsheet))"
)
_ASKS_TO_CALCULATE = _pattern(
    r"\b(?:tot|sum\b|summe|so[m]+[ae]|suma|average|mean|medi|count|how (?:many|much)|most|least|highest"
    r"|lowest|top|largest|smallest|per|each|wie ?viel|durchschnitt|gesamt|quant|cu[aá]nt|combien|moyenne"
    r"|promedio)"
)
_SPEAKER = re.compile(r' "(.*)" wrote:')
_ZONE = re.compile(r" [A-Za-z]\S*\]")
_MY_IN_OTHER_LANGUAGES = _pattern(r"\b(?:mein\w{0,2}|mi[aeo]|miei|mon|mes|mis?|meus?|minhas?)\b")
# The remaining patterns match English only.
_ABOUT_THE_SPEAKER = _pattern(r"\b(?:my|mine|our|i|we)\b")
_QUESTION_WORD = _pattern(r"(?:wh(?:at|ich|ere|en|o)s?|how|tell me|remind me)\b")
_POLITE_REQUEST = _pattern(
    r"\b(?:can|could|will|would) you (?!(?:please )?(?:mind )?"
    r"(?:tell|remind|recall|remember|(?:let|give) me))"
)
_ASKS_FOR_WORK = _pattern(
    r"\b(?:should|why|how (?:can|do|to)|write|translate|suggest|recommend|a good|joke|ideas?|tips?)\b"
)
_TELLS_TO_KEEP = _pattern(
    r"(?:^|[.!,] |\b(?:and|please) )(?:remember|note|keep in mind|don.t forget) (?:that )?(?:my|i|our)\b"
)
_STATES_A_FACT = _pattern(r"\b(?:my|our) (?:\S+ ){1,4}(?:is|are)\b")
_TELLS_TO_CHANGE = _pattern(
    r"\b(?:forget|memory|saved|moved|changed|now|no longer|any ?more"
    r"|(?:update|change|correct) (?:that|my [^.?!]{1,40} to))\b"
)
_TELLS_TO_READ_THE_WIKI = _pattern(
    r"\b(?:check|search|look (?:\w+ )?(?:up|in|at)|find|according to)\b[^.?!\n]{0,60}\bwiki\b|\bwiki says?\b"
    r"|\b(?:read me|search|what(?:.s| is) in|what do(?:es)?) my (?:[\w-]+ ){0,3}notes?\b"
)
_TELLS_TO_WRITE_A_NOTE = _pattern(
    r"\b(?:write|create|start)(?: me)? a (?:new )?note (?:called|named|titled)\b"
)
_REMIND_ME_WHAT = _pattern(r"\bremind me(?: again)?[,:]? (?:wh(?:at|ich|ere|en|o|y)|how)")
_TELLS_NOT_TO = _pattern(r"\b(?:stop|don.t|do not|cancel|no need|without)\b")
_NOT_THE_SUBJECT = {"again", "called", "know", "mine", "name", "number", "remember", "remind", "tell"}


@dataclass(frozen=True)
class Intent:
    """What a message may be asking for, judged from its words alone."""

    to_keep: bool = False
    to_change: bool = False
    names_the_web: bool = False
    to_be_reminded_now: bool = False
    may_give_a_name: bool = True
    wants_a_chart: bool = False
    wants_a_file: bool = False
    has_tables: bool = False

    @classmethod
    def in_message(cls, message: str) -> "Intent":
        return cls(
            asks_to_remember(message),
            asks_to_change(message),
            bool(_NAMES_THE_WEB.search(message)),
            _asks_to_be_reminded_now(message),
            len(message.split(maxsplit=WORDS_IN_A_NAME)) <= WORDS_IN_A_NAME or bool(_NAMES.search(message)),
            bool(_NAMES_A_CHART.search(message)),
            bool(_NAMES_A_FILE.search(message)),
        )


def needs_a_brief_prompt(traits: Traits | None) -> bool:
    return traits is not None and (traits.is_tiny or traits.input_tokens < ROOM_FOR_MEMORY_TOOLS)


def has_memory_tools(traits: Traits | None) -> bool:
    """Returns whether the model is given memory tools. One whose traits are not yet known is given them."""
    return traits is None or (traits.calls_tools and not needs_a_brief_prompt(traits))


def is_trusted_with_tools(traits: Traits | None) -> bool:
    return traits is not None and traits.calls_tools and not traits.is_small


def tool_for(message: str, facts: Sequence[str]) -> str:
    """Returns the name of the tool that the message plainly asks for, or an empty string."""
    if len(message) > LONGEST_MESSAGE:
        return ""
    if mentions_reminding(message):  # With no time, "remind me" may be asking to be told now.
        return "set_reminder" if asks_for_a_reminder(message) and not _TELLS_NOT_TO.search(message) else ""
    if asks_to_remember(message):
        is_a_fact = _STATES_A_FACT.search(message) or _MY_IN_OTHER_LANGUAGES.search(message)
        return "retain" if _TELLS_TO_KEEP.search(message) or (is_a_fact and _is_an_order(message)) else ""
    if asks_to_change(message):
        is_of_a_fact = _TELLS_TO_CHANGE.search(message) and share_known(message, facts)
        return "correct" if is_of_a_fact and _is_an_order(message) else ""
    if _TELLS_TO_WRITE_A_NOTE.search(message):
        return "write_file" if not (is_a_question(message) or _TELLS_NOT_TO.search(message)) else ""
    return "grep" if _TELLS_TO_READ_THE_WIKI.search(message) and not _TELLS_NOT_TO.search(message) else ""


def file_tool_for(message: str, intent: Intent) -> str:
    """Returns the name of the tool that a message about a table plainly needs, or an empty string."""
    if not intent.has_tables or len(message) > LONGEST_MESSAGE:
        return ""
    if intent.wants_a_chart or intent.wants_a_file:
        return "make_chart" if intent.wants_a_chart else "send_file"
    return "query_table" if _ASKS_TO_CALCULATE.search(message) else ""


def is_answered_by(facts: Sequence[str], message: str) -> bool:
    """Returns whether the message asks about the speaker, and one fact holds most of its keywords."""
    if not _asks_to_be_told(message):
        return False
    is_personal = _ABOUT_THE_SPEAKER.search(message) or _MY_IN_OTHER_LANGUAGES.search(message)
    return bool(is_personal) and share_known(message, facts) > 1 / 2


def answer_start(message: str, facts: Sequence[str]) -> str:
    """Returns the first words of a tiny model's answer. Without them it answers "My locker is…", or says that
    it has no memory."""
    if not _asks_to_be_told(message):
        return ""
    share = share_known(message, facts)
    # This matches a question of keywords alone, such as "Locker number?".
    names_a_fact = share == 1 and keywords(message) == words_of(fold(message))
    # A tiny model has no tool that this could wrongly keep it from, so one shared word is enough.
    return "You told me" if names_a_fact or (share and _ABOUT_THE_SPEAKER.search(message)) else ""


def is_a_greeting(message: str) -> bool:
    """Detects a bare greeting. A small model that is given facts with one recites them and invents more."""
    return bool(_GREETING.fullmatch(message))


def with_the_speaker_last(question: Message) -> Message:
    """Moves a room's "… wrote:" after the message. Before it, a small model writes the next line of a log."""
    stamp = STAMP.match(question.content)
    if not (stamp and (label := _SPEAKER.match(question.content, stamp.end()))):
        return question
    text = f"{stamp[0]}{question.content[label.end() :]}"
    return replace(question, content=f"{text}\n\n(That was {label[1]}, writing to you.)")


def with_results_named(messages: Sequence[Message]) -> list[Message]:
    """Labels each tool result, because some chat templates show it as if the person had written it."""
    return [
        replace(each, content=f"Result of {each.answers.name}:\n{each.content}") if each.answers else each
        for each in messages
    ]


def with_receipts_as_notes(history: History) -> History:
    """Gives receipts the user's role. A model that reads them as its own answers writes false ones later."""
    return replace(history, exchanges=[_as_notes(each) for each in history.exchanges])


def for_a_tiny_model(history: History, context: str, current: Sequence[Message]) -> list[Message]:
    """Returns the messages with no receipts, and only the latest time stamp, which goes above the facts."""
    earlier = [
        replace(each, messages=[_without_stamp(message) for message in each.messages])
        for each in history.exchanges
        if not each.is_answered_by_code
    ]
    question, *steps = current
    stamp = STAMP.match(question.content)
    # The zone is removed, because a tiny model takes it for a fact: "Your locker is in Rome."
    time = _ZONE.sub("]", stamp[0]) if stamp else ""
    content = f"{time}\n{paragraphs(context, _without_stamp(question).content)}".lstrip()
    return replace(history, exchanges=earlier).messages([replace(question, content=content), *steps])


def _asks_to_be_reminded_now(message: str) -> bool:
    """Detects a question like "Remind me, what is…?", for which a small model would invent a time."""
    asks = len(message) <= LONGEST_MESSAGE and _REMIND_ME_WHAT.search(message)
    return bool(asks) and not asks_for_a_reminder(message)


def is_a_question(message: str) -> bool:
    return "?" in message or "？" in message or bool(_QUESTION_WORD.match(message))


def _is_an_order(message: str) -> bool:
    """Returns whether the message is an instruction, and not a question or a request for advice or
    writing."""
    return not _ASKS_FOR_WORK.search(message) and bool(
        _POLITE_REQUEST.search(message) or not is_a_question(message)
    )


def _asks_to_be_told(message: str) -> bool:
    """Returns whether the message is a short question that asks for no advice or action."""
    if len(message) > LONGEST_MESSAGE or _ASKS_FOR_WORK.search(message) or _POLITE_REQUEST.search(message):
        return False
    return is_a_question(message)


def share_known(message: str, facts: Sequence[str]) -> float:
    """Returns the largest share of the message's keywords that any one fact holds."""
    stemmer = Stemmer.Stemmer("en")
    asked = set(stemmer.stemWords([word for word in keywords(message) if word not in _NOT_THE_SUBJECT]))
    shared = (asked.intersection(stemmer.stemWords(keywords(fact))) for fact in facts)
    return max(map(len, shared), default=0) / max(len(asked), 1)


def _as_notes(exchange: Exchange) -> Exchange:
    if not exchange.is_answered_by_code:
        return exchange
    return replace(exchange, messages=[replace(message, role="user") for message in exchange.messages])


def _without_stamp(message: Message) -> Message:
    stamp = STAMP.match(message.content)
    return replace(message, content=message.content[stamp.end() :].lstrip()) if stamp else message
