"""PDF files and scans."""

import io
import os

import pytest
from pypdf import PdfWriter
from pypdf.generic import (
    ArrayObject,
    DictionaryObject,
    FloatObject,
    NameObject,
    NumberObject,
    TextStringObject,
)

from mercury_bot.attachments.workers.formats import ocr, pdf
from mercury_bot.attachments.workers.formats.detection import read_document
from tests.attachments.samples import new_pdf, picture, problem_of, remarks_of, saved, scan

NEXT_LINE = {"new_x": "LMARGIN", "new_y": "NEXT"}
LETTER = scan(
    "Dear Ms Adler, thank you for your order of last week.",
    "The invoice number is 48213 and the total is 750 euros.",
    "Please pay within thirty days of the date of this letter.",
    "We look forward to working with you again in the future.",
)
needs_tesseract = pytest.mark.skipif(
    not ocr.installed_languages() and os.environ.get("MERCURY_TEST_BROWSER") != "required",
    reason="Tesseract is not installed",
)


def read(made):
    return read_document(bytes(made.output()), "a.pdf")


@pytest.mark.parametrize("lines", ["ALL", "NONE"])
@pytest.mark.parametrize("side", ["LEFT", "RIGHT"])
def test_a_debit_and_a_credit_stay_in_their_columns(lines, side):
    (made := new_pdf()).cell(h=10, text="See our terms", link="https://example.com/t", **NEXT_LINE)
    rows = [
        ("Date", "Text", "Debit", "Credit"),
        ("1.3.", "Rent", "900.00", ""),
        ("2.3.", "Pay", "", "3,000.00"),
    ]
    with made.table(rows, borders_layout=lines, text_align=("LEFT", "LEFT", side, side), line_height=5):
        pass
    text = read(made).text
    assert [row for row in rows if f"| {' | '.join(row)} |" not in text] == []
    assert text.startswith("[Page 1]\n[See our terms](https://example.com/t)")


def test_a_raised_mark_does_not_join_its_figure():
    made = new_pdf()
    made.write_html(
        "<p>Order 7501 costs 750<sup>1</sup> for 10<sup>3</sup> litres of CO<sub>2</sub>, not 7501.</p>"
    )
    assert "Order 7501 costs 750¹ for 10³ litres of CO₂, not 7501." in read(made).text.replace(" ,", ",")


def test_a_minus_sign_is_no_bullet():
    (made := new_pdf()).multi_cell(0, 6, "Changes\n- 500.00 EUR\n+ 200.00 EUR")
    assert [line.strip() for line in read(made).text.splitlines()[-2:]] == ["- 500.00 EUR", "+ 200.00 EUR"]


def test_columns_are_read_one_after_the_other():
    made, sentences = new_pdf(), [f"Sentence {number} goes on for a little while." for number in range(30)]
    with made.text_columns(ncols=2, gutter=8, balance=True) as columns:
        columns.write(" ".join(sentences))
    assert read(made).text.split()[2:] == " ".join(sentences).split()


def test_a_filled_form_notes_and_attached_files():
    made = new_pdf()
    made.cell(text="Tenant:", **NEXT_LINE)
    made.text_annotation(100, 20, "Check the date")
    made.embed_file(bytes=b"x", basename="annex.txt")
    writer, fields = PdfWriter(io.BytesIO(made.output())), ArrayObject()
    for name, kind, value in (
        ("tenant", "/Tx", TextStringObject("Zoë Adler")),
        ("pets", "/Btn", NameObject("/Yes")),
    ):
        field = {
            "Subtype": NameObject("/Widget"),
            "FT": NameObject(kind),
            "T": TextStringObject(name),
            "V": value,
        }
        field |= {"Rect": ArrayObject(map(FloatObject, (80, 780, 200, 800))), "F": NumberObject(4)}
        if kind == "/Btn":
            states = DictionaryObject({value: DictionaryObject()})
            field |= {"AS": value, "AP": DictionaryObject({NameObject("/N"): states})}
        added = writer.add_annotation(0, DictionaryObject({NameObject(f"/{k}"): v for k, v in field.items()}))
        fields.append(added.indirect_reference)
    writer.root_object[NameObject("/AcroForm")] = DictionaryObject({NameObject("/Fields"): fields})
    document = read_document(saved(writer.write), "form.pdf")
    assert [document.text.count(each) for each in ("Zoë Adler", "- pets: ☒", "Check the date")] == [1, 1, 1]
    assert remarks_of(document) == {"ATTACHED": {"items": "“annex.txt”"}}


def half_scanned():
    (made := new_pdf()).cell(text="The cover")
    made.add_page()
    made.image(LETTER, 0, 30, 210, 75)
    made.image(scan(), 0, 110, 210, 180)
    made.multi_cell(0, 6, "This document was filed electronically with the registry of the court. " * 2)
    return bytes(made.output())


@needs_tesseract
@pytest.mark.parametrize(
    "made",
    [
        half_scanned,
        lambda: saved(LETTER.save, "JPEG"),
        lambda: saved(LETTER.rotate(90, expand=True).save, "PDF", resolution=200),
        lambda: saved(scan("The cover").save, "TIFF", save_all=True, append_images=[LETTER.copy()]),
    ],
)
def test_scans_and_photographed_pages_are_recognised(made):
    document = read_document(made(), "scan")
    assert "invoice number is 48213 and the total is 750" in document.text.rpartition("[Page ")[2]
    assert remarks_of(document).keys() == {"OCR"}


@needs_tesseract
def test_scans_past_the_time_limit_are_named(monkeypatch):
    assert problem_of(read_document, picture((600, 400)), "dark.jpg") == "NO_TEXT"
    monkeypatch.setattr(pdf, "OCR_SECONDS", 0)
    assert remarks_of(read_document(half_scanned(), "a.pdf")) == {"PAGES": {"pages": "2"}}


def test_without_tesseract_the_scanned_pages_are_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert remarks_of(read_document(half_scanned(), "a.pdf")) == {"NO_OCR": {"pages": "2"}}
    assert problem_of(read_document, saved(LETTER.save, "PDF"), "a.pdf") == "NO_OCR"
