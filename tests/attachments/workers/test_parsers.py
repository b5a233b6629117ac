"""What the parsing process runs, called directly."""

import io

import docx
import openpyxl
import pptx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mercury_bot.attachments import parsing
from mercury_bot.attachments.errors import UnreadableFile
from mercury_bot.attachments.workers import documents, parser
from mercury_bot.attachments.workers.documents import extract_text
from mercury_bot.attachments.workers.parser import scale_image
from tests.attachments.samples import archive, encoded, pdf, picture, saved, tone


def problem_of(parse, *arguments):
    with pytest.raises(UnreadableFile) as raised:
        parse(*arguments)
    return raised.value.problem.name


def test_office_documents_keep_their_order_tables_and_notes():
    (word := docx.Document()).add_paragraph("Before")
    cells = word.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Rent", "900"
    word.add_paragraph("After")
    assert extract_text(saved(word.save), 1000) == "Before\nRent\t900\nAfter"

    (book := openpyxl.Workbook()).active.append(["Rent", None, 0])
    book.create_sheet("Plan").append(["Zoë"])
    assert extract_text(saved(book.save), 1000) == "[Sheet Sheet]\nRent\t\t0\n[Sheet Plan]\nZoë"

    slide = (deck := pptx.Presentation()).slides.add_slide(deck.slide_layouts[0])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Goals", "Speak up"
    assert extract_text(saved(deck.save), 1000) == "[Slide 1]\nGoals\n[Notes] Speak up"

    content = (
        '<d xmlns:x="urn:oasis:names:tc:opendocument:xmlns:text:1.0"'
        ' xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0">'
        '<x:h>A<x:s/><x:span>title</x:span>!</x:h><t:table t:name="T"><t:table-row>'
        '<t:table-cell t:number-columns-repeated="2"><x:p>7</x:p></t:table-cell>'
        '<t:table-cell t:number-columns-repeated="16000"/></t:table-row></t:table></d>'
    )
    assert (
        extract_text(archive({"mimetype": "", "content.xml": content}), 1000) == "A title!\n[Table T]\n7\t7"
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_comes_in_several_encodings(encoding):
    for text in ("Zoë\r\n5 €", "5 €", "½", "20°C ±2", "¿Qué? ¡Sí!", '<meta charset="windows-1252">ação'):
        content = text.encode(encoding)
        assert (extract_text(content, 1000), parsing.sound_format(content, "")) == (
            text.replace("\r", ""),
            None,
        )


@given(st.text(st.characters(categories=["L", "M", "N", "P", "S"]), min_size=1))
def test_utf8_is_never_taken_for_another_encoding(text):
    assert extract_text(text.encode(), 10_000) == text


def test_documents_that_cannot_be_read_say_why(monkeypatch):
    monkeypatch.setattr(documents, "MOST_UNPACKED_BYTES", 1000)
    for content, problem in (
        (archive({"word/document.xml": " " * 1001}), "TOO_DEMANDING"),
        (archive({"holiday.txt": "x"}), "UNKNOWN_KIND"),
        (archive({"META-INF/manifest.xml": "<manifest:encryption-data/>"}), "ENCRYPTED"),
        (b"\xd0\xcf\x11\xe0\0" + "EncryptedPackage".encode("utf-16-le"), "ENCRYPTED"),
        (b"\xd0\xcf\x11\xe0\0", "UNKNOWN_KIND"),
        (pdf(""), "NO_TEXT"),
        (b"", "NO_TEXT"),
    ):
        assert problem_of(extract_text, content, 1000) == problem


def test_an_image_is_turned_upright_flattened_and_bounded():
    (exif := Image.Exif())[0x0112] = 6  # the camera was on its side
    upright = Image.open(io.BytesIO(scale_image(picture((4000, 2000), exif=exif), 20_000)))
    assert (upright.size, dict(upright.getexif())) == ((100, 200), {})
    clear = Image.open(io.BytesIO(scale_image(picture(kind="PNG", mode="RGBA"), 20_000)))
    assert (clear.size, clear.getpixel((0, 0))) == ((40, 30), (255, 255, 255))
    assert problem_of(scale_image, picture((9000, 9000), "PNG", "1"), 20_000) == "TOO_DEMANDING"


def test_sound_is_decoded_unless_it_is_silent_or_too_long(monkeypatch):
    for container, codec in (("webm", "libopus"), ("mp4", "aac"), ("mp3", "mp3"), ("flac", "flac")):
        content = encoded(tone(1), container, codec)
        assert 30_000 < len(parser.decode_audio(content, parsing.sound_format(content, "audio/x"))) < 35_000
    assert parsing.sound_format(encoded(tone(1), "webm"), "video/webm") is None
    assert problem_of(parser.decode_audio, tone(1, loudness=0), "wav") == "NO_SPEECH"
    monkeypatch.setattr(parser, "LONGEST_SECONDS", 1)
    assert problem_of(parser.decode_audio, tone(2), "wav") == "TOO_LONG"
