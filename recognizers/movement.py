"""The course of a movement over time, for gestures and skeletons alike."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

# Towards the six faces and eight corners of a cube: an even cover of the sphere.
_HEADINGS = np.vstack([np.eye(3), -np.eye(3), np.array(list(product((-1, 1), repeat=3))) / 3**0.5])


def smooth(tracks: Floats, samples: float, order: int = 0) -> Floats:
    """Smooth along the first axis, which is time, and differentiate `order` times."""
    from scipy.ndimage import gaussian_filter1d

    return np.asarray(gaussian_filter1d(tracks, samples, axis=0, order=order, mode="nearest"))


def at_even_pace(tracks: Floats, pace: Floats) -> Floats:
    """Resample (time, tracks) by movement made, so a late start or a pause shifts nothing much."""
    step = pace + 0.2 * pace.mean() + 1e-9  # stillness keeps a small share of the time
    progress = np.cumsum(step) - step / 2
    even = np.linspace(progress[0], progress[-1], len(tracks))
    return np.column_stack([np.interp(even, progress, track) for track in tracks.T])


def phases(tracks: Floats, count: int) -> Floats:
    """Average (time, tracks) over `count` stretches, which overlap to forgive small delays."""
    offset = np.linspace(0, count, len(tracks)) - (np.arange(count)[:, None] + 0.5)
    weights = np.exp(-2 * offset**2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True) @ tracks)


def headings(velocity: Floats, count: int) -> Floats:
    """How much of a (time, 3) movement goes each way, in each of `count` phases."""
    speed = np.linalg.norm(velocity, axis=1, keepdims=True)
    closeness = np.exp(5 * (velocity / (speed + 1e-9) @ _HEADINGS.T - 1))
    # The constant keeps the jitter of something at rest from looking like a movement.
    return np.sqrt(phases(closeness * speed / (speed.mean() + 1e-3), count))
