"""Distances on the Earth."""

import numpy as np
from numpy.typing import NDArray

EARTH_RADIUS_M = 6_371_008.8


def distance_m(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    """The great-circle distance between points whose last axis starts with latitude and longitude in degrees."""
    a, b = np.radians(first[..., :2]), np.radians(second[..., :2])
    half = np.sin((b - a) / 2) ** 2
    chord = half[..., 0] + np.cos(a[..., 0]) * np.cos(b[..., 0]) * half[..., 1]
    return np.asarray(2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(chord, 1))))


def cartesian(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Metres from the Earth's centre, in which means and short distances hold at the date line and the poles too."""
    latitude, longitude = np.radians(points[:, :2]).T
    ring = np.cos(latitude)
    directions = np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
    return np.asarray(EARTH_RADIUS_M * directions)


def geographic(positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """The latitude and longitude of `cartesian` positions."""
    x, y, z = positions.T
    return np.asarray(np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])).T
