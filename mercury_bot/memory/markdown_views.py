"""Renders memory as Markdown, for a person to read in any chat."""

from collections.abc import Iterable, Sequence

from mercury_bot.memory import recall
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.footnotes import Footnotes
from mercury_bot.memory.instruction_files import instruction_files
from mercury_bot.memory.overview import Overview, overview
from mercury_bot.memory.pages import Fact
from mercury_bot.memory.records import FactRecord, PageRecord, SessionRecord, open_record, title_of
from mercury_bot.util.text import escape_markdown, fenced_code, one_line, paragraphs

MOST_ROWS = 100
MOST_SESSIONS = 20
NEWEST_FACTS = 10


class MarkdownViews:
    SECTIONS = ("stats", "pins", "topics", "sessions", "lineage", "retired", "journal", "files")

    def __init__(self, memory: MemoryAccess) -> None:
        self._memory = memory
        self._say = memory.caller.say
        self._footnotes = Footnotes(memory.caller.catalog, memory.caller.time_zone)

    async def overview(self) -> str:
        summary, say = await overview(self._memory), self._say
        ended = [each.entry.ended for each in summary.sessions]
        retired = [fact.at for fact in summary.retired]
        stale = self._memory.caller.catalog.say_count(
            "{count} is stale", "{count} are stale", len(summary.stale)
        )
        journal = "" if self._memory.settings.journal else say("Off")
        rows = [
            self._row(
                say("Facts"), [fact.at for fact in summary.facts], state=stale if summary.stale else ""
            ),
            self._row(
                say("Pinned rules"), [pin.at for pin in summary.pins], "pins", self._pinned_size(summary)
            ),
            self._row(say("Topics"), [facts[0].at for facts in summary.topics.values()], "topics"),
            self._row(say("Sessions"), ended, "sessions"),
            self._row(say("Journal"), [line.at for line in summary.journal], "journal", journal),
            *([self._row(say("Retired"), retired, "retired")] if retired else []),
            "- " + say("Instruction files") + f": {len(summary.files)} · `/memory files`",
        ]
        how = say(
            "To save something, write `remember:` and a fact, or `pin this:` and a rule. After `/memory`, "
            "write `search WORDS`, `open ID`, `correct ID TEXT`, `retire ID`, `restore ID`, `pin ID`, "
            "`unpin ID`, `erase ID` or `stats`."
        )
        newest = self._facts(summary.facts[:NEWEST_FACTS])
        return paragraphs(newest, "\n".join(rows), *self._warnings(summary), how)

    async def of_the_team(self) -> str:
        how = self._say(
            "To add to the team's memory, write `Remember for the team:` and a fact. To search it, send "
            "`/memory team WORDS`. Its ids work with `/memory` like your own."
        )
        return paragraphs(self._or_nothing(self._facts((await overview(self._memory)).facts)), how)

    async def section(self, name: str) -> str:
        """Renders the section called `name`, which is one of `SECTIONS`."""
        views = {
            "stats": self._stats,
            "pins": self._pins,
            "topics": self._topics,
            "sessions": self._sessions,
            "lineage": self._sessions,
            "retired": self._retired,
            "journal": self._journal,
            "files": self._files,
        }
        return views[name](await overview(self._memory))

    async def search(self, query: str) -> str:
        found = await recall.search(self._memory, query)
        files = await self._memory.store.read(lambda _: instruction_files(self._memory))
        rows = [self._line(each.record, title_of(each.record.text)) for each in found.pointers]
        wanted = query.casefold()
        rows += [
            f"- {escape_markdown(each.path)}:{number} {escape_markdown(title_of(line))}"
            for each in files
            for number, line in enumerate(each.text.splitlines(), 1)
            if wanted in line.casefold()
        ]
        caveat = "" if found.by_meaning else self._words_only()
        return paragraphs("\n".join(rows[:MOST_ROWS]) or self._say("Nothing matches."), caveat)

    async def record(self, record_id: str) -> str:
        match record := await open_record(self._memory, record_id):
            case FactRecord(use=use):
                counts = self._say(
                    "Offered: {offered}. Opened: {opened}. Cited: {cited}.",
                    offered=use.offered,
                    opened=use.opened,
                    cited=use.cited,
                )
                return paragraphs(f"`{record.id}`", _block(record.text), self._notes(record), counts)
            case SessionRecord(entry=entry):
                note = fenced_code(entry.note) if entry.note else ""
                return paragraphs(f"`{record.id}` {self._notes(record)}", _block(entry.summary), note)
            case PageRecord():
                live = "\n".join(self._line(each, each.text) for each in record.facts if each.fact.is_live)
                parts = escape_markdown(", ".join(record.other_parts))
                return paragraphs(
                    self._or_nothing(live), parts and self._say("It goes on in {ids}.", ids=parts)
                )

    def _stats(self, summary: Overview) -> str:
        say = self._say
        numbers = {
            say("Facts"): len(summary.facts),
            say("Waiting to be filed"): len(summary.pending),
            say("Stale"): len(summary.stale),
            say("Archived"): len(summary.archived),
            say("In the history"): summary.history,
            say("Topics"): len(summary.topics),
            say("Pinned rules"): f"{len(summary.pins)} · {self._pinned_size(summary)}",
            say("Sessions"): len(summary.sessions),
            say("Last maintenance"): f"{self._maintained(summary)} · `/memory tidy`",
        }
        return paragraphs(
            "\n".join(f"- {name}: {value}" for name, value in numbers.items()),
            *self._warnings(summary),
        )

    def _pins(self, summary: Overview) -> str:
        return self._or_nothing(
            paragraphs(self._facts(summary.pins, whole=True), self._pinned_size(summary))
            if summary.pins
            else ""
        )

    def _topics(self, summary: Overview) -> str:
        rows = (
            self._row(escape_markdown(page_id), [fact.at for fact in facts])
            for page_id, facts in summary.topics.items()
        )
        return self._or_nothing("\n".join(rows))

    def _retired(self, summary: Overview) -> str:
        rows = self._or_nothing(self._facts(summary.retired[:MOST_ROWS]))
        return paragraphs(rows, self._older(len(summary.retired) - MOST_ROWS))

    def _sessions(self, summary: Overview) -> str:
        rows = (f"- `{each.id}` {self._notes(each)}" for each in summary.sessions[:MOST_SESSIONS])
        return paragraphs(
            self._or_nothing("\n".join(rows)), self._older(len(summary.sessions) - MOST_SESSIONS)
        )

    def _journal(self, summary: Overview) -> str:
        rows = (
            f"- {self._footnotes.date(line.at)}: {_inline(line.text)}" for line in summary.journal[:MOST_ROWS]
        )
        off = ""
        if not self._memory.settings.journal:
            off = self._say("To turn the journal on, send `/config memory.journal on`.")
        return paragraphs(
            self._or_nothing("\n".join(rows)), self._older(len(summary.journal) - MOST_ROWS), off
        )

    def _files(self, summary: Overview) -> str:
        shown = (
            paragraphs(
                f"**{escape_markdown(each.path)}**",
                self._say(each.error) if each.error else fenced_code(each.text),
            )
            for each in summary.files
        )
        return self._or_nothing(paragraphs(*shown))

    def _pinned_size(self, summary: Overview) -> str:
        return self._say(
            "{size} of {limit} characters",
            size=summary.pinned_chars,
            limit=self._memory.settings.pinned_limit,
        )

    def _row(self, name: str, moments: Sequence[int], verb: str = "", state: str = "") -> str:
        newest = self._footnotes.date(max(moments)) if moments else ""
        return " · ".join(
            filter(None, (f"- {name}: {len(moments)}", newest, state, verb and f"`/memory {verb}`"))
        )

    def _line(self, record: FactRecord | SessionRecord, text: str) -> str:
        since = record.stale_since if isinstance(record, FactRecord) else None
        stale = "" if since is None else f" ({self._footnotes.stale(since)})"
        return f"- `{record.id}` {_inline(text)}{stale}"

    def _maintained(self, summary: Overview) -> str:
        return self._footnotes.time(summary.maintained_at) if summary.maintained_at else "–"

    def _older(self, count: int) -> str:
        return self._say("Older ones, not shown here: {count}.", count=count) if count > 0 else ""

    def _facts(self, facts: Iterable[Fact], whole: bool = False) -> str:
        return "\n".join(
            f"- `{fact.id}` {_inline(fact.text if whole else title_of(fact.text))}" for fact in facts
        )

    def _notes(self, record: FactRecord | SessionRecord) -> str:
        return escape_markdown(" · ".join(self._footnotes.of(record)))

    def _warnings(self, summary: Overview) -> list[str]:
        embeddings = self._memory.store.embeddings
        unreadable = (
            self._say(
                "{path} cannot be read. Save it as UTF-8 text of at most 1 MB.", path=escape_markdown(path)
            )
            for path in summary.unreadable
        )
        return [*unreadable, *([self._words_only()] if embeddings.is_off or embeddings.problem else [])]

    def _words_only(self) -> str:
        return self._say("Search by meaning is not available, so only words are matched.")

    def _or_nothing(self, text: str) -> str:
        return text or self._say("There is nothing here yet.")


def _inline(text: str) -> str:
    return escape_markdown(one_line(text))


def _block(text: str) -> str:
    """Quotes or fences the text, so that it is not rendered as a heading or a list."""
    return fenced_code(text) if "\n" in text else text and f"“{escape_markdown(text)}”"
