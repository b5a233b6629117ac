"""Files to send, and sending them over HTTP."""

import io
import lzma
import math
import sqlite3
import wave
import zipfile
from array import array
from contextlib import closing
from pathlib import Path

import aiohttp
import pytest

from mercury_bot.attachments.errors import UnreadableFile
from tests.client import Stream


def form(files, text="", conversation="c"):
    data = aiohttp.FormData({"text": text, "conversationId": conversation}, default_to_multipart=True)
    for name, content in files.items():
        data.add_field("file", io.BytesIO(content), filename=name)
    return data


async def send(person, files, text="", conversation="c", headers=None):
    response = await person.request("POST", "/turn/files", headers, data=form(files, text, conversation))
    assert response.status == 200, await response.text()
    return await Stream(response).rest()


def notices(stream):
    return stream.of("final")[0].get("notices", [])


def stored(home):
    with closing(sqlite3.connect(home / "mercury.db")) as database:
        return [name for (name,) in database.execute("SELECT name FROM attachments")]


def saved(save, *options, **named):
    save(file := io.BytesIO(), *options, **named)
    return file.getvalue()


def picture(size=(40, 30), kind="JPEG", mode="RGB", **options):
    from PIL import Image

    return saved(Image.new(mode, size).save, kind, **options)


def pdf(words, password=None):
    from pypdf import PdfWriter
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    def named(**entries):
        values = {key: NameObject(v) if isinstance(v, str) else v for key, v in entries.items()}
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    page = (writer := PdfWriter()).add_blank_page(400, 200)
    page.update(named(Resources=named(Font=named(F=named(Subtype="/Type1", BaseFont="/Helvetica")))))
    (content := ContentStream(None, writer)).set_data(f"BT /F 12 Tf 20 100 Td ({words}) Tj ET".encode())
    page.replace_contents(content)
    if password:
        writer.encrypt(password, algorithm="AES-128")
    return saved(writer.write)


def archive(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return file.getvalue()


def tone(seconds, loudness=9000, rate=8000):
    second = array("h", (int(loudness * math.sin(at / 3)) for at in range(rate))).tobytes()
    with wave.open(file := io.BytesIO(), "w") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        sound.writeframes(second * seconds)
    return file.getvalue()


def encoded(wav, container="ogg", codec="libopus"):
    import av

    with av.open(io.BytesIO(wav)) as source, av.open(file := io.BytesIO(), "w", container) as target:
        stream = target.add_stream(codec, 48_000, layout="mono")
        for frame in (*source.decode(audio=0), None):
            target.mux(stream.encode(frame))
    return file.getvalue()


def stored_sample(name):
    """A file in a format that no Python library writes. `stored/README.md` says how each was made."""
    return lzma.decompress((Path(__file__).with_name("stored") / f"{name}.xz").read_bytes())


def problem_of(parse, *arguments):
    with pytest.raises(UnreadableFile) as raised:
        parse(*arguments)
    return raised.value.problem.name


def remarks_of(document):
    return {each.about.name: each.values for each in document.remarks}


def new_pdf():
    from fpdf import FPDF

    (made := FPDF()).add_page()
    made.set_font("helvetica", size=11)
    return made


def scan(*lines):
    from PIL import Image, ImageDraw, ImageFont

    page = Image.new("RGB", (1400, 500), "white")
    ImageDraw.Draw(page).multiline_text(
        (80, 60), "\n".join(lines), "black", ImageFont.load_default(36), spacing=20
    )
    return page
