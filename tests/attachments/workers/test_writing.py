"""The charts and spreadsheets that Mercury hands back."""

import io
from datetime import datetime

import openpyxl
from matplotlib.figure import Figure

from mercury_bot.attachments.query_result import Result
from mercury_bot.attachments.workers.charts import as_chart
from mercury_bot.attachments.workers.spreadsheets import as_csv, as_xlsx
from tests.attachments.samples import problem_of

WRITTEN = """# Budget

| Item | Cost | Share | Due |
|---|--:|---|---|
| **Rent** | -$1,200.00 | 12.5% | 2030-05-17 |
| {=A1} | 1,300 | -1+1 | soon |

That is all."""


def test_written_figures_and_dates_become_values_and_all_else_stays_text():
    sheet = openpyxl.load_workbook(io.BytesIO(as_xlsx(Result.from_text(WRITTEN)))).active
    assert [*sheet.values][1:] == [
        ("Rent", -1200, 0.125, datetime.fromisoformat("2030-05-17")),
        ("{=A1}", 1300, "-1+1", "soon"),
    ]
    assert (sheet["B2"].number_format, sheet["C2"].number_format) == ('#,##0.00 "$"', "0.0%")
    assert as_csv(Result.from_text(WRITTEN)).decode().splitlines()[1:] == [
        'Rent,"-$1,200.00",12.5%,2030-05-17',
        '{=A1},"1,300",\'-1+1,soon',
    ]


def test_a_line_puts_dates_in_order_and_at_their_distances(monkeypatch):
    drawn = []
    monkeypatch.setattr(
        Figure, "savefig", lambda figure, *_, **__: drawn.extend(figure.axes[0].lines[0].get_xydata())
    )
    rows = [["2030-12-01", "3"], ["2030-01-01", "1"], ["2030-01-02", "2"]]
    as_chart(Result(["day", "n"], rows, ["date", "number"]), "line", "")
    assert [(x - drawn[0][0], y) for x, y in drawn] == [(0, 1), (1, 2), (334, 3)]


def test_letters_without_a_font_are_not_drawn_as_boxes():
    assert problem_of(as_chart, Result(["a", "n"], [["𒀀", "1"]], ["text", "number"]), "bar", "") == "NO_FONT"
