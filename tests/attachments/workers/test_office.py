"""Whatever a reader of an Office file sees reaches the model once, or is named as left out."""

import pytest

from mercury_bot.attachments.workers.formats import package
from mercury_bot.attachments.workers.formats.detection import read_document
from tests.attachments.office_samples import CONTRACT, budget, deck, paragraph, run, strict, word, workbook
from tests.attachments.samples import archive, pdf, problem_of, remarks_of, saved, stored_sample


def missing(document, *expected):
    return [each for each in expected if document.text.count(each) != 1]


@pytest.mark.parametrize("saved_as", [bytes, strict])
def test_a_word_document(saved_as):
    document = read_document(saved_as(word(*CONTRACT)), "lease.docx")
    assert not missing(
        document,
        *("[Header] Confidential draft", "[Footer] Harbour Books Ltd", "# Lease", "In a box", "Floor plan"),
        *("Tenant: Zoë Adler", "Start: 1 May", "Pets: ☒", "[House rules](https://example.com/rules)"),
        *("10³ litres", "CO₂", r"$\frac{a}{b}$", "Fee ~~90~~ 80", "Notice is 60 days\n"),
        *("Rent 750[^1]", "[^1]: Before tax.", "[^2]: See the annex.", "[Comment by Kim: Too low?]"),
        *("# 1. Term", "1.1 It lasts", "1.2 It renews", "(a) unless", "2. Deposit", "2.1 Three"),
        *("| Item | Debit | Credit |", "| Carried over |  | 40 |", "|  | 5 |"),
    )
    assert remarks_of(document).keys() == {"PICTURES", "TRACKED_CHANGES"}


@pytest.mark.parametrize(
    ("name", "expected", "remarks"),
    [
        ("contract.doc", ("10³", "Notice is 60 days", "Too low?", "In a box"), {"NUMBERING"}),
        (
            "contract.odt",
            ("10³", "Notice is 60 days", "Kim: Too low?", "750[^1]"),
            {"NUMBERING", "TRACKED_CHANGES"},
        ),
        ("contract.rtf", ("10^3", "~~30~~60 days", "Too low?", "750[^1]", "1.2 It renews"), set()),
    ],
)
def test_other_word_processors(name, expected, remarks):
    document = read_document(stored_sample(name), name)
    assert not missing(document, "Confidential draft", "Zoë Adler", "| Item | Debit | Credit |", *expected)
    assert remarks_of(document).keys() == {"PICTURES", *remarks}


def test_word_signs_that_change_a_figure():
    raised = '<w:style w:type="character" w:styleId="up">'
    raised += '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>'
    choice = '<w:ddList><w:result w:val="1"/><w:listEntry w:val="red"/><w:listEntry w:val="blue"/></w:ddList>'
    text = paragraph(
        *("10", "<w:r><w:noBreakHyphen/></w:r>", "20 ", '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>'),
        *("g for 750", run("1", '<w:rStyle w:val="up"/>'), " in "),
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{choice}</w:ffData></w:fldChar></w:r>',
        '<w:r><w:fldChar w:fldCharType="end"/></w:r>',
    )
    parts = {"styles": ("styles", raised), "footer": ("ftr", paragraph("2030", "<w:r><w:tab/></w:r>", "15"))}
    assert (
        read_document(word(text, parts=parts), "a.docx").text
        == "10-20 µg for 750¹ in blue\n\n[Footer] 2030 15"
    )


def test_an_epub():
    book = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
        '<rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
        "book.opf": '<package xmlns="http://www.idpf.org/2007/opf"><manifest><item id="a" href="a.xhtml" '
        'media-type="application/xhtml+xml"/></manifest><spine><itemref idref="a"/></spine></package>',
        "a.xhtml": '<html xmlns="http://www.w3.org/1999/xhtml"><body><h1>One</h1><p>10<sup>3</sup>&nbsp;m</p></body></html>',
    }
    assert read_document(archive(book), "book.epub").text.split() == ["#", "One", "10³", "m"]


@pytest.mark.parametrize("made", [budget, "budget.xls", "budget.ods"])
def test_a_workbook_is_shown_with_its_formats_and_stored_with_its_values(made):
    document = read_document(made() if callable(made) else stored_sample(made), "budget.xlsx")
    assert not missing(
        document,
        *("[Sheet Budget]", "| 12.5% | 1,200.50 €", "| 2030-05-17 | 00042 |", "($80.00)", "Rises in June"),
        *("| Total |  | 1120.50 |", "(https://example.com/lease)"),
    )
    table, rows = document.tables[0]
    assert (table.rows, rows.split("\t")[:4]) == (2, ["Rent", "0.125", "1200.5", "2030-05-17"])
    assert ("out of sight" in document.text, remarks_of(document)["HIDDEN_SHEETS"]) == (
        False,
        {"items": "Old"},
    )


def test_a_formula_that_cannot_be_worked_out_is_named():
    book = workbook(Plan=[["Item", "Cost"], ["Rent", "=OWN_MACRO(1)"], ["Heat", "=2*3"]])
    document = read_document(saved(book.save), "plan.xlsx")
    assert "FORMULAS" in remarks_of(document)
    book = workbook(Plan=[["Item", "Cost"], ["Rent", "=1/0"], ["Heat", 2]])
    assert "ERRORS" in remarks_of(read_document(saved(book.save), "plan.xlsx"))
    document = read_document(strict(budget()), "budget.xlsx")
    assert ("12.5%" in document.text, "FORMULAS" in remarks_of(document)) == (True, True)


@pytest.mark.parametrize("made", [deck, "deck.odp", "deck.ppt"])
def test_slides_keep_their_numbers_and_notes(made):
    document = read_document(made() if callable(made) else stored_sample(made), "deck")
    first, _, third = document.text.split("[Slide ")[1:]
    assert all(each in first for each in ("1]", "# Goals", "Hire", "Speak up"))
    assert all(each in third for each in ("3]", "Carried over", "In a group"))
    assert "PICTURES" in remarks_of(document)
    if made is deck:
        assert not missing(document, "| Carried over |  | 40 |", "| North | 19 |")


def test_documents_that_cannot_be_read_say_why(monkeypatch):
    assert problem_of(read_document, word(paragraph(""), parts={}), "empty.docx") == "NO_TEXT"
    monkeypatch.setattr(package, "MOST_UNPACKED_BYTES", 1000)
    for content, problem in (
        (archive({"word/document.xml": " " * 1001}), "TOO_DEMANDING"),
        (archive({"holiday.txt": "x"}), "UNKNOWN_KIND"),
        (archive({"META-INF/manifest.xml": "<manifest:encryption-data/>"}), "ENCRYPTED"),
        (b"\xd0\xcf\x11\xe0\0" + "EncryptedPackage".encode("utf-16-le"), "ENCRYPTED"),
        (b"\xd0\xcf\x11\xe0\0", "UNKNOWN_KIND"),
        (pdf(""), "NO_TEXT"),
        (b"", "NO_TEXT"),
    ):
        assert problem_of(read_document, content, "file") == problem
