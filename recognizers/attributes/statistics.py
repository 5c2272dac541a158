"""The features of Ali et al.: nine statistics of each axis of each sensor, over a whole recording."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def statistics(values: NDArray[Any]) -> NDArray[np.float64]:
    """The 27 statistics of rows of x, y and z, in the order of `summaries.FEATURES`. NaN if there are too few rows."""
    if len(values) < 2:
        return np.full(27, np.nan)
    axes, count = np.ascontiguousarray(values.T, dtype=np.float64), len(values)
    ordered, variance = np.sort(axes), axes.var(axis=1, ddof=1)
    # The authors' quartiles are the exclusive ones of Python's statistics module.
    ranks = (count + 1) * np.array([0.25, 0.5, 0.75])
    first, second, third = np.transpose([np.interp(ranks, np.arange(1, count + 1), axis) for axis in ordered])
    spreads = np.sqrt(variance * (count - 1) / count), np.sqrt(variance), variance
    modes = list(map(_mode, axes, ordered))
    return np.array([axes.mean(axis=1), second, modes, first, second, third, *spreads]).T.ravel()


def _mode(axis: NDArray[np.float64], ordered: NDArray[np.float64]) -> float:
    """Of equally common values, the one that comes first, as in the published tables."""
    edges = np.concatenate([[-1], np.flatnonzero(ordered[1:] != ordered[:-1]), [len(axis) - 1]])
    counts = edges[1:] - edges[:-1]
    if len(counts) == len(axis):
        return float(axis[0])
    return float(axis[np.isin(axis, ordered[edges[1:][counts == counts.max()]]).argmax()])
