"""Recognizers that compare a person with their own recent past, since bodies and faces differ more than moods do."""

from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg import times
from situgraph.kg.times import Span
from situgraph.kg.windows import Windows
from situgraph.recognizers.examples import Examples
from situgraph.recognizers.learned import LearnedRecognizer
from situgraph.recognizers.models import Labels, Recipe

Floats = NDArray[np.float64]

# Running sums are kept in whole numbers of this step, so that they do not depend on where a batch begins.
_STEP = 2.0**-14


class Past(NamedTuple):
    """For each row and column. The mean and the spread are NaN where no value is known."""

    known: NDArray[np.int64]
    mean: Floats
    spread: Floats


def past(table: pd.DataFrame, values: Floats, length: int) -> Past:
    """Over each window and its person's windows that start less than `length` before it. NaN is left out."""
    first = np.empty(len(table), dtype=np.intp)
    starts = table.start.to_numpy()
    for rows in table.groupby("participant").indices.values():
        first[rows] = rows[0] + np.searchsorted(starts[rows], starts[rows] - length, side="right")

    def totals(terms: NDArray[np.generic]) -> NDArray[np.int64]:
        running = np.insert(np.cumsum(terms, axis=0, dtype=np.int64), 0, 0, axis=0)
        return running[1:] - running[first]

    steps = np.rint(np.nan_to_num(values) / _STEP).astype(np.int64)
    known = totals(~np.isnan(values))
    with np.errstate(invalid="ignore"):
        mean = totals(steps) / known
        variance = np.maximum(totals(steps * steps) / known - mean * mean, 0)
    return Past(known, mean * _STEP, np.sqrt(variance) * _STEP)


class BaselineRecognizer(LearnedRecognizer):
    """It never looks ahead, so it decides the same live as it does afterwards."""

    memory: ClassVar[int]

    def affected(self, span: Span) -> Span:
        return super().affected((span[0], span[1] + self.memory))

    def needed(self, span: Span) -> Span:
        return span[0] - self.memory, span[1]

    def labelled(self, windows: Windows, recipe: Recipe) -> tuple[Examples, Labels]:
        """The past of an annotated window counts whether it is annotated or not, as it will in use."""
        tables = [
            Windows.within(self.graph, participant, self.modality, span).table
            for participant, own in windows.table.groupby("participant")
            for span in times.coalesce(map(self.needed, zip(own.start.tolist(), own.end.tolist(), strict=True)))
        ]
        examples = self.examples(Windows(self.graph, pd.concat(tables)), recipe)
        return examples, examples.labels(dict(zip(windows.table.window, windows.table.label, strict=True)))
