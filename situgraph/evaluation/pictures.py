"""The pictures of an evaluation. Users' names are never read as markup."""

from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from situgraph.evaluation.timelines import Timelines, extent
from situgraph.kg import times
from situgraph.kg.errors import InputError
from situgraph.kg.ontology import CATEGORIES, UNIDENTIFIED
from situgraph.kg.terms import local_name

_PLAIN_TEXT: Any = {"text.parse_math": False, "font.size": 9}
_MOST_PEOPLE = 6
# Okabe and Ito's colours, which colour-blind readers can tell apart, and then paler ones.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#f0e442", "#332288", "#882255",
            "#999933", "#aaddaa", "#ffccbb", "#ccbbee", "#664400", "#000000", "#88ccbb")  # fmt: skip


def confusion(matrix: pd.DataFrame, title: str, path: Path) -> None:
    """Each row is shaded by its own total, so that rare labels show."""
    with matplotlib.rc_context(_PLAIN_TEXT):
        cell = 0.62 if len(matrix) < 12 else 0.36
        figure = Figure((max(6.5, 2.8 + cell * matrix.shape[1]), 2.2 + cell * len(matrix)), layout="constrained")
        axes = figure.subplots()
        shares = matrix.div(matrix.sum(axis=1), axis=0).to_numpy()
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in zip(*np.nonzero(shares), strict=True):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, f"{matrix.iat[row, column]:.0f}", ha="center", va="center", color=colour)
        axes.set_xticks(range(matrix.shape[1]), matrix.columns, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(matrix)), matrix.index)
        axes.set(xlabel="Recognized", ylabel="Actual")
        figure.colorbar(image, label="Share of the row", shrink=0.7)
        figure.suptitle(title)
        _save(figure, path)


def timelines(truth: Timelines, found: Timelines, title: str, path: Path) -> None:
    """For each person and category, the actual timeline above the recognized one."""
    people = list(truth)[:_MOST_PEOPLE]
    colours = {}
    for category in CATEGORIES:
        labels = {one.label for side in (truth, found) for name in people for one in side[name][category]}
        colours[category] = dict(zip(sorted(labels - {UNIDENTIFIED}), cycle(COLOURS)))
        colours[category] |= dict.fromkeys(labels & {UNIDENTIFIED}, "#bbbbbb")
    with matplotlib.rc_context(_PLAIN_TEXT):
        figure = Figure((12, 2 + 2.5 * len(people)), layout="constrained")
        charts, legends = figure.subfigures(2, squeeze=False, height_ratios=[2.5 * len(people), 1.8])[:, 0]
        for axes, name in zip(charts.subplots(len(people), squeeze=False)[:, 0], people, strict=True):
            start, end = extent(truth[name])
            unit, word = (times.MINUTE, "Minutes") if end - start < 5 * times.HOUR else (times.HOUR, "Hours")
            ticks = {}
            for level, category in enumerate(CATEGORIES):
                for offset, (side, what) in enumerate(((truth, "actual"), (found, "recognized"))):
                    own, height = side[name][category], 2.5 * level + offset
                    bars = [((one.start - start) / unit, (one.end - one.start) / unit) for one in own]
                    axes.broken_barh(
                        bars, (height - 0.45, 0.9), facecolors=[colours[category][one.label] for one in own]
                    )
                    ticks[height] = f"{category.name}, {what}"
            axes.set_yticks(list(ticks), list(ticks.values()))
            axes.set(xlim=(0, (end - start) / unit), ylim=(max(ticks) + 0.8, -0.8))
            axes.set_xlabel(f"{word} from {times.iso([start])[0]}")
            axes.set_title(name, loc="left")
        for axes, category in zip(legends.subplots(1, len(CATEGORIES)), CATEGORIES, strict=True):
            axes.axis("off")
            if keys := [Patch(color=colour, label=local_name(label)) for label, colour in colours[category].items()]:
                columns = -(-len(keys) // 7)
                axes.legend(handles=keys, title=category.name, frameon=False, loc="upper center", ncols=columns)
        figure.suptitle(title + f" (the first {len(people)} of {len(truth)} people)" * (len(people) < len(truth)))
        _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path, dpi=130)
    except (OSError, ValueError) as error:
        raise InputError(f"The scores are stored, but the picture {path} cannot be written: {error}") from None
