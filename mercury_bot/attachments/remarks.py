"""What a person and the model are told about a file that was read: what is missing, and what is in doubt."""

from dataclasses import dataclass, field
from enum import StrEnum

from mercury_bot.i18n import N_


class About(StrEnum):
    PICTURES = N_("I did not look at the pictures in “{name}”.")
    EMBEDDED = N_("I could not read the objects that are embedded in “{name}”.")
    ATTACHED = N_("I could not read {items}, attached to “{name}”.")
    NO_OCR = N_("I cannot read the scanned pages of “{name}” ({pages}): Tesseract is not installed here.")
    OCR = N_("I read “{name}” from scans, so check any figure that matters.")
    ONLY_WORDS = N_("This model cannot see images, so I read only the words in “{name}”.")
    PAGES = N_("I could not read these pages of “{name}”: {pages}. Try sending them on their own.")
    NUMBERING = N_("The automatic numbers of the clauses in “{name}” may be missing or wrong.")
    TRACKED_CHANGES = N_("I read “{name}” with its tracked changes accepted.")
    HIDDEN_SHEETS = N_("I left out the hidden sheets of “{name}”: {items}.")
    HIDDEN_ROWS = N_("“{name}” has hidden rows or columns. They count in my calculations.")
    FORMULAS = N_("Some formulas in “{name}” have no result. Open it in a spreadsheet program and save it.")
    ERRORS = N_("Some cells in “{name}” show an error, and count as empty.")
    ENCODING = N_("I read “{name}” as {encoding}. If letters look wrong, save it as UTF-8.")
    CUT = N_("“{name}” is long, so I read only its beginning.")
    NO_HEADER = N_("I found no header row in “{name}”, so its first row counts as data.")
    SEVERAL_TABLES = N_("I read several tables from one sheet of “{name}”. They start in rows {rows}.")
    MORE = N_("“{name}” has more doubts like these.")
    ROWS_LEFT_OUT = N_(
        "In “{name}”, I take some rows for totals or notes, and do not count them. Row numbers: {rows}."
    )
    MAYBE_A_TOTAL = N_("In “{name}”, row {row} (“{value}”) may be a total, but I count it.")
    TOO_MANY_CELLS = N_(
        "In “{name}”, row {row} has more cells than the header, so its values may be shifted."
    )
    NOT_NUMBERS = N_(
        "In “{name}”, some cells of “{column}” are not numbers and do not count, "
        "such as “{value}” in row {row}."
    )
    AMBIGUOUS_NUMBER = N_(
        "In “{name}”, “{value}” in row {row} of “{column}” may have decimals or thousands. Tell me which."
    )
    AMBIGUOUS_DATE = N_(
        "In “{name}”, “{value}” in row {row} of “{column}” may start with the day or the month. "
        "Tell me which."
    )
    MIXED_UNITS = N_("In “{name}”, “{column}” mixes units ({items}), so I do not add it up as it is.")


@dataclass(frozen=True)
class Remark:
    about: About
    values: dict[str, str] = field(default_factory=dict)


def remark(about: About, **values: object) -> Remark:
    return Remark(about, {name: str(value) for name, value in values.items()})
