"""What each sensor shows in 30 s, and how far that lies from the person's last hour."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg.samples import TICKS, Channel
from situgraph.kg.times import HOUR, MINUTE, SECOND
from situgraph.kg.windows import BEAT_INTERVALS, HEART_RATE, PHYSIOLOGY, SKIN_CONDUCTANCE, SKIN_TEMPERATURE, Windows
from situgraph.recognizers.baseline import Floats, past
from situgraph.recognizers.classifiers.base import Features

MEMORY = HOUR
_LATELY = 2 * MINUTE
_SECONDS = PHYSIOLOGY.length // SECOND
_LONGEST_GAP_S = 6  # Watches report the heart rate every 5 s.
_OFF_THE_SKIN = 0.01  # microsiemens
_LEAST_BEATS = 3
# Half of how much each measure typically varies within a person. It steadies the first minutes of a recording.
_LEAST_SPREAD = {
    "conductance": (0.14, 0.37, 0.92, 0.46, 0.32, 0.40, 0.07, 0.39),
    "heart": (0.04, 0.32, 0.84, 0.30, 0.12, 0.03, 0.16),
    "temperature": (0.16, 0.54, 0.18),
}


def measures(windows: Windows) -> tuple[dict[str, Floats], NDArray[np.bool_]]:
    """By sensor, a row for each window with NaN for what it lacks; and where the band is off the skin."""
    conductance = _by_second(windows, SKIN_CONDUCTANCE, _conductance)
    unworn = conductance[:, 0] < np.log(_OFF_THE_SKIN + 0.05)
    rate, beats = _by_second(windows, HEART_RATE, _heart_rate), _beats(windows)
    # A chest strap gives only intervals.
    rate[:, 0] = np.where(np.isnan(rate[:, 0]) & (beats[:, 0] > 0.8), np.log(60) - beats[:, 1], rate[:, 0])
    temperature = _by_second(windows, SKIN_TEMPERATURE, _temperature)
    return {"conductance": conductance, "heart": np.hstack([rate, beats]), "temperature": temperature}, unworn


def against_baseline(table: pd.DataFrame, sensor: str, values: Floats) -> Features:
    """Now and the last two minutes, in spreads from the last hour's mean. What is unknown counts as usual."""
    usual = past(table, values, MEMORY)
    scale = usual.spread + _LEAST_SPREAD[sensor]
    departures = [(one - usual.mean) / scale for one in (values, past(table, values, _LATELY).mean)]
    return np.nan_to_num(np.hstack(departures)).astype(np.float32)


def _by_second(windows: Windows, channel: Channel, describe: Callable[[Floats], list[Floats]]) -> Floats:
    """Everything is measured on a value a second, so that a device's rate hardly matters."""
    samples = windows.samples(channel)
    rows = np.flatnonzero(samples.coverage(np.full(len(windows), _LONGEST_GAP_S * TICKS / _SECONDS)) >= 1)
    seconds = samples.resample(rows, 4 * _SECONDS).reshape(len(rows), _SECONDS, 4).mean(axis=2, dtype=float)
    columns = describe(seconds)
    result = np.full((len(windows), len(columns)), np.nan)
    result[rows] = np.column_stack(columns)
    return result


def _change(track: Floats) -> Floats:
    return track[:, -5:].mean(axis=1) - track[:, :5].mean(axis=1)


def _conductance(microsiemens: Floats) -> list[Floats]:
    """Its level and drift, and the quick rises and slow falls of responses."""
    level = np.log(microsiemens + 0.05)
    steps = np.diff(level)
    return [
        level.mean(axis=1),
        np.log(level.std(axis=1) + 0.002),
        np.arcsinh(_change(level) / 0.02),
        *(np.log(part.mean(axis=1) + 0.0005) for part in (steps.clip(0), (-steps).clip(0), np.abs(np.diff(steps)))),
        (steps > 0).mean(axis=1),
        np.arcsinh(np.median(steps, axis=1) / 0.002),
    ]


def _heart_rate(rate: Floats) -> list[Floats]:
    unrest = np.abs(np.diff(rate)).mean(axis=1)
    return [np.log(rate.mean(axis=1)), np.log(rate.std(axis=1) + 0.2), np.arcsinh(_change(rate)), np.log(unrest + 0.02)]


def _temperature(degrees: Floats) -> list[Floats]:
    return [degrees.mean(axis=1), np.arcsinh(_change(degrees) / 0.03), np.log(degrees.std(axis=1) + 0.005)]


def _beats(windows: Windows) -> Floats:
    """The share of time in which beats were found, their usual interval, and how it varies from beat to beat."""
    samples = windows.samples(BEAT_INTERVALS)
    window, intervals = samples.keys // TICKS, samples.values[:, 0].astype(float)
    # A wristband skips the beats that it is unsure of, and a difference across such a gap means nothing.
    follows = (np.abs(np.diff(samples.keys) * _SECONDS / TICKS - intervals[1:]) < 0.05) & (np.diff(window) == 0)

    def each(values: Floats, owners: NDArray[np.int64], statistic: str) -> Floats:
        groups = pd.Series(values).groupby(owners)
        return groups.agg(statistic)[groups.size() >= _LEAST_BEATS].reindex(range(len(windows))).to_numpy()

    return np.column_stack(
        [
            np.minimum(np.bincount(window, intervals, len(windows)) / _SECONDS, 1),
            np.log(each(intervals, window, "median")),
            np.log(each(np.abs(np.diff(intervals))[follows], window[1:][follows], "mean") + 0.005),
        ]
    )
