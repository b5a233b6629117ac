"""What a task sets up, says and expects, and how its outcome is judged."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict
from sample_files import long_pdf, sales_workbook

ZONE = ZoneInfo("Europe/Rome")
RAW_TOOL_CALL = re.compile(r'<tool_call|"arguments"\s*:|"name"\s*:\s*"\w+"')


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ExpectedReminder(Strict):
    """Due in `minutes`, or at `time` in `days` days or on the next `weekday`, or repeating as `cron`."""

    text: str
    minutes: int | None = None
    time: str | None = None
    days: int = 0
    weekday: int | None = None
    """Monday is 0."""
    cron: str | None = None

    def matches(self, reminder: dict[str, Any], began: datetime, ended: datetime) -> bool:
        due = datetime.fromisoformat(reminder["dueAt"]).astimezone(ZONE)
        if not found(self.text, [reminder["text"]]) or bool(self.cron) != bool(reminder["cron"]):
            return False
        if self.cron:
            return bool(re.fullmatch(self.cron, reminder["cron"], re.IGNORECASE))
        if self.minutes:
            return began - timedelta(minutes=1) <= due - timedelta(minutes=self.minutes) <= ended
        days = (due.date() - began.date()).days
        is_the_day = days == self.days if self.weekday is None else due.weekday() == self.weekday and days < 8
        return is_the_day and f"{due:%H:%M}" == self.time


class Given(Strict):
    facts: list[str] = []
    reminders: dict[str, str] = {}
    """Each text with its time."""
    notes: dict[str, str] = {}
    """Each path with its content."""
    workbook_rows: int = 0
    """If set, the first message comes with `sales.xlsx`, which has this many rows."""
    pdf_facts: dict[int, str] = {}
    """If set, it comes with `handbook.pdf`, which has 120 pages, and these sentences on some."""

    def files(self) -> dict[str, bytes]:
        workbook = {"sales.xlsx": sales_workbook(self.workbook_rows)} if self.workbook_rows else {}
        return workbook | ({"handbook.pdf": long_pdf(120, self.pdf_facts)} if self.pdf_facts else {})


class Expected(Strict):
    """Every string is a regular expression, in any case. What is not named here must stay as it was."""

    answer: list[str] = []
    answer_lacks: list[str] = []
    cites: str = ""
    """The path of a document that is among the answer's sources."""
    facts: list[str] = []
    facts_gone: list[str] = []
    reminder: ExpectedReminder | None = None
    reminders_gone: list[str] = []
    notes: list[str] = []
    profile: dict[str, str] = {}


class Task(Strict):
    name: str
    kind: str
    given: Given = Given()
    conversations: list[list[str]]
    expect: Expected

    @property
    def wants_memory_changed(self) -> bool:
        return bool(self.expect.facts or self.expect.facts_gone)


class TaskSet(Strict):
    wiki: dict[str, str] = {}
    """The team's pages, by path."""
    needs_the_handbook: bool = False
    task: list[Task]

    @classmethod
    def read(cls, path: Path) -> "TaskSet":
        return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8")))


@dataclass(frozen=True)
class State:
    at: datetime
    facts: list[str]
    """Pinned ones too."""
    reminders: list[dict[str, Any]]
    notes: list[str]
    profile: dict[str, str | None]


def found(pattern: str, texts: list[str]) -> bool:
    return any(re.search(pattern, text, re.IGNORECASE | re.DOTALL) for text in texts)


def failures(expect: Expected, before: State, after: State, answers: list[str]) -> Iterator[str]:
    if any(map(RAW_TOOL_CALL.search, answers)):
        yield "a tool call was shown as an answer"
    yield from (f"the answer lacks {each}" for each in expect.answer if not found(each, answers[-1:]))
    yield from (f"the answer has {each}" for each in expect.answer_lacks if found(each, answers[-1:]))
    yield from _changes("fact", before.facts, after.facts, expect.facts, expect.facts_gone)
    yield from _changes("note", before.notes, after.notes, expect.notes, [])

    texts = [[each["text"] for each in state.reminders] for state in (before, after)]
    wanted = expect.reminder
    yield from _changes("reminder", *texts, [wanted.text] if wanted else [], expect.reminders_gone)
    for each in after.reminders:
        if wanted and each not in before.reminders and not wanted.matches(each, before.at, after.at):
            yield f"a reminder is set for {each['when']}"

    for field, value in after.profile.items():
        pattern = expect.profile.get(field)
        if not (found(pattern, [value or ""]) if pattern else value == before.profile[field]):
            yield f"{field} is {value}"


def citation_failures(expect: Expected, cited: list[str]) -> Iterator[str]:
    if expect.cites and not found(expect.cites, cited):
        yield f"the answer cites {cited or 'nothing'}"


def _changes(
    kind: str, before: list[str], after: list[str], wanted: list[str], unwanted: list[str]
) -> Iterator[str]:
    added = [each for each in after if each not in before]
    removed = [each for each in before if each not in after]
    yield from (f"no new {kind} has {each}" for each in wanted if not found(each, added))
    yield from (f"a {kind} still has {each}" for each in unwanted if found(each, after))
    if added and not wanted:
        yield f"a {kind} was added: {added[0]}"
    for each in removed:
        if not any(found(pattern, [each]) for pattern in unwanted):
            yield f"a {kind} was removed: {each}"
