"""What the model is given for a turn besides the conversation: its prompt, memory and tools.

A capable model reads memory once, in the system prompt, and searches for more. A small one does not search,
and one without tools cannot, so for them the facts are looked up for each message and put just before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from mercury_bot.conversations import History
from mercury_bot.memory import Visit
from mercury_bot.memory.intent import off_the_loop
from mercury_bot.memory.prompt_section import PromptSection, write_page
from mercury_bot.memory.recall import count_offered, look_up
from mercury_bot.memory.sessions.opening import OPENING, Cues, Opening, choose_opening, keep_opening
from mercury_bot.models import Traits
from mercury_bot.plugins.loading import Offer, Plugins
from mercury_bot.turn import hints
from mercury_bot.turn.context import Parts
from mercury_bot.turn.prompt import AS_A_CREWMATE, ENGLISH, WITH_FACTS_IN_BRIEF, Prompt, system_prompt
from mercury_bot.util.text import paragraphs

CONTINUATION_CHARS = 600
# In a smaller window, the rules and the memory tools would leave no room for the conversation.
ROOM_FOR_MEMORY_TOOLS = 3500
# More facts than this distract a small model.
MOST_FACTS_FOR_A_SMALL_MODEL, MOST_FACTS = 8, 40


@dataclass(frozen=True)
class Briefing:
    visit: Visit
    opening: Opening
    traits: Traits | None
    looked_up: Sequence[str] = ()
    """The keys of the facts that were found for this message."""
    asked: hints.Asked = field(default_factory=hints.Asked)
    """Worked out for a small model alone."""
    has_files: bool = False
    is_for_a_crewmate: bool = False

    @property
    def has_room(self) -> bool:
        """For more tools than the plugins'."""
        return _has_recall(self.traits)

    @property
    def is_small(self) -> bool:
        return self.traits is not None and self.traits.is_small

    @property
    def is_tiny(self) -> bool:
        return self.traits is not None and self.traits.is_tiny

    def offer(self, plugins: Plugins) -> Offer | None:
        """None for a model that calls no tools."""
        if self.traits and not self.traits.calls_tools:
            return None
        return plugins.offered_to(
            self.visit.caller.roles, self.visit.settings if self.has_room else None, self.visit.caller
        )

    async def prompt(self, offer: Offer | None) -> Prompt:
        visit, is_brief = self.visit, _is_brief(self.traits)
        rules = system_prompt(visit.caller, offer, visit.settings.enabled, is_brief, self.is_small)
        # A small model copies ids into its answer, so it gets them only when it may have to correct a fact.
        with_ids = offer is not None and offer.lists("correct")
        if with_ids:  # it reads them in full, which is what amending one needs
            visit.opened.update(self.looked_up)

        def write(page: PromptSection) -> Prompt:
            if self.is_for_a_crewmate:
                return Prompt(paragraphs(f"{rules}\n{AS_A_CREWMATE}", page.standing()))
            facts = page.facts(self.looked_up, with_ids)
            if is_brief:
                memory, note = paragraphs(WITH_FACTS_IN_BRIEF if facts else "", page.bare_rules()), ""
            elif self.is_small:
                # Its server reads slowly, and reads the tools again whenever the system text changes.
                memory, note = page.rules(), page.last_note()
            else:
                memory, note = page.whole(), ""
            texts = page.texts(self.looked_up)
            hint, start = self._hint(offer, texts), self._answer_start(offer, texts)
            return Prompt(paragraphs(rules, memory), note, facts, hint, self.traits, start)

        return await write_page(visit, self.opening, write)

    def _hint(self, offer: Offer | None, facts: Sequence[str]) -> str:
        if not self.is_small or self.has_files or (self.is_tiny and not offer):
            return ""
        if tool := hints.tool_for(self.visit.typed, facts):
            return hints.USE_TOOL.format(tool) if offer and offer.lists(tool) else ""
        return hints.ANSWER_FROM_FACTS if hints.is_answered_by(facts, self.visit.typed) else ""

    def _answer_start(self, offer: Offer | None, facts: Sequence[str]) -> str:
        caller = self.visit.caller
        if not self.is_tiny or offer or self.has_files or caller.room or caller.catalog.locale != ENGLISH:
            return ""
        return hints.answer_start(self.visit.typed, facts)


async def brief(parts: Parts, visit: Visit, traits: Traits, history: History, has_files: bool) -> Briefing:
    if traits.calls_tools:
        await parts.plugins.mcp.prepare(visit.caller, parts.logins)
    last_said = (
        m.content.partition("\n")[2] if m.role == "user" else m.content
        for e in history.exchanges[-1:]
        for m in e.messages
    )
    continuation = (" ".join(last_said) or history.summary)[:CONTINUATION_CHARS]
    if not (opening := _kept_opening(visit)):
        await parts.sessions.notes_written(visit.memory.space)
        title = await visit.transcript.title() if visit.transcript and history.exchanges else None
        cues = Cues(visit.typed, continuation, title or "") if _searches_memory(traits) else None
        await keep_opening(visit, opening := await choose_opening(visit, cues))
    looked_up = await _look_up(visit, traits, [visit.typed, continuation])
    await count_offered(visit, looked_up)
    asked = hints.Asked()
    if traits.is_small:
        asked = await off_the_loop(hints.Asked.in_message, visit.typed)
        said = (message.content for each in history.exchanges for message in each.messages)
        if has_files or visit.is_scheduled or any("://" in text or "www." in text for text in said):
            asked = replace(asked, names_the_web=True)
    return Briefing(visit, opening, traits, looked_up, asked, has_files)


async def current_briefing(visit: Visit, question: str = "") -> Briefing:
    """This session's, or that of one which started now. Nothing is stored, and no model is loaded."""
    traits = visit.model.known_traits
    cues = Cues("", "", "") if _searches_memory(traits) else None
    opening = _kept_opening(visit) or await choose_opening(visit, cues)
    return Briefing(visit, opening, traits, await _look_up(visit, traits, [question]))


async def preview(parts: Parts, visit: Visit) -> str:
    briefing = await current_briefing(visit)
    prompt = await briefing.prompt(briefing.offer(parts.plugins))
    return paragraphs(prompt.system, prompt.before_conversation, prompt.before_question)


async def _look_up(visit: Visit, traits: Traits | None, queries: Sequence[str]) -> list[str]:
    if not (traits and visit.settings.enabled) or _searches_memory(traits):
        return []
    if traits.is_small and hints.is_a_greeting(queries[0]):
        return []
    is_limited = traits.is_small or _is_brief(traits)
    return await look_up(visit, queries, MOST_FACTS_FOR_A_SMALL_MODEL if is_limited else MOST_FACTS)


def _kept_opening(visit: Visit) -> Opening | None:
    if not visit.settings.enabled:
        return Opening()
    return OPENING.validate_python(visit.session.opening) if visit.session and visit.session.opening else None


def _is_brief(traits: Traits | None) -> bool:
    return traits is not None and (traits.is_tiny or traits.input_tokens < ROOM_FOR_MEMORY_TOOLS)


def _has_recall(traits: Traits | None) -> bool:
    return traits is None or (traits.calls_tools and not _is_brief(traits))


def _searches_memory(traits: Traits | None) -> bool:
    return _has_recall(traits) and not (traits and traits.is_small)
