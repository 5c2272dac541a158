"""What a method may see of a sample: the 28 days that end on the day of the answer, and nothing later."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

DAYS = 28
WEEKDAYS = 20  # Any 28 days hold as many.

Values = NDArray[Any]


@dataclass(frozen=True)
class Windows:
    """Each reading has the shape (samples, 28, columns), oldest day first, with NaN where a value is missing."""

    columns: Sequence[str]
    weekday: NDArray[np.int64]  # Of the last day. Monday is 0.
    _names: Sequence[str]
    _days: Values  # A row for each day, by person and date, and a last row of NaN.
    _rows: NDArray[np.int64]  # The row of each day in each window.
    _history: NDArray[np.int64]  # The person's first row, and the first row after the window.
    _whole_record: bool = False

    def __len__(self) -> int:
        return len(self._rows)

    def select(self, columns: Sequence[str]) -> Self:
        return replace(self, columns=list(columns))

    def take(self, samples: Any) -> Self:
        return replace(self, weekday=self.weekday[samples], _rows=self._rows[samples], _history=self._history[samples])

    def raw(self, last: int = DAYS) -> Values:
        """The values as they were measured, of the `last` days only if that is given."""
        return self._table()[self._rows[:, -last:]]

    def normalized(self) -> Values:
        """Less the person's median, over their range from the 5th to the 95th percentile, both of days so far."""
        if self._whole_record:
            return self._precomputed("_norm")
        low, median, high = self._past_quantiles((0.05, 0.5, 0.95))
        return (self.raw() - median) / np.where(high > low, high - low, np.inf)

    def levels(self) -> Values:
        """1, 2 or 3 for the lowest, middle and highest third of the person's days so far, and 0 for a gap."""
        if self._whole_record:
            return np.nan_to_num(self._precomputed("_dis"), copy=False).astype(np.int8)
        low, high = self._past_quantiles((0.33, 0.66))
        values = self.raw()
        return (~np.isnan(values)).view(np.int8) + (values > low) + (values > high)

    def weekdays_first(self, values: Values) -> Values:
        """A reading with its 20 weekdays before its 8 weekend days, each in order of time."""
        weekend = (self.weekday[:, None] + 1 + np.arange(DAYS)) % 7 >= 5
        return values[np.arange(len(self))[:, None], np.argsort(weekend, axis=1, kind="stable")]

    def _table(self) -> Values:
        known = {name: position for position, name in enumerate(self._names)}
        table = self._days.take([known.get(name, 0) for name in self.columns], axis=1)
        table[:, [name not in known for name in self.columns]] = np.nan
        return table

    def _precomputed(self, variant: str) -> Values:
        return self.select([whole_record_name(name, variant) for name in self.columns]).raw()

    def _past_quantiles(self, shares: Sequence[float]) -> Values:
        table = self._table()
        found = np.empty((len(shares), len(self), 1, len(self.columns)), np.float32)
        for sample, (first, stop) in enumerate(self._history.tolist()):
            found[:, sample, 0] = quantiles(table[first:stop].T, shares)
        return found


def whole_record_name(column: str, variant: str) -> str:
    base, _, segment = column.rpartition(":")
    return f"{base}{variant}:{segment}"


def quantiles(values: Values, shares: Sequence[float]) -> Values:
    """`np.nanquantile` along the last axis, which itself loops over the rows in Python."""
    ordered = np.array(values, order="C").reshape(-1, values.shape[-1])
    ordered.sort()
    last = np.maximum(ordered.shape[1] - 1 - np.isnan(ordered).sum(axis=1), 0)
    position = np.multiply.outer(shares, last)
    below, rows = position.astype(np.intp), np.arange(len(ordered))
    low, high = ordered[rows, below], ordered[rows, np.minimum(below + 1, last)]
    return (low + (position - below).astype(values.dtype) * (high - low)).reshape(len(shares), *values.shape[:-1])


def mean(values: Values, axis: int = 1) -> Values:
    """Of the values that are there, and NaN without a warning if there are none."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis) / known.sum(axis, dtype=values.dtype)


def deviation(values: Values) -> Values:
    return np.sqrt(mean((values - mean(values)[:, None]) ** 2))


def slope(values: Values) -> Values:
    """The least-squares change from one day to the next."""
    day = np.where(np.isnan(values), values, np.arange(values.shape[1], dtype=values.dtype)[:, None])
    day -= mean(day)[:, None]
    with np.errstate(invalid="ignore"):
        return mean(day * values) / mean(day * day)
