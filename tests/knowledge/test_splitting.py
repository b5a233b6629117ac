import pytest
from hypothesis import given
from hypothesis import strategies as st

from mercury_bot.knowledge.splitting import MOST_CHARS, split_document


def test_a_passage_carries_its_headings_and_code_is_no_heading():
    text = "# Guide\nIntro.\n\n## Leave\n### Parents\nTwelve weeks.\n"
    text += "```sh\n# not a heading\n```\nPay\n---\nMonthly."
    title, passages = split_document(text)
    assert title == "Guide"
    assert [(each.location, each.headings, each.text) for each in passages] == [
        ("Guide", "", "Intro."),
        ("Parents", "Leave › Parents", "Twelve weeks.\n\n```sh\n# not a heading\n```"),
        ("Pay", "Pay", "Monthly."),
    ]


def test_a_page_is_the_location_and_keeps_the_heading_of_the_page_before():
    _, passages = split_document(
        "[Page 1]\n# Report\n## Costs\nRent.\n\n[Page 2]\nWages.\n\n[Slide 3]\nThanks."
    )
    assert [(each.location, each.headings) for each in passages] == [
        ("Page 1", "Costs"),
        ("Page 2", "Costs"),
        ("Slide 3", ""),
    ]


@pytest.mark.parametrize("front", ['---\ntitle: "Travel"\nweight: 3\n---\n', '+++\ntitle = "Travel"\n+++\n'])
def test_front_matter_gives_the_title_and_is_no_text(front):
    title, passages = split_document(f"{front}Book early.")
    assert (title, [each.text for each in passages]) == ("Travel", ["Book early."])


def test_each_piece_of_a_long_table_has_the_header():
    header = "| Name | Desk |\n| --- | --- |\n"
    _, passages = split_document(header + "".join(f"| Person {n} | {n} |\n" for n in range(400)))
    assert len(passages) > 3
    assert all(each.text.startswith(header) for each in passages)
    assert sum(each.text.count("| Person") for each in passages) == 400


PIECES = st.sampled_from(
    ["word ", "x" * 900, "\n", "\n\n", "。", "文" * 700, "- item\n", "```\n", "> ", ". ", "    "]
)


@given(st.lists(PIECES, max_size=60).map("".join))
def test_no_passage_is_too_long_and_no_letter_is_lost(text):
    _, passages = split_document(text)
    assert all(0 < len(each.text) <= MOST_CHARS for each in passages)
    assert "".join("".join(each.text for each in passages).split()) == "".join(text.split())


def test_html_in_markdown_is_read_as_it_is_shown():
    table = "<table>\n  <tr><td>Day</td><td>Date</td></tr>\n  <tr><td>Eve</td><td>24</td></tr>\n</table>"
    (passage,) = split_document(f"<!-- draft: 30 days -->\n\n{table}")[1]
    assert passage.text == "| Day | Date |\n| --- | --- |\n| Eve | 24 |"


def test_a_piece_of_a_long_paragraph_stands_in_it_as_it_is():
    text = "\n".join(f"Speaker {n}: " + "word " * (n * 37 % 260) + "end" for n in range(60))
    assert all(each.text in text for each in split_document(text)[1])
