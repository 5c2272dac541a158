"""Percentiles and smoothing of values that run frame by frame, along their first axis.

A segment has only 300 frames, so NumPy's and SciPy's own functions spend most of their time on getting ready.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

Floats = NDArray[np.floating]

_REACH = 4  # Of a Gaussian filter, in units of its scale.


def percentiles(tracks: Floats, *percents: float) -> Floats:
    """As `numpy.percentile`."""
    below, above, share = _ranks(len(tracks), percents)
    ordered = np.sort(tracks, axis=0).T
    return np.asarray(ordered[..., below] + share * (ordered[..., above] - ordered[..., below])).T


def smoothed(tracks: Floats, scales: Sequence[int], orders: Sequence[int]) -> Floats:
    """As `scipy.ndimage.gaussian_filter1d` with the mode `nearest`, with two new first axes: scale and order."""
    margin = _REACH * max(scales)
    length = fft.next_fast_len(len(tracks) + 2 * margin, real=True)
    padded = tracks[np.clip(np.arange(length) - margin, 0, len(tracks) - 1)]
    filters = _filters(length, tuple(scales), tuple(orders), tracks.dtype)
    spectra = filters.reshape(filters.shape + (1,) * (tracks.ndim - 1)) * fft.rfft(padded, axis=0)
    return np.asarray(fft.irfft(spectra, length, axis=2)[:, :, margin : margin + len(tracks)])


@cache
def _ranks(count: int, percents: tuple[float, ...]) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    ranks = np.array(percents) / 100 * (count - 1)
    return np.floor(ranks).astype(np.intp), np.ceil(ranks).astype(np.intp), ranks % 1


@cache
def _filters(
    length: int, scales: tuple[int, ...], orders: tuple[int, ...], dtype: np.dtype[np.floating]
) -> NDArray[np.complexfloating]:
    impulse = np.eye(1, length, dtype=dtype)[0]
    responses = [
        [ndimage.gaussian_filter1d(impulse, scale, order=order, mode="wrap", truncate=_REACH) for order in orders]
        for scale in scales
    ]
    return np.asarray(fft.rfft(responses))
