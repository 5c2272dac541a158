"""Descriptors of what something sounds like: statistics over 6 s, which do not depend on the gain."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

from situgraph.recognizers.audio.segments import HOP, RATE, mel_filters
from situgraph.recognizers.audio.tracks import Floats

SHORTEST = RATE // 2
_BANDS, _REGIONS, _FRAME = 40, 4, 400
_MEL = mel_filters(_BANDS, 7600)
_WINDOW = signal.get_window("hann", _FRAME).astype(np.float32)
_FLOOR = 1e-5  # of the mean band power, so that digital silence is no deeper than a quiet room
_TIME_SCALES = (1, 3, 9, 27)  # frames: from a click to a breath


def descriptors(sound: Floats) -> NDArray[np.float32]:
    """160 values from sound at `RATE`: the timbre of its louder and quieter half, its dynamics and its texture."""
    frames = sliding_window_view((sound - sound.mean()) / sound.std(), _FRAME)[::HOP]
    spectrum = np.abs(fft.rfft(frames * _WINDOW, 512)) ** 2
    power = spectrum @ _MEL
    floor = _FLOOR * power.mean() + 1e-12
    bands, level = np.log(power / floor + 1), np.log(power.mean(axis=1) / floor + 1)
    loud = level >= np.median(level)
    mfcc = fft.dct(bands, norm="ortho")[:, 1:17]
    regions = bands.reshape(len(bands), _REGIONS, -1).mean(axis=2)
    parts = [mfcc[loud].mean(axis=0), mfcc[loud].std(axis=0), mfcc.std(axis=0)]
    parts.append(np.percentile(regions, (5, 25, 50, 75, 95, 99), axis=0))
    for scale in _TIME_SCALES:
        change = ndimage.gaussian_filter1d(regions, scale, axis=0, order=1, mode="nearest")
        size, spread = np.abs(change).mean(axis=0) + 1e-4, change.std(axis=0) + 1e-4
        # How much it changes, whether in bursts, and whether it rises faster than it fades.
        parts += [np.log(size), np.log(spread / size), np.arcsinh((change**3).mean(axis=0) / spread**3)]
    # How far single tones stand out of each eighth of the spectrum, in a moment and throughout.
    fine = np.log(spectrum[loud, 1:] + floor)
    for profile in (fine, fine.mean(axis=0, keepdims=True)):
        parts.append(np.log(np.abs(np.diff(profile.reshape(len(profile), 8, -1))).mean(axis=(0, 2)) + 1e-3))
    parts.append(np.corrcoef(regions.T + 1e-6 * np.sin(np.arange(len(regions))))[np.triu_indices(_REGIONS, 1)])
    parts.append(np.histogram(level.max() - level, np.linspace(0, 18, 19))[0] / len(level))
    return np.concatenate([part.ravel() for part in parts]).astype(np.float32)
