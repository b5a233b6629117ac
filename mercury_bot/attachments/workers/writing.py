"""Writes the rows of a query's result as a chart, a CSV file or a workbook."""

import csv
import io
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mercury_bot.attachments.query_result import Result
from mercury_bot.util.text import excerpt

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PLAIN_NUMBER = re.compile(r"[-+]?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:e[-+]\d\d?)?")
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
LONGEST_CELL = 32_767
MOST_LABELS = 30
FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Hiragino Sans", "Arial Unicode MS")


def as_csv(result: Result) -> bytes:
    """An apostrophe keeps a spreadsheet from running a cell. The byte order mark tells Excel the encoding."""

    def as_text(cell: str) -> str:
        could_run = cell.lstrip(" ").startswith(_FORMULA_START) and not _PLAIN_NUMBER.fullmatch(cell)
        return f"'{cell}" if could_run else cell

    csv.writer(text := io.StringIO()).writerows(
        [as_text(cell or "") for cell in row] for row in result.with_header
    )
    return text.getvalue().encode("utf-8-sig")


def as_xlsx(result: Result) -> bytes:
    import office_oxide

    sheet = (book := office_oxide.XlsxWriter()).add_sheet("Sheet1")
    for left, (label, *cells) in enumerate(zip(*result.with_header, strict=True)):
        book.set_cell_styled(sheet, 0, left, _NOT_IN_XML.sub("", label or ""), True)
        book.set_column_width(
            sheet, left, min(60, 3 + max(len(each or "") for each in (label, *cells[:200])))
        )
        for top, cell in enumerate(cells, 1):
            if cell and result.are_numbers[left] and _PLAIN_NUMBER.fullmatch(cell):
                book.set_cell(sheet, top, left, float(cell))
            elif cell:
                book.set_cell(sheet, top, left, _NOT_IN_XML.sub("", cell)[:LONGEST_CELL])
    return book.to_bytes()


def as_chart(result: Result, kind: str, title: str) -> bytes:
    """The first column has the labels, and each other column is a series."""
    import matplotlib
    from matplotlib import font_manager
    from matplotlib.figure import Figure

    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = [name for name in FONTS if name in installed]
    matplotlib.rcParams.update({"text.parse_math": False, "font.family": fonts, "font.size": 11})
    figure = Figure((8, 4.5), dpi=150, layout="constrained")
    axes = figure.add_subplot(title=excerpt(title, 80))
    labels, *columns = zip(*result.rows, strict=True)
    series = [[float(cell or "nan") for cell in column] for column in columns]
    if kind == "pie":
        wedges = axes.pie(
            series[0],
            autopct=lambda share: f"{share:.0f}%" if share >= 3 else "",
            startangle=90,
            counterclock=False,
        )[0]
        figure.legend(wedges, [excerpt(each or "", 40) for each in labels], loc="outside right center")
    else:
        _draw_series(axes, kind, [excerpt(each or "", 24) for each in labels], series, result.columns)
    figure.savefig(picture := io.BytesIO(), format="png")
    return picture.getvalue()


def _draw_series(
    axes: "Axes", kind: str, labels: list[str], series: list[list[float]], names: Sequence[str]
) -> None:
    places, width, drawn = range(len(labels)), 0.8 / len(series), list[object]()
    for number, values in enumerate(series):
        if kind == "line":
            drawn += axes.plot(places, values, marker="o" if len(labels) <= MOST_LABELS else None)
            continue
        drawn.append(bars := axes.bar([at - 0.4 + width * (number + 0.5) for at in places], values, width))
        if len(labels) * len(series) <= MOST_LABELS // 2:
            axes.bar_label(bars, fmt=_figure, fontsize=9)
    step = len(labels) // (MOST_LABELS + 1) + 1
    is_crowded = max(map(len, labels)) * len(labels[::step]) > 70
    axes.set_xticks(
        places[::step], labels[::step], rotation=40 * is_crowded, ha="right" if is_crowded else "center"
    )
    axes.yaxis.set_major_formatter(lambda value, _: _figure(value))
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(excerpt(names[0], 60))
    if len(series) > 1:
        axes.legend(drawn, [excerpt(each, 40) for each in names[1:]])  # type: ignore[arg-type]
    else:
        axes.set_ylabel(excerpt(names[1], 40))


def _figure(value: float) -> str:
    """Groups digits with thin spaces, which no language reads as a decimal mark."""
    return f"{round(value, 2) if abs(value) >= 1 else value:,.12g}".replace(",", "\u2009")
