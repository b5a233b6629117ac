import asyncio
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mercury_bot.search import Document, EmbeddingService, FactIndex, MessageIndex
from mercury_bot.settings.schema import MemorySettings
from mercury_bot.util import clock

TEXTS = {
    "We deployed the API on port 4100": ["deploying", "4100", "api", "What is deployed on the port?"],
    "Zoë's café is in Łódź": ["zoe", "CAFE", "lodz", "cafe\u0301"],
    "Die Häuser der Krankenversicherung": ["Wo ist das Haus?", "Versicherung", "hauser"],
    "Lavoro con i gatti": ["gatto", "Qual è il mio lavoro?"],
    "我的猫住在北京": ["北京", "猫叫什么"],
    "東京タワーが好きです": ["タワー", "ﾀﾜｰ"],
    "ฉันชอบกินมะม่วง": ["มะม่วง"],
    "서울에서 일합니다": ["서울"],
    "Я купил красную машину": ["машина", "красный"],
    "मुझे किताबें पसंद हैं": ["किताब"],
    "أحب الكِتَاب ٧٧": ["كتاب", "77"],
    "To be or not to be": ["or not to be", '"to be"'],
    "I write C++ and Go 🚀": ["c++", "go", "🚀", "++"],
    "My son has two bikes": ["son", "two", "son birthdays"],
}


@pytest.mark.parametrize(("query", "text"), [(query, text) for text in TEXTS for query in TEXTS[text]])
async def test_every_script_and_form_is_found(words_only, facts, found, query, text):
    assert await found(facts(words_only, *TEXTS), query) == [text]


@pytest.mark.parametrize(
    "query", ["xqzzy", "What is the capital of Peru?", "这是什么", "410", "", " ", "\ud800\0"]
)
async def test_a_query_that_matches_nothing_returns_nothing(words_only, facts, found, query):
    assert await found(facts(words_only, *TEXTS), query) == []


async def test_a_long_query_is_cut(words_only, facts, found):
    index = facts(words_only, "apples", "pears")
    assert await found(index, "apples " + "z" * 100_000 + " pears") == ["apples"]


async def test_exact_text_comes_first_and_scores_are_reciprocal_ranks(words_only, facts):
    index = facts(words_only, "wine, red", "She drinks red wine on most evenings", "a bored wine merchant")
    ranking = await index.search("red wine", 2, language="en", patience=1)
    assert [hit.reasons for hit in ranking.hits] == [("exact", "words"), ("words",)]
    assert ranking.hits[0].key.startswith("She")
    assert sum(hit.score for hit in ranking.hits) == pytest.approx(2 / 61 + 1 / 62)
    assert not ranking.by_meaning


async def test_age_only_breaks_ties(words_only, found):
    index = FactIndex(words_only, "s")
    index.put(Document("new", "peanut butter", 9 * 10**11))
    index.put(Document("old", "peanut sauce", 10**11))
    index.put(Document("oldest", "allergy: peanut", 0))
    assert await found(index, "peanut allergy") == ["oldest", "new", "old"]


async def test_usage_reorders_matches_and_adds_none(words_only, facts, found):
    index = facts(words_only, "tea at noon in the garden", "tea time", "coffee")
    assert await found(index, "tea") == ["tea time", "tea at noon in the garden"]
    usage = {"tea at noon in the garden": 1.0, "coffee": 9.0, "gone": 3.0}
    assert await found(index, "tea", usage=usage) == ["tea at noon in the garden", "tea time"]


@pytest.mark.parametrize(
    "date",
    ["on 8 May 2023", "May 8th, 2023", "in May", "2023-05-08", "am 8. Mai", "2023年5月8日", "8.5.2023"],
)
async def test_a_named_date_favours_what_was_said_then(words_only, found, date):
    index = FactIndex(words_only, "s")
    for month in (2, 5, 9):
        index.put(Document(str(month), "dinner", clock.of(datetime(2023, month, 8, 12, tzinfo=UTC))))
    assert (await found(index, f"dinner {date}"))[0] == "5"


async def test_messages_are_ranked_by_speaker_and_surroundings(words_only, found):
    index = MessageIndex(words_only, "s")
    index.put(Document("question", "Where did you spend the holiday?", 0, "Ann", thread=1))
    index.put(Document("other thread", "Porto was lovely.", 0, "Cy", thread=2))
    index.put(Document("answer", "Lisbon, with friends.", 0, "Bob", thread=1))
    index.put(Document("bob", "I adore jazz.", clock.DAY, "Bob", thread=1))
    index.put(Document("cy", "I adore jazz.", 2 * clock.DAY, "Cy", thread=2))
    assert set(await found(index, "holidays")) == {"question", "answer"}
    assert (await found(index, "Does Bob like jazz?"))[0] == "bob"
    assert await found(index, "What was said on 3 January 1970?") == ["cy"]
    index.remove("question")
    assert await found(index, "holidays") == []


@pytest.mark.parametrize("kind", [FactIndex, MessageIndex])
async def test_searching_while_another_thread_writes(words_only, found, kind):
    index = kind(words_only, "s")
    index.put(Document("kept", "the lighthouse", 0))
    # While only one text has "boat", that word is as rare as "lighthouse", and the newer text wins the tie.
    for number in range(20):
        index.put(Document(str(number), "boat at anchor", 0, thread=1))

    def churn():
        for number in range(3000):
            index.put(Document(str(number % 20), f"boat {number}", number, thread=1))

    writing = asyncio.create_task(asyncio.to_thread(churn))
    while not writing.done():
        assert (await found(index, "lighthouse boat"))[0] == "kept"
    await writing
    assert len(index) == 21
    assert await found(index, "2999") == ["19"]
    assert await found(index, "1999") == []


@settings(max_examples=40)
@given(st.sampled_from([FactIndex, MessageIndex]), st.text(), st.text(min_size=1), st.text(max_size=3))
def test_any_text_is_found_by_itself(kind, other, text, language):
    index = kind(EmbeddingService(MemorySettings(embedding_model="none"), None, {}), "s")
    index.put(Document("other", other, 0, other, 1))
    index.put(Document("it", f"x {text}", 0, text, 1))
    ranking = asyncio.run(index.search(f"x {text}", 5, language=language, patience=0))
    assert "it" in [hit.key for hit in ranking.hits]


def test_the_package_loads_neither_torch_nor_chroma():
    code = "import sys, mercury_bot.search; sys.exit(bool({'torch', 'chromadb'} & sys.modules.keys()))"
    subprocess.run([sys.executable, "-c", code], check=True)
