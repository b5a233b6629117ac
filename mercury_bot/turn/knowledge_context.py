"""What a turn brings of the team's documents: the passages that ride with a message, and their citations."""

from dataclasses import dataclass

from mercury_bot.conversations import History
from mercury_bot.knowledge import relevance
from mercury_bot.knowledge.api import PATIENCE_SECONDS, Knowledge
from mercury_bot.knowledge.for_model import CITE, framed, plain
from mercury_bot.knowledge.passages import Passage
from mercury_bot.memory import intent
from mercury_bot.models import Traits, estimate_tokens
from mercury_bot.people import Audience
from mercury_bot.search.tokenizer import keywords
from mercury_bot.turn import small_models

MOST_PASSAGES, MOST_FOR_A_SMALL_MODEL, MOST_FOR_A_TINY_MODEL = 5, 3, 1
SHARE_OF_THE_WINDOW = 1 / 3
# A model that can search for itself waits only this long for the embedder.
SHORT_PATIENCE_SECONDS = 4
MOST_WORDS_IN_A_FOLLOW_UP = 3
LONGEST_EARLIER_QUESTION = 300
MAY_NOT_MATTER = "They were found by a search for the next message. Ignore those that do not bear on it."
FROM_PASSAGES = (
    "(Answer in one or two sentences from the documents above, in the language of the question. "
    "If they do not say, answer that you did not find it in the team's documents.)"
)
NONE_FOUND = (
    "(The team's documents have nothing on this. If it is a question about the company or its rules, say "
    "that you did not find it there, and do not guess.)"
)


@dataclass(frozen=True)
class KnowledgeContext:
    source_names: tuple[str, ...] = ()
    """The sources that this audience may read and that hold anything."""
    passages: tuple[Passage, ...] = ()
    was_searched: bool = False

    def text_for(self, traits: Traits | None) -> str:
        if not self.passages:
            return ""
        if traits and (traits.is_small or traits.is_tiny):
            return plain(self.passages)
        return f"{framed(self.passages)}\n{MAY_NOT_MATTER} {CITE}"

    def hint_for(self, message: str) -> str:
        """Returns what a model that cannot be relied on to search is told after a question."""
        if not (self.was_searched and small_models.is_a_question(message)):
            return ""
        return FROM_PASSAGES if self.passages else NONE_FOUND


async def still_readable(knowledge: Knowledge, audience: Audience, history: History | None) -> History | None:
    """Returns None for a cached history whose tool results the audience may no longer read, or that quote a
    passage which has gone. The archive, from which it is then rebuilt, has only what people were shown."""
    if not history or (history.is_for_the_team_only and not audience.may_read_team):
        return None
    readable = {each.id for each in await knowledge.with_ids(history.passages)} if history.passages else set()
    return history if readable == history.passages else None


async def look_up(knowledge: Knowledge, history: History, traits: Traits, message: str) -> KnowledgeContext:
    sources = [each for each in await knowledge.sources() if each.passages]
    earlier = {*history.passages, *(cited for exchange in history.exchanges for cited in exchange.cited)}
    if sources or earlier:
        knowledge.citations.give(await knowledge.with_ids(earlier) if earlier else ())
    names = tuple(each.name for each in sources)
    if not sources or await intent.off_the_loop(intent.is_small_talk, message):
        return KnowledgeContext(names)
    most = (
        MOST_FOR_A_TINY_MODEL
        if traits.is_tiny
        else MOST_FOR_A_SMALL_MODEL
        if traits.is_small
        else MOST_PASSAGES
    )
    can_search = small_models.is_trusted_with_tools(traits)
    enough = relevance.LIKELY if not can_search and small_models.is_a_question(message) else relevance.CLEAR
    patience = SHORT_PATIENCE_SECONDS if can_search else PATIENCE_SECONDS
    found = await knowledge.clear_matches(sources, message, most, patience, enough)
    if not found and (before := _question_followed_up(history, message)):
        found = await knowledge.clear_matches(sources, f"{before} {message}", most, patience, enough)
    room, fitting = traits.input_tokens * SHARE_OF_THE_WINDOW, []
    for passage in found:
        if (room := room - estimate_tokens(passage.text)) >= 0:
            fitting.append(passage)
    knowledge.citations.give(fitting)
    return KnowledgeContext(names, tuple(fitting), was_searched=True)


def _question_followed_up(history: History, message: str) -> str:
    """A short question such as "And for part-timers?" is about the one before it."""
    is_short = len(message) < LONGEST_EARLIER_QUESTION and len(keywords(message)) <= MOST_WORDS_IN_A_FOLLOW_UP
    if not (is_short and history.exchanges and small_models.is_a_question(message)):
        return ""
    last = history.exchanges[-1]
    return last.messages[0].content.partition("\n")[2][:LONGEST_EARLIER_QUESTION] if last.cited else ""
