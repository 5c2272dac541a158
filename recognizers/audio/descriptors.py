"""Descriptors of how something was said. Each depends on its own segment alone, and not on the gain."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from situgraph.recognizers.audio.segments import BANDS, Segment
from situgraph.recognizers.audio.tracks import Floats, percentiles, smoothed

_REGIONS = 4
_TIME_SCALES = (1, 3, 9)  # frames: from a consonant to a syllable
# (order, band, scale and band): Gaussian smoothing across bands, and its two derivatives
_BAND_FILTERS = np.array(
    [
        np.hstack(
            [ndimage.gaussian_filter1d(np.eye(BANDS), scale, order=order, mode="nearest") for scale in (0.7, 2, 5)]
        )
        for order in range(3)
    ],
    dtype=np.float32,
)


def _texture(segment: Segment) -> Floats:
    """Strength, asymmetry and burstiness of the spectrogram's edges and ridges, at many scales."""
    in_time = smoothed(segment.bands, _TIME_SCALES, range(3)).swapaxes(0, 1).compress(segment.sounding, axis=2)
    orders = ((1, 0), (2, 0), (0, 1), (0, 2), (1, 1))
    moments = np.stack([_moments(in_time[time] @ _BAND_FILTERS[band]) for time, band in orders], axis=2)
    size, energy, cubed = moments.reshape(3, -1, BANDS // _REGIONS).mean(axis=2)
    size, spread = size + 1e-6, np.sqrt(energy) + 1e-6
    return np.concatenate([np.log(size), cubed / spread**3, np.log(spread / size)])


def _moments(response: Floats) -> Floats:
    squared = response * response
    average = np.full(response.shape[1], 1 / response.shape[1], dtype=np.float32)
    return np.stack([average @ power for power in (np.abs(response), squared, squared * response)])


def _intonation(segment: Segment) -> Floats:
    """How high the voice is, how it rises and falls, and its outline over the segment."""
    when = np.flatnonzero(segment.voiced)
    pitch, level = segment.pitch[when], segment.level[when]
    # Bridging unvoiced gaps lets movements longer than a syllable be measured.
    melody = np.interp(np.arange(when[0], when[-1] + 1), when, ndimage.median_filter(pitch, 5, mode="nearest"))
    melody -= melody.mean()
    changes = smoothed(melody, (2, 5, 12), (1, 2)).reshape(-1, len(melody)).T[when - when[0]]
    sizes = np.abs(changes).mean(axis=0) + 1e-4
    values = [*percentiles(pitch, 5, 25, 50, 75, 95), pitch.std()]
    values += np.vstack([np.log(sizes), percentiles(changes, 10, 50, 90) / sizes]).T.ravel().tolist()
    values += [part.mean() - pitch.mean() for part in np.array_split(pitch, 5)]
    values += [part.mean() - level.mean() for part in np.array_split(level, 3)]
    return np.array(values)


def _timbre(segment: Segment) -> Floats:
    """The vowels' mean MFCCs, and how the MFCCs vary together."""
    mfcc = fft.dct(segment.bands, norm="ortho")[:, :10]
    # The matrix logarithm lays covariances out flat, where a linear classifier can part them.
    variances, axes = np.linalg.eigh(np.cov(mfcc[segment.sounding].T) + np.eye(10))
    log_covariance = (axes * np.log(variances)) @ axes.T
    return np.concatenate([mfcc[segment.voiced].mean(axis=0), log_covariance[np.triu_indices(10)]])


def _loudness(segment: Segment) -> Floats:
    sounding, voiced = segment.level[segment.sounding], segment.level[segment.voiced]
    quantiles = [*percentiles(sounding, 10, 25, 50, 75), *percentiles(voiced, 10, 50)]
    return np.array([*quantiles, len(voiced) / len(sounding)])


def default_descriptors(segment: Segment) -> NDArray[np.float32]:
    """650 values for a linear classifier: spectrogram texture, intonation, timbre and loudness."""
    parts = (_texture(segment), _intonation(segment), _timbre(segment), _loudness(segment))
    return np.concatenate(parts).astype(np.float32)


def paper_descriptors(segment: Segment) -> NDArray[np.float32]:
    """The published 98 values: seven statistics of energy, 12 MFCCs and pitch."""
    # The published system shuffles frames for privacy. No statistic here depends on their order,
    # so any shuffle gives the same values.
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(segment.sounding))
    mfcc = fft.dct(segment.bands[shuffled], norm="ortho")[:, 1:13]
    spectral = np.column_stack([segment.level[shuffled], mfcc])
    pitch = segment.pitch[shuffled[segment.voiced[shuffled]], None]
    return np.concatenate([_statistics(spectral), _statistics(pitch)]).astype(np.float32)


def _statistics(tracks: Floats) -> Floats:
    mean, deviation = tracks.mean(axis=0), tracks.std(axis=0)
    standard = (tracks - mean) / (deviation + 1e-6)
    squared = standard * standard
    skewness, kurtosis = (squared * standard).mean(axis=0), (squared * squared).mean(axis=0)
    return np.concatenate([mean, deviation, skewness, kurtosis, *percentiles(tracks, 0, 50, 100)])
