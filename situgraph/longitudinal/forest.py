"""The table as a forest plot: a panel for each task, and a point with its interval for each method."""

import pandas as pd
from matplotlib.figure import Figure

_CHANCE = {"balanced-accuracy": 0.5, "roc-auc": 0.5, "mcc": 0.0}
_PLAIN = {"parse_math": False, "fontsize": 9}  # Users' names are never read as markup.


def forest(cells: pd.DataFrame, title: str, measure: str) -> Figure:
    methods, tasks = list(cells.method.unique()), list(cells.task.unique())
    figure = Figure((max(5.5, 1.5 + 2.3 * len(tasks)), 1.6 + 0.23 * len(methods)), layout="constrained")
    panels = figure.subplots(1, len(tasks), sharex=True, sharey=True, squeeze=False)[0]
    for axes, task in zip(panels, tasks, strict=True):
        own = cells[cells.task == task]
        rows = own.method.map(methods.index)
        if measure in _CHANCE:
            axes.axvline(_CHANCE[measure], color="#777777", linestyle=":", linewidth=1, label="chance")
        axes.hlines(rows, own.lower, own.upper, color="#0072b2", linewidth=1.3)
        axes.plot(own.value, rows, "o", color="#0072b2", markersize=4, label="this run, with its 95% interval")
        if "paper" in own:
            axes.plot(own.paper, rows, "x", color="#d55e00", markersize=5, label="published")
        axes.set_title(task.replace(" (", "\n("), _PLAIN)
        axes.set_xlabel(measure, _PLAIN)
        axes.tick_params(labelsize=8)
        axes.grid(axis="y", color="#eeeeee")
        axes.set_axisbelow(True)
    panels[0].set_yticks(range(len(methods)), methods, **_PLAIN)
    panels[0].set_ylim(len(methods) - 0.4, -0.6)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False, fontsize=8
    )
    figure.suptitle(title, parse_math=False, fontsize=11)
    return figure
