"""The audit's pictures, for the report."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from situgraph.audit.costs import AFFORDABLE, ENOUGH_REMOVED
from situgraph.audit.remedies import NONE
from situgraph.audit.transfer import TRAINING_SET
from situgraph.evaluation.pictures import COLOURS
from situgraph.kg.times import SECOND
from situgraph.kg.windows import Windows
from situgraph.mappers.summaries import FEATURES, SENSORS

_WIDTH = 10.5
_UNITS = {"acc": "Acceleration, m/s²", "gyro": "Rotation, rad/s", "mag": "Magnetic field, µT"}
_MARKERS = "osD^vP<X>*"
_MOST_POINTS = 1_200  # Of one line.


def distributions(counts: Mapping[str, pd.Series]) -> Figure:
    figure, panels = _panels(len(counts), 4, 2.1)
    for axes, (name, own) in zip(panels, counts.items(), strict=True):
        axes.bar_label(axes.barh([_short(str(value)) for value in own.index], own, color=COLOURS[0]), padding=2)
        axes.set(title=_short(name), xlabel="Recordings", xlim=(0, 1.2 * own.max()))
        axes.invert_yaxis()
    return figure


def signals(examples: Mapping[str, Windows]) -> Figure:
    """A column for each example, and a row for each sensor."""
    sensors = [name for name, one in SENSORS.items() if any(len(own.samples(one).keys) for own in examples.values())]
    figure = Figure((_WIDTH, 0.8 + 1.6 * len(sensors)), layout="constrained")
    grid = figure.subplots(len(sensors), len(examples), sharex="col", sharey="row", squeeze=False)
    for column, (title, windows) in zip(grid.T, examples.items(), strict=True):
        for axes, sensor in zip(column, sensors, strict=True):
            values = windows.samples(SENSORS[sensor]).values
            seconds = (windows.instants(SENSORS[sensor]) - windows.table.start.min()) / SECOND
            step = len(values) // _MOST_POINTS + 1
            axes.set_prop_cycle(color=COLOURS[:3])
            axes.plot(seconds[::step], values[::step], linewidth=0.6)
        column[0].set_title(_short(title))
        column[-1].set_xlabel("Seconds")
    for axes, sensor in zip(grid[:, 0], sensors, strict=True):
        axes.set_ylabel(_UNITS[sensor])
    keys = [Line2D([], [], color=colour, label=axis) for axis, colour in zip("xyz", COLOURS, strict=False)]
    figure.legend(handles=keys, loc="outside right upper", frameon=False)
    return figure


def gains(table: pd.DataFrame) -> Figure:
    """Rows of `attribute`, `feature` and `bits`."""
    bits = table.pivot_table("bits", "feature", "attribute")
    bits = bits.loc[[name for name in FEATURES if name in bits.index]]
    figure = Figure((_WIDTH, 1.3 + 1.1 * bits.shape[1]), layout="constrained")
    panels = figure.subplots(bits.shape[1], sharex=True, sharey=True, squeeze=False)[:, 0]
    colours = [COLOURS[list(SENSORS).index(name.partition("_")[0])] for name in bits.index]
    for axes, name in zip(panels, bits, strict=True):
        axes.bar(range(len(bits)), bits[name], color=colours)
        axes.set_title(_short(name), loc="left", fontsize=9)
        axes.set(ylabel="Bits", xlim=(-1, len(bits)))
    panels[-1].set_xticks(range(len(bits)), bits.index, rotation=90, fontsize=7)
    return figure


def trade_offs(table: pd.DataFrame) -> Figure:
    """Rows of `audit-remedies` for one device."""
    figure, panels = _panels(table.attribute.nunique(), 3, 2.6, legend=0.7)
    remedies = table.remedy.unique()
    looks: dict[str, dict[str, Any]] = {
        name: {"marker": _MARKERS[number % len(_MARKERS)], "color": COLOURS[number % len(COLOURS)]}
        for number, name in enumerate(remedies)
    }
    for axes, (name, own) in zip(panels, table.groupby("attribute"), strict=True):
        for one in own.itertuples():
            size = 150 if one.remedy == NONE else 45  # A remedy that changes nothing would hide it.
            axes.scatter(one.activity_f1, one.leakage, size, edgecolors="black", linewidths=0.4, **looks[one.remedy])
        before = own[own.remedy == NONE].iloc[0]
        axes.axhline(before.chance, color="#777777", linestyle=":")
        left, right = min(own.activity_f1.min(), before.activity_f1 - 0.1) - 0.02, own.activity_f1.max() + 0.02
        if pd.notna(before.removed):
            highest = before.leakage - ENOUGH_REMOVED * (before.leakage - before.chance)
            axes.fill_between([before.activity_f1 - AFFORDABLE, right], 0, highest, color="#dff0df", zorder=0)
        axes.set(title=_short(name), xlim=(left, right), ylim=(0, 1.04), xlabel="Activity F1", ylabel="Leakage")
    keys = [Line2D([], [], linestyle="", label=name, **look) for name, look in looks.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=4, frameon=False)
    return figure


def embedding(points: pd.DataFrame) -> Figure:
    figure = Figure((_WIDTH, 5.5), layout="constrained")
    axes, known = figure.subplots(), points.activity == TRAINING_SET
    for number, (name, own) in enumerate(points[~known].groupby("activity")):
        axes.scatter(own.x, own.y, 14, COLOURS[number % len(COLOURS)], label=_short(name))
    axes.scatter(points.x[known], points.y[known], 22, "black", marker="x", linewidths=0.8, label=TRAINING_SET)
    axes.set(xticks=[], yticks=[])
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _panels(count: int, most_columns: int, height: float, legend: float = 0) -> tuple[Figure, Iterator[Axes]]:
    rows = int(np.ceil(count / most_columns))
    figure = Figure((_WIDTH, legend + height * rows), layout="constrained")
    return figure, (figure.add_subplot(rows, max(2, -(-count // rows)), number + 1) for number in range(count))


def _short(name: str) -> str:
    return name if len(name) <= 32 else f"{name[:31]}…"
