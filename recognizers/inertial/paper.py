"""The features of Banos et al., "Human Behavior Analysis by Means of Multimodal Context Mining" (2016)."""

import numpy as np
from numpy.typing import NDArray

from situgraph.recognizers.classifiers.base import Features

# The paper does not say how many.
_CEPSTRAL_COEFFICIENTS = 4


def features(acceleration: NDArray[np.float32], rotation: NDArray[np.float32] | None) -> Features:
    """For each axis: mean, zero-crossing rate, extremes, deviation, quartiles, range and cepstrum."""
    import scipy.fft

    sensors = [acceleration] if rotation is None else [acceleration, rotation]
    signals = np.ascontiguousarray(np.concatenate([sensor.transpose(0, 2, 1) for sensor in sensors], axis=1))
    points = signals.shape[2]
    mean = signals.mean(axis=2)
    centred = signals - mean[..., None]
    # Around the mean, since gravity keeps an accelerometer's axis away from zero.
    above = centred > 0
    crossings = np.count_nonzero(above[..., 1:] != above[..., :-1], axis=2).astype(np.float32) / points
    deviation = np.sqrt(np.square(centred).mean(axis=2))
    ranks = np.rint(np.linspace(0, points - 1, 5)).astype(int)
    order = np.sort(signals, axis=2)[..., ranks]
    spectrum = np.log(np.abs(scipy.fft.rfft(centred)[..., 1:]) + 1e-4)
    cepstrum = scipy.fft.dct(spectrum, norm="ortho")[..., :_CEPSTRAL_COEFFICIENTS]
    simple = np.stack([mean, crossings, deviation, order[..., -1] - order[..., 0]], axis=2)
    return np.concatenate([simple, order, cepstrum], axis=2).reshape(len(signals), -1)
