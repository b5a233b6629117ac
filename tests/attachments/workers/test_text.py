"""Plain text, web pages and mail."""

from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mercury_bot.attachments import parsing
from mercury_bot.attachments.workers.formats.detection import read_document
from tests.attachments.samples import pdf, remarks_of

WESTERN = (
    "Zoë\r\n5 €",
    "5 €",
    "½",
    "20°C ±2",
    "¿Qué? ¡Sí!",
    '<meta charset="windows-1252">ação',
    "item,price\nTea,£5",
)
PAGE = """<!DOCTYPE html><html><head><title>Prices</title><style>%s</style></head><body>
<h1>Prices</h1><script>track()</script><p hidden>unseen</p><p>750<sup>1</sup> at <a href="https://a.test/">ours</a>
<table><tr><th>Item<th>Debit<th>Credit<tr><td colspan=2>Carried over<td>40<tr><td rowspan=2>Heat<td>12<td>
<tr><td><td>5</table><input type=checkbox checked> Agreed <img src="data:image/png;base64,AAAA" alt=Plan>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_comes_in_several_encodings(encoding):
    for text in WESTERN:
        content = text.encode(encoding)
        assert (read_document(content, "a.txt").text, parsing.sound_format(content, "")) == (
            text.replace("\r", ""),
            None,
        )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Имя;Сумма\nИван;100\nОльга;250", "cp1251"),
        ("名前,金額\n田中,100", "shift_jis"),
        ("姓名,金额\n张三,100", "gbk"),
    ],
)
def test_another_code_page_is_read_and_named(text, encoding):
    document = read_document(text.encode(encoding), "a.csv")
    assert (document.text, [*remarks_of(document)]) == (text, ["ENCODING"])


@given(st.text(st.characters(categories=["L", "M", "N", "P", "S"]), min_size=1))
def test_utf8_is_never_taken_for_another_encoding(text):
    assert read_document(text.encode(), "a.txt").text == text


def test_a_saved_page_is_what_a_reader_sees():
    document = read_document((PAGE % ("p {color: red} " * 9000)).encode(), "prices.html")
    assert [" ".join(line.split()) for line in document.text.splitlines() if line] == [
        "# Prices",
        "750¹ at [ours](https://a.test/)",
        "| Item | Debit | Credit |",
        "| --- | --- | --- |",
        "| Carried over | | 40 |",
        "| Heat | 12 | |",
        "| Heat | | 5 |",
        "☒ Agreed [Picture: Plan]",
    ]
    assert read_document(PAGE.encode(), "source.txt").text == PAGE
    assert read_document(PAGE.encode(), "export.xls").tables[0][0].rows == 3


def test_a_mail_is_decoded_with_its_files():
    mail, earlier = EmailMessage(), EmailMessage()
    mail["From"], mail["Subject"], earlier["Subject"] = "Zoë <zoe@example.com>", "Größe", "Before"
    mail.set_content("The rent is 750 €.", cte="base64")
    mail.add_alternative("<p>The rent is 750 €.</p>", subtype="html", cte="base64")
    earlier.set_content("What is the rent?")
    mail.add_attachment(earlier)
    for name, content in (
        ("a.pdf", pdf("Signed")),
        ("costs.csv", b"item,cost\nrent,750"),
        ("b.exe", b"MZ\0\1"),
    ):
        mail.add_attachment(content, "application", "octet-stream", filename=name)
    document = read_document(mail.as_bytes(), "offer.eml")
    expected = (
        "From: Zoë <zoe",
        "Subject: Größe",
        "750 €",
        "What is the rent?",
        "[Attached: a.pdf]",
        "Signed",
    )
    assert [each for each in expected if document.text.count(each) != 1] == []
    assert (document.tables[0][0].name, remarks_of(document)) == ("costs", {"ATTACHED": {"items": "“b.exe”"}})
