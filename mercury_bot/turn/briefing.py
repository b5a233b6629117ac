"""What the model reads before the conversation: who it is, and what memory has for this session."""

from dataclasses import dataclass

from mercury_bot.conversations import History
from mercury_bot.memory import Visit
from mercury_bot.memory.front_page import crewmates_page, front_page
from mercury_bot.memory.opening import OPENING, Cues, Opening, choose_opening, keep_opening
from mercury_bot.models import Traits
from mercury_bot.plugins.loading import Offer, Plugins
from mercury_bot.turn.parts import Parts
from mercury_bot.turn.prompt import AS_A_CREWMATE, system_prompt

CONTINUATION_CHARS = 600
# In a smaller window, the rules and the memory tools would leave no room for the conversation.
ROOM_FOR_MEMORY_TOOLS = 3500


@dataclass(frozen=True)
class Briefing:
    visit: Visit
    opening: Opening
    traits: Traits | None
    is_for_a_crewmate: bool = False

    @property
    def has_room(self) -> bool:
        """For more tools than the plugins'."""
        return _has_recall(self.traits)

    def offer(self, plugins: Plugins) -> Offer | None:
        """None for a model that calls no tools."""
        if self.traits and not self.traits.calls_tools:
            return None
        return plugins.offered_to(
            self.visit.caller.roles,
            self.visit.settings if _has_recall(self.traits) else None,
            self.visit.caller,
        )

    async def system_prompt(self, offer: Offer | None) -> str:
        visit, is_brief = self.visit, _is_brief(self.traits)
        rules = system_prompt(visit.caller, offer, visit.settings.enabled and not is_brief, is_brief)
        if self.is_for_a_crewmate:
            return f"{rules}\n{AS_A_CREWMATE}\n\n{await crewmates_page(visit)}"
        page = await front_page(visit, self.opening, _has_recall(self.traits), is_brief)
        return f"{rules}\n\n{page}" if page else rules


async def brief(parts: Parts, visit: Visit, traits: Traits, history: History) -> Briefing:
    """Memory is searched on a session's first turn, and never again unless the model asks."""
    if traits.calls_tools:
        await parts.plugins.mcp.prepare(visit.caller, parts.logins)
    if not (opening := _kept_opening(visit)):
        await parts.sessions.notes_written(visit.memory.space)
        last_said = (
            m.content.partition("\n")[2] if m.role == "user" else m.content
            for e in history.exchanges[-1:]
            for m in e.messages
        )
        title = await visit.transcript.title() if visit.transcript and history.exchanges else None
        cues = Cues(visit.typed, (" ".join(last_said) or history.summary)[:CONTINUATION_CHARS], title or "")
        await keep_opening(visit, opening := await choose_opening(visit, cues, _has_recall(traits)))
    return Briefing(visit, opening, traits)


async def current_briefing(visit: Visit) -> Briefing:
    """This session's, or that of one which started now. Nothing is stored, and no model is loaded."""
    traits = visit.model.known_traits
    opening = _kept_opening(visit) or await choose_opening(visit, Cues("", "", ""), _has_recall(traits))
    return Briefing(visit, opening, traits)


async def preview(parts: Parts, visit: Visit) -> str:
    briefing = await current_briefing(visit)
    return await briefing.system_prompt(briefing.offer(parts.plugins))


def _kept_opening(visit: Visit) -> Opening | None:
    if not visit.settings.enabled:
        return Opening()
    return OPENING.validate_python(visit.session.opening) if visit.session and visit.session.opening else None


def _is_brief(traits: Traits | None) -> bool:
    return traits is not None and (traits.is_tiny or traits.input_tokens < ROOM_FOR_MEMORY_TOOLS)


def _has_recall(traits: Traits | None) -> bool:
    return traits is None or (traits.calls_tools and not _is_brief(traits))
