"""What a learned recognizer classifies: stretches of time, seen through whichever sensors recorded them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg.windows import Windows
from situgraph.recognizers.classifiers.base import Features

Rows = NDArray[np.intp]


@dataclass
class View:
    """The examples that one set of sensors covers. Their features are computed when first asked for."""

    rows: Rows
    compute: Callable[[], Features]

    @cached_property
    def _features(self) -> Features:
        return self.compute()

    def __getstate__(self) -> dict[str, object]:
        """Another process has no graph to compute them from."""
        return {"rows": self.rows, "_features": self._features}

    def features(self, rows: Rows) -> Features:
        return self._features[np.searchsorted(self.rows, rows)]


@dataclass
class Examples:
    """`table` has `participant`, `start`, `end` and `windows`, a list, and may have `idle` and `group`.

    `views` come richest first.
    """

    table: pd.DataFrame
    views: dict[str, View]

    @classmethod
    def of_each(cls, windows: Windows, features: Callable[[], Features]) -> "Examples":
        """One example for each window, with one row of `features` each."""
        table = windows.table[["participant", "start", "end"]]
        table = table.assign(windows=pd.Series([[iri] for iri in windows.table.window], dtype=object))
        return cls(table, {"all": View(np.arange(len(table)), features)})

    @cached_property
    def people(self) -> NDArray[np.intp]:
        """What validation keeps together: a person, or a `group` where each person has a model of their own."""
        return np.asarray(pd.factorize(self.table.get("group", self.table.participant), sort=True)[0])

    @property
    def idle(self) -> NDArray[np.bool_]:
        """Where the sensors cannot tell, as when no device is being worn."""
        return np.asarray(self.table.get("idle", np.zeros(len(self), dtype=bool)))

    def __len__(self) -> int:
        return len(self.table)

    def labels(self, by_window: dict[str, str]) -> NDArray[np.object_]:
        """Each example's label where its windows agree on one, or `None`."""
        found = ({by_window.get(window) for window in windows} for windows in self.table.windows)
        return np.array([labels.pop() if len(labels) == 1 else None for labels in found], dtype=object)
