"""Choosing a fact's page with no model: a subject gets a page once several facts open with it."""

from collections import Counter
from collections.abc import Sequence

from mercury_bot.library import Fact, Library, layout, page
from mercury_bot.memory.keywords import keywords

MOST_TOPICS = 60
FACTS_FOR_A_TOPIC = 3
_GENERAL = layout.TOPICS + layout.GENERAL


class Topics:
    def __init__(self, library: Library, arriving: Sequence[Fact] = ()) -> None:
        pages = sorted(path for path in library.pages if layout.shelf_of(path) == layout.TOPICS)
        self._stems = {layout.topic_of(path).lower(): layout.stem_of(path) for path in pages}
        general = [path for path in pages if layout.stem_of(path) == _GENERAL]
        newest = max(general, key=lambda path: (len(path), path), default="")
        self._unsorted = [fact for fact in page.facts_in(library.pages.get(newest, ())) if fact.is_live]
        self._subjects = Counter(_subject(fact) for fact in (*self._unsorted, *arriving) if fact.is_live)

    def regrouped(self) -> list[Fact]:
        """Facts that were filed before their subject had a page."""
        return [
            fact
            for fact in self._unsorted
            if self._subjects[_subject(fact)] >= FACTS_FOR_A_TOPIC and self.stem_for(fact) != _GENERAL
        ]

    def stem_for(self, fact: Fact) -> str:
        subject = _subject(fact)
        wanted = layout.slug(fact.topic or "") or (
            subject if self._subjects[subject] >= FACTS_FOR_A_TOPIC else ""
        )
        if wanted and len(self._stems) < MOST_TOPICS:
            self._stems.setdefault(wanted, layout.TOPICS + wanted)
        names = (wanted, *map(layout.slug, keywords(fact.text)))
        return next((self._stems[name] for name in names if name in self._stems), _GENERAL)


def _subject(fact: Fact) -> str:
    return next((layout.slug(word) for word in keywords(fact.text) if len(word) > 2 and word.isalpha()), "")
