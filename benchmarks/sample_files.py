"""Made-up documents and spreadsheets, for the benchmarks to send."""

import random
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from fpdf import FPDF

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.attachments.office_samples import paragraph, word, workbook
from tests.attachments.samples import saved

_WHO = ("The site manager", "Each team", "The supplier", "A visitor", "The night shift", "The auditor")
_DOES = ("checks", "records", "cleans", "reports on", "labels", "signs for")
_WHAT = (
    "the forklifts",
    "all deliveries",
    "the cold store",
    "the fire doors",
    "returned goods",
    "the scanners",
)
_WHEN = ("every morning", "once a week", "before loading", "after 3 days", "within 24 hours", "on request")
REGIONS = ("North", "South", "East", "West")


def _pages(count: int, facts: Mapping[int, str]) -> Iterator[list[str]]:
    choose = random.Random(1).choice
    for number in range(1, count + 1):
        sentences = [f"{' '.join(map(choose, (_WHO, _DOES, _WHAT, _WHEN)))}." for _ in range(48)]
        sentences[20] = facts.get(number, sentences[20])
        yield [f"Section {number}", *(" ".join(sentences[at : at + 8]) for at in range(0, 48, 8))]


def long_pdf(pages: int, facts: Mapping[int, str] | None = None) -> bytes:
    """`facts` are sentences to put on some of the pages."""
    made = FPDF()
    for heading, *paragraphs in _pages(pages, facts or {}):
        made.add_page()
        for text, size in ((heading, 16), *((each, 11) for each in paragraphs)):
            made.set_font("helvetica", size=size)
            made.multi_cell(0, 6, f"{text}\n\n", align="L", new_x="LMARGIN")
    return bytes(made.output())


def long_word_document(pages: int) -> bytes:
    return bytes(word(*(paragraph(text) for page in _pages(pages, {}) for text in page), parts={}))


def sales_workbook(rows: int) -> bytes:
    """Row n, from 0, sells for 10.25 + n in the region n mod 4."""
    sales = ([f"A-{1000 + n}", REGIONS[n % 4], (10.25 + n, '#,##0.00 "€"')] for n in range(rows))
    return bytes(saved(workbook(Sales=[["Sales 2030"], [], ["Order", "Region", "Amount"], *sales]).save))
