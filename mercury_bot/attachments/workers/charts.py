"""Draws rows as a chart. The first column has the labels, and each other column is a series."""

import io
import re
import textwrap
import warnings
from datetime import datetime
from typing import Any

import matplotlib
from matplotlib import dates, font_manager
from matplotlib.figure import Figure

from mercury_bot.attachments.errors import FileProblem, UnreadableFile
from mercury_bot.attachments.query_result import Result
from mercury_bot.util.text import excerpt

MOST_LABELS = 30
MOST_FIGURES_ON_BARS = 16
# Labels that are longer than this together do not fit side by side.
LABEL_CHARS = 70
_FONTS_FOR_OTHER_SCRIPTS = re.compile(r"Noto Sans (?:CJK JP|Devanagari|Thai)|Hiragino Sans|Arial Unicode MS")
_COLOURS = (*matplotlib.color_sequences["tab10"], "navy", "gold")


def as_chart(result: Result, kind: str, title: str) -> bytes:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = ["DejaVu Sans", *sorted(filter(_FONTS_FOR_OTHER_SCRIPTS.fullmatch, installed))]
    matplotlib.rcParams.update({"text.parse_math": False, "font.family": fonts, "font.size": 12})
    figure = Figure((8, 4.5), dpi=150, layout="constrained")
    figure.suptitle(textwrap.fill(excerpt(title, 130), 65))
    axes = figure.add_subplot()
    axes.set_prop_cycle(color=_COLOURS)
    first, *others = zip(*result.rows, strict=True)
    labels = [(each or "").removesuffix(" 00:00:00") for each in first]
    series = [[float(cell or "nan") for cell in column] for column in others]
    if kind == "pie":
        wedges, *_ = axes.pie(series[0], autopct=_share, pctdistance=1.15, startangle=90, counterclock=False)
        figure.legend(wedges, [_wrapped(each) for each in labels], loc="outside right center", fontsize=10)
    else:
        drawn = _lines(axes, result, labels, series) if kind == "line" else _bars(axes, labels, series)
        axes.spines[["top", "right"]].set_visible(False)
        if len(series) > 1:
            figure.legend(drawn, map(_wrapped, result.columns[1:]), loc="outside right center", fontsize=10)
    with warnings.catch_warnings(record=True, action="always") as caught:
        figure.savefig(picture := io.BytesIO(), format="png")
    if any("missing from" in str(each.message) for each in caught or ()):
        raise UnreadableFile(FileProblem.NO_FONT)
    return picture.getvalue()


def _lines(axes: Any, result: Result, labels: list[str], series: list[list[float]]) -> list[Any]:
    """Dates and numbers stand in order and at their true distances. Other labels stand as they came."""
    places: list[Any] = [*range(len(labels))]
    if result.kinds[0] == "date" and all(labels):
        places = [*map(datetime.fromisoformat, labels)]
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif result.kinds[0] == "number" and all(labels):
        places = [*map(float, labels)]
        axes.locator_params("x", integer=True)
        axes.ticklabel_format(axis="x", useOffset=False, style="plain")
    else:
        _label_below(axes, labels)
    axes.yaxis.set_major_formatter(_figure)
    marker = "o" if len(labels) <= MOST_LABELS else None
    points = (sorted(zip(places, values, strict=True)) for values in series)
    return [axes.plot(*zip(*each, strict=True), marker=marker)[0] for each in points]


def _bars(axes: Any, labels: list[str], series: list[list[float]]) -> list[Any]:
    """A few long labels are read best beside bars that lie flat."""
    is_flat = len(labels) <= MOST_LABELS // 2 and max(map(len, labels)) * len(labels) > LABEL_CHARS
    width, drawn = 0.8 / len(series), []
    for number, values in enumerate(series):
        places = [at - 0.4 + width * (number + 0.5) for at in range(len(labels))]
        drawn.append(bars := (axes.barh if is_flat else axes.bar)(places, values, width))
        if len(labels) * len(series) <= MOST_FIGURES_ON_BARS:
            axes.bar_label(bars, fmt=_figure, fontsize=10, padding=2)
    (axes.axvline if is_flat else axes.axhline)(0, color="black", linewidth=0.8)
    (axes.xaxis if is_flat else axes.yaxis).set_major_formatter(_figure)
    axes.locator_params("x" if is_flat else "y", nbins=5)
    axes.margins(**{"x": 0.2} if is_flat else {"y": 0.1})
    if is_flat:
        axes.set_yticks(range(len(labels)), map(_wrapped, labels), fontsize=10)
        axes.invert_yaxis()
    else:
        _label_below(axes, labels)
    return drawn


def _label_below(axes: Any, labels: list[str]) -> None:
    step = len(labels) // (MOST_LABELS + 1) + 1
    shown = [excerpt(each, 24) for each in labels[::step]]
    slant = {"rotation": 40, "ha": "right"} if max(map(len, shown)) * len(shown) > LABEL_CHARS else {}
    axes.set_xticks(range(0, len(labels), step), shown, fontsize=10, **slant)


def _wrapped(label: str) -> str:
    return textwrap.fill(excerpt(label, 72), 38)


def _share(percent: float) -> str:
    return f"{percent:.0f}%" if percent >= 3 else ""


def _figure(value: float, _position: object = None) -> str:
    """Groups digits with thin spaces, which no language reads as a decimal mark."""
    return f"{round(value, 2) if abs(value) >= 1 else value:,.12g}".replace(",", "\u2009")
