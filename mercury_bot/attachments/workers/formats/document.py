"""What every format is read into, and the few ways in which all of them write their text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from mercury_bot.attachments.parts import Table
from mercury_bot.attachments.remarks import About, Remark, remark

MOST_OF_A_KIND = 5
_RAISED = str.maketrans("0123456789+-−()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾")
_LOWERED = str.maketrans("0123456789+-−()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₍₎")
_HAS_SMALL_FORMS = re.compile(r"[0-9+\-−(), ]+")
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th", "er", "re", "e", "ème", "o")


@dataclass
class Document:
    text: str = ""
    remarks: list[Remark] = field(default_factory=list)
    tables: list[tuple[Table, str]] = field(default_factory=list)
    """Each table with its rows."""

    def note(self, about: About, applies: object = True, **values: object) -> None:
        if not applies or (made := remark(about, **values)) in self.remarks:
            return
        if sum(each.about is about for each in self.remarks) < MOST_OF_A_KIND:
            self.remarks.append(made)
        else:
            self.note(About.MORE)


def shifted(text: str, is_raised: bool) -> str:
    """Writes a superscript or subscript so that it cannot be taken for part of the figure before it."""
    if _HAS_SMALL_FORMS.fullmatch(text):
        return text.translate(_RAISED if is_raised else _LOWERED)
    if text.strip() in _ORDINAL_ENDINGS or not any(map(str.isalnum, text)):
        return text
    return f"{'^' if is_raised else '_'}({text})"


def comment(author: str | None, text: str) -> str:
    return f" [Comment{f' by {author}' if author and author.strip() else ''}: {' '.join(text.split())}]"


def labelled(label: str, texts: Iterable[str]) -> list[str]:
    """Writes what repeats on every page once."""
    return [f"[{label}] {text}" for text in dict.fromkeys(" ".join(each.split()) for each in texts) if text]


def markdown_table(rows: Iterable[Sequence[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    if not (cells := [row for row in cells if any(row)]):
        return ""
    width = max(map(len, cells))
    cells[:1] = cells[0] + [""] * (width - len(cells[0])), ["---"] * width
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def as_ranges(numbers: Iterable[int], most: int = 12) -> str:
    """Writes 1, 2, 3 and 7 as "1-3, 7"."""
    runs = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    spans = [[number for _, number in run] for _, run in runs]
    shown = [str(span[0]) if len(span) == 1 else f"{span[0]}-{span[-1]}" for span in spans[:most]]
    return ", ".join(shown + ["…"] * (len(spans) > most))
