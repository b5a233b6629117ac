from datetime import UTC, date, datetime

import pytest

from mercury_bot.search.relative_dates import periods_in
from mercury_bot.search.tokenizer import fold
from tests.memory.actions import found

WEDNESDAY = date(2026, 1, 7)


@pytest.mark.parametrize(
    ("queries", "first", "last"),
    [
        ("yesterday|ieri|gestern|ayer|ontem", "2026-01-06", "2026-01-06"),
        (
            "the day before yesterday|2 days ago|due giorni fa|vor zwei Tagen|avant-hier",
            "2026-01-05",
            "2026-01-05",
        ),
        (
            "last week|la settimana scorsa|letzte Woche|la semaine dernière|semana passada",
            "2025-12-29",
            "2026-01-04",
        ),
        ("this week|esta semana", "2026-01-05", "2026-01-11"),
        ("last month|el mes pasado|a month ago", "2025-12-01", "2025-12-31"),
        ("last Wednesday|mercoledì scorso", "2025-12-31", "2025-12-31"),
    ],
)
def test_periods(queries, first, last):
    for query in queries.split("|"):
        periods, _ = periods_in(fold(f"what about {query}?"), WEDNESDAY, is_french=False)
        assert periods == [(date.fromisoformat(first), date.fromisoformat(last))], query


def test_hier_is_yesterday_only_in_french():
    assert [len(periods_in("hier", WEDNESDAY, is_french)[0]) for is_french in (True, False)] == [1, 0]


@pytest.mark.parametrize(("zone", "meal"), [("Pacific/Auckland", "rice"), ("America/Los_Angeles", "soup")])
async def test_yesterday_is_read_in_the_persons_zone(alice, time_machine, zone, meal):
    for day, eaten in ((5, "soup"), (6, "rice")):
        time_machine.move_to(datetime(2026, 1, day, 9, tzinfo=UTC))
        await alice.say(f"Lunch was {eaten}", eaten)
        await alice.call("POST", "/memory/facts", {"text": f"I had {eaten} for lunch", "keepBoth": True})
    time_machine.move_to(datetime(2026, 1, 7, 7, tzinfo=UTC))  # It is still the 6th in Los Angeles.
    await alice.call("PATCH", "/me", {"timeZone": zone})
    hits = (await alice.get("/conversations/search", q="lunch yesterday"))["hits"]
    assert hits[0]["content"] == f"Lunch was {meal}"
    assert await found(alice, "what did I tell you yesterday") == [f"I had {meal} for lunch"]
