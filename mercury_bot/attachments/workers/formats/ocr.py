"""Runs Tesseract, if it is installed, on the picture of a page."""

import io
import shutil
import subprocess
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

PROGRAM = "tesseract"
DPI = 200
FEWEST_LETTERS = 100
SECONDS_FOR_A_PAGE = 30
PACKS = {
    "de": "deu",
    "es": "spa",
    "fr": "fra",
    "it": "ita",
    "pt": "por",
    "nl": "nld",
    "pl": "pol",
    "ru": "rus",
    "tr": "tur",
    "ja": "jpn",
    "ko": "kor",
    "zh": "chi_sim",
}


def is_too_little(text: str, fewest_letters: int = FEWEST_LETTERS) -> bool:
    return sum(map(str.isalpha, text[: 100 * fewest_letters])) < fewest_letters


def installed_languages() -> list[str]:
    if not shutil.which(PROGRAM):
        return []
    listed = subprocess.run([PROGRAM, "--list-langs"], capture_output=True, text=True, check=False)
    return [name for name in listed.stdout.splitlines()[1:] if name != "osd"]


def packs_for(language: str) -> str:
    """Returns the installed language packs to read with, as Tesseract takes them."""
    installed = installed_languages()
    return "+".join(
        [each for each in (PACKS.get(language[:2]), "eng") if each and each in installed] or installed[:1]
    )


def recognise(page: "Image", packs: str) -> bytes | None:
    """Returns a PDF that has only the page's words, each in its place, or None if Tesseract failed."""
    page.convert("L").save(picture := io.BytesIO(), "PPM")
    # Mode 1 also finds out which way up the page is.
    options = "-l", packs, "--psm", "1", "--dpi", str(DPI), "-c", "textonly_pdf=1", "pdf"
    try:
        return subprocess.run(
            [PROGRAM, "stdin", "stdout", *options],
            input=picture.getvalue(),
            capture_output=True,
            check=True,
            timeout=SECONDS_FOR_A_PAGE,
        ).stdout
    except subprocess.SubprocessError:
        return None
