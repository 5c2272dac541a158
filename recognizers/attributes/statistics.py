"""The features of Ali et al.: nine statistics of each axis of each sensor, over a whole recording."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def statistics(values: NDArray[Any]) -> NDArray[np.float64]:
    """The 27 statistics of rows of x, y and z, in the order of `summaries.FEATURES`. NaN if there are too few rows."""
    if len(values) < 2:
        return np.full(27, np.nan)
    axes = np.ascontiguousarray(values.T, dtype=np.float64)
    # The authors' quartiles are the exclusive ones of Python's statistics module, which NumPy names after Weibull.
    first, second, third = np.quantile(axes, [0.25, 0.5, 0.75], axis=1, method="weibull")
    modes, variance = [_mode(axis) for axis in axes], axes.var(axis=1, ddof=1)
    columns = [axes.mean(axis=1), second, modes, first, second, third, axes.std(axis=1), np.sqrt(variance), variance]
    return np.column_stack(columns).ravel()


def _mode(axis: NDArray[np.float64]) -> float:
    """Of equally common values, the one that comes first, as in the published tables."""
    _, firsts, counts = np.unique(axis, return_index=True, return_counts=True)
    return float(axis[firsts[counts == counts.max()].min()])
