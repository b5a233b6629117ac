"""Page paths and their categories: pending, pinned, archive or, for any other path, topics."""

import re

INDEX = "index.md"
PENDING = "pending"
PINNED = "pinned"
GENERAL = "general"
JOURNAL = "journal"
TOPICS = "topics/"
ARCHIVE = "archive/"
RETRACTED = f"{ARCHIVE}retracted"

MOST_FACTS_ON_A_PAGE = 100
MOST_CHARS_ON_A_PAGE = 12_000
LONGEST_SLUG = 40
_PART = re.compile(r"(?:\.[0-9]+)?\.md$", re.IGNORECASE)
_SPECIAL_PAGE = re.compile(rf"({PENDING}|{PINNED})(?:-[0-9]+)?(?:\.[0-9]+)?\.md", re.IGNORECASE)


def part(base_name: str, number: int) -> str:
    """Returns the path of one part of a page. A long page continues in `NAME.2.md`, and so on."""
    return f"{base_name}.md" if number == 1 else f"{base_name}.{number}.md"


def base_name_of(path: str) -> str:
    return _PART.sub("", path)


def category_of(path: str) -> str:
    """Returns `PENDING`, `PINNED`, `ARCHIVE` or `TOPICS`. A bullet typed into the index is pending."""
    if path == INDEX:
        return PENDING
    if found := _SPECIAL_PAGE.fullmatch(path):
        return found[1].lower()
    return ARCHIVE if path.startswith(ARCHIVE) else TOPICS


def topic_of(path: str) -> str:
    return base_name_of(path).removeprefix(ARCHIVE).removeprefix(TOPICS)


def page_id(path: str) -> str:
    return f"doc:{path.removeprefix(TOPICS)[: -len('.md')]}"


def slug(name: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", name.lower()))[:LONGEST_SLUG].strip("-")
