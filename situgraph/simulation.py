"""Simulated phone recordings, for the demo, the tests and the benchmarks. They show the plumbing, not accuracy."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

RATE_HZ = 50
METRES_PER_DEGREE = 111_195
# The direction of gravity in a trouser pocket, the step rate in Hz, and the size of a step in m/s².
_MOVEMENTS = {
    "LyingDown": ((0.9, 0.1, 0.4), 0.25, 0.02),
    "Sitting": ((0.1, 0.3, 0.95), 0.3, 0.05),
    "Standing": ((0.1, 0.98, 0.15), 0.5, 0.12),
    "Walking": ((0.1, 0.95, 0.3), 1.8, 3.0),
    "Running": ((0.15, 0.9, 0.4), 2.8, 8.0),
}


def motion(start: pd.Timestamp, bouts: Sequence[tuple[str, float]], seed: int = 0) -> pd.DataFrame:
    """An `inertial` table for activities that follow one another, each given with its length in seconds."""
    random = np.random.default_rng(seed)
    parts = []
    for activity, seconds in bouts:
        upward, step_hz, size = _MOVEMENTS[activity]
        direction = np.array(upward) + random.normal(0, 0.03, 3)
        phase = 2 * np.pi * step_hz * random.uniform(0.95, 1.05) * np.arange(round(seconds * RATE_HZ)) / RATE_HZ
        swing = size * np.sin(phase[:, None] * [0.5, 1, 1, 0.5, 0.5, 1] + np.arange(6)) * [0.4, 1, 0.6, 0.3, 0.1, 0.1]
        swing[:, :3] += 9.81 * direction / np.linalg.norm(direction)
        parts.append(swing + random.normal(0, 0.01 + size / 20, swing.shape))
    columns = [f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"]
    table = pd.DataFrame(np.concatenate(parts).round(4), columns=columns)
    table.insert(0, "time", pd.date_range(start, periods=len(table), freq=pd.Timedelta(seconds=1 / RATE_HZ)))
    return table


def track(
    start: pd.Timestamp,
    stays: Sequence[tuple[tuple[float, float], float]],
    interval_s: float = 5,
    accuracy_m: float = 10,
    seed: int = 0,
) -> pd.DataFrame:
    """A `gps` table for stays that follow one another, each a latitude and longitude with its length in seconds."""
    points = np.repeat([point for point, _ in stays], [round(seconds / interval_s) for _, seconds in stays], axis=0)
    error = np.random.default_rng(seed).normal(0, accuracy_m / 1.51 / METRES_PER_DEGREE, points.shape)
    error[:, 1] /= np.cos(np.radians(points[:, 0]))
    table = pd.DataFrame((points + error).round(7), columns=["latitude", "longitude"])
    table.insert(0, "time", pd.date_range(start, periods=len(table), freq=pd.Timedelta(seconds=interval_s)))
    return table.assign(accuracy=accuracy_m)


def intervals(start: pd.Timestamp, category: str, bouts: Sequence[tuple[str, float]]) -> pd.DataFrame:
    """An `annotations` or `contexts` table for labels that follow one another."""
    edges = start + pd.to_timedelta(np.cumsum([0, *(seconds for _, seconds in bouts)]), unit="s")
    labels = [label for label, _ in bouts]
    return pd.DataFrame({"category": category, "label": labels, "start": edges[:-1], "end": edges[1:]})
