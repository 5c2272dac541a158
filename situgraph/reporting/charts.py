"""The report's pictures of people's days. Each grows in height with the people, so that names stay legible."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from situgraph.evaluation.pictures import COLOURS
from situgraph.kg.ontology import UNIDENTIFIED, UNKNOWN, Category
from situgraph.kg.terms import local_name
from situgraph.reporting.diary import Diary

_WIDTH, _ROW = 10.5, 0.17
_LONGEST_NAME = 26
_OTHER, _UNIDENTIFIED, _GAP = "#555555", "#bbbbbb", "#ffffff"

Colours = Mapping[str, str]


def palette(hours: pd.Series) -> Colours:
    """The commonest labels get the most distinct colours, and the rarest may share one."""
    labels = hours.drop(UNIDENTIFIED, errors="ignore").sort_values(ascending=False).index
    colours = dict.fromkeys(labels, _OTHER) | dict(zip(labels, COLOURS, strict=False))
    return colours | ({UNIDENTIFIED: _UNIDENTIFIED} if UNIDENTIFIED in hours else {}) | {UNKNOWN: _GAP}


def coverage(diaries: Sequence[Diary]) -> Figure:
    dates = sorted({date for one in diaries for date in one.days.date})
    longest = max(len(one.days) for one in diaries)
    # People who took part at different times would each be a speck on one calendar.
    together = len(dates) <= 2 * longest
    grid = np.full((len(diaries), len(dates) if together else longest), np.nan)
    for row, one in zip(grid, diaries, strict=True):
        row[np.searchsorted(dates, one.days.date) if together else slice(len(one.days))] = one.observed_hours
    figure = Figure((_WIDTH, 1.5 + _ROW * max(len(diaries), 2)), layout="constrained")
    axes = figure.subplots()
    shades = colormaps["viridis_r"].with_extremes(bad=_GAP)
    image = axes.imshow(grid, shades, aspect="auto", interpolation="none", vmin=0, vmax=24)
    ticks = _ticks(grid.shape[1], 9)
    axes.set_xticks(ticks, [dates[tick] if together else str(tick + 1) for tick in ticks])
    axes.set_xlabel("Local date" if together else "Day of each person's recording")
    axes.tick_params(top=len(diaries) > 30, labeltop=len(diaries) > 30)
    _name_rows(axes, [one.participant for one in diaries])
    share = 0.14 / figure.get_figheight()
    figure.colorbar(image, location="top", label="Observed hours", ticks=range(0, 25, 4), shrink=0.4, aspect=35,
                    fraction=2 * share, pad=share)  # fmt: skip
    return figure


def rasters(diaries: Sequence[Diary], category: Category, colours: Colours, columns: int) -> Figure:
    rows, longest = -(-len(diaries) // columns), max(len(one.days) for one in diaries)
    height = float(np.clip(0.12 * longest, 0.5, 5.4 / columns))
    figure = Figure((_WIDTH, 0.9 + rows * (height + 0.6)), layout="constrained")
    shades = {label: to_rgb(colour) for label, colour in colours.items()}
    for number, one in enumerate(diaries, 1):
        axes, labels = figure.add_subplot(rows, columns, number), one.raster(category)
        codes, names = pd.factorize(labels.ravel())
        pixels = np.array([shades[name] for name in names])[codes].reshape(*labels.shape, 3)
        axes.imshow(pixels, aspect="auto", interpolation="none", extent=(0, 24, len(labels) - 0.5, -0.5))
        ticks = _ticks(len(labels), max(2, int(height / 0.3)))
        axes.set_yticks(ticks, one.days.date[ticks], fontsize=8)
        axes.set_xticks(hours := range(0, 25, 3 if columns < 3 else 6), [f"{hour:02}:00" for hour in hours], fontsize=8)
        axes.set_title(_short(one.participant), loc="left", fontsize=9, fontweight="bold")
    _legend(figure, colours)
    return figure


def budgets(hours: pd.DataFrame, colours: Colours) -> Figure:
    """`hours` has a row for each person, and a column for each label."""
    figure = Figure((_WIDTH, 1.3 + _ROW * max(len(hours), 2)), layout="constrained")
    axes, left = figure.subplots(), np.zeros(len(hours))
    for label in (label for label in colours if label in hours):
        axes.barh(range(len(hours)), hours[label], 0.8, left, color=colours[label])
        left = left + hours[label].to_numpy()
    axes.set(xlim=(0, 24), xticks=range(0, 25, 3), xlabel="Mean hours a day", ylim=(len(hours) - 0.5, -0.5))
    axes.tick_params(top=len(hours) > 30, labeltop=len(hours) > 30)
    _name_rows(axes, list(hours.index))
    _legend(figure, colours)
    return figure


def _legend(figure: Figure, colours: Colours) -> None:
    names = {colour: "Other" if colour == _OTHER else local_name(label) for label, colour in colours.items()}
    keys = [
        Patch(facecolor=colour, edgecolor="#777777", linewidth=0.5, label="Unobserved" if colour == _GAP else name)
        for colour, name in names.items()
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=7, frameon=False)


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [_short(name) for name in names], fontsize=8)


def _short(name: str) -> str:
    """Long names mostly differ at the end."""
    return name if len(name) <= _LONGEST_NAME else f"{name[:12]}…{name[-13:]}"


def _ticks(count: int, most: int) -> list[int]:
    return list(range(0, count, -(-count // most)))
