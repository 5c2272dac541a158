"""The shape of a movement over time, from an inertial sensor that is always worn the same way."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from situgraph.mappers.signals import GRAVITY
from situgraph.recognizers.movement import Floats, at_even_pace, headings, phases, smooth

_BRISK_TURN = 3.0  # rad/s: brings rotation to about the scale of acceleration in g


def features(acceleration: Floats, angular_velocity: Floats | None) -> NDArray[np.float32]:
    """(n, 402) features from (n, 150, 3) arrays, in m/s2 with gravity and in rad/s."""
    turns = np.zeros_like(acceleration) if angular_velocity is None else angular_velocity
    rows = np.empty((len(acceleration), 402), dtype=np.float32)
    for row, force, turn in zip(rows, acceleration, turns, strict=True):
        row[:] = _describe(force.astype(float) / GRAVITY, turn.astype(float) / _BRISK_TURN)
    return rows


def _describe(force: Floats, turn: Floats) -> Floats:
    axes = np.hstack([force, turn])
    channels = np.column_stack([axes, np.linalg.norm(force, axis=1), np.linalg.norm(turn, axis=1)])
    smoothed, trend = smooth(axes, 2), smooth(axes, 4)
    jerk = np.gradient(trend[:, :3], axis=0)
    pace = np.linalg.norm(trend[:, 3:], axis=1) + 10 * np.linalg.norm(jerk, axis=1)
    paced = at_even_pace(smoothed, pace)
    parts = [
        _soften(np.percentile(channels, (0, 10, 50, 90, 100), axis=0)),
        phases(smoothed, 10),
        _soften(phases(paced, 10)),
        headings(paced[:, 3:], 4),
        headings(20 * np.gradient(paced[:, :3], axis=0), 3),
        _texture(channels),
    ]
    return np.concatenate([part.ravel() for part in parts])


def _soften(values: Floats) -> Floats:
    """People differ more in how hard they move than in which way, so size is played down."""
    return np.sign(values) * np.sqrt(np.abs(values))


def _texture(channels: Floats) -> Floats:
    """Strength, asymmetry and burstiness of each channel's slope and curvature, at three scales."""
    centred = channels - channels.mean(axis=0)
    change = np.stack([smooth(centred, scale, order) for scale, order in product((1.5, 4, 10), (1, 2))])
    squared = change * change
    size, spread = np.abs(change).mean(axis=1) + 1e-7, np.sqrt(squared.mean(axis=1)) + 1e-7
    asymmetry = (squared * change).mean(axis=1) / spread**3
    return np.stack([np.log(size), asymmetry, np.log(spread / size)])
