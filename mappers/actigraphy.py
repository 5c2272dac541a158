"""The usual measures of rest and activity, for each day of wrist counts at one a minute."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

MINUTES = 1440
_QUARTERS = ("night", "morning", "afternoon", "evening")
_ACTIVE_COUNTS = 100


def describe_days(counts: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    """From an array of shape (days, 1440). A ratio of a day without any movement is NaN."""
    logs, still, active = np.log1p(counts), counts == 0, counts >= _ACTIVE_COUNTS
    hours = counts.reshape(len(counts), 24, 60).mean(axis=2)
    most, least = (uniform_filter1d(counts, length * 60, mode="wrap") for length in (10, 5))
    m10, l5 = most.max(axis=1), np.maximum(least.min(axis=1), 0)
    resting = uniform_filter1d(counts, 15, mode="nearest") < 10
    with np.errstate(invalid="ignore", divide="ignore"):
        found = {
            "log_mean": np.log1p(counts.mean(axis=1)),
            "log_sd": np.log1p(counts.std(axis=1)),
            "log_peak": np.quantile(logs, 0.95, axis=1),
            "variation": counts.std(axis=1) / counts.mean(axis=1),
            "still_share": still.mean(axis=1),
            "active_share": active.mean(axis=1),
            "rest_hours": resting.sum(axis=1) / 60,
            "log_most_active_10_hours": np.log1p(m10),
            "log_least_active_5_hours": np.log1p(l5),
            "relative_amplitude": (m10 - l5) / (m10 + l5),
            "intradaily_variability": (np.diff(hours) ** 2).mean(axis=1) / hours.var(axis=1),
            "minute_variability": (np.diff(counts) ** 2).mean(axis=1) / counts.var(axis=1),
            "active_to_rest": (active[:, :-1] & ~active[:, 1:]).sum(axis=1) / active[:, :-1].sum(axis=1),
            "still_to_moving": (still[:, :-1] & ~still[:, 1:]).sum(axis=1) / still[:, :-1].sum(axis=1),
        }
    for name, quarter in zip(_QUARTERS, np.split(counts, 4, axis=1), strict=True):
        found[f"log_mean:{name}"] = np.log1p(quarter.mean(axis=1))
        found[f"still_share:{name}"] = (quarter == 0).mean(axis=1)
    return {f"actigraphy_{name}": np.where(np.isfinite(one), one, np.nan) for name, one in found.items()}
