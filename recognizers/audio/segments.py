"""Cuts sound into segments of about 3 s, finds the speech in them, and analyses it frame by frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage

from situgraph.recognizers.audio.tracks import Floats, percentiles

Mask = NDArray[np.bool_]

RATE = 16_000
SEGMENT = 3 * RATE
HOP = 160  # 10 ms
FRAME = 640  # 40 ms: two periods of the lowest voices
_SHORT_FRAME = 400  # 25 ms, so that the spectral envelope keeps fast changes
_TOP_HZ = 3600  # an 8 kHz source holds nothing above this, so nothing above it is used
BANDS = 40
_FLOOR = 10**-3.5  # of the mean band power: what lies below tells of the room, not the voice
_SILENCE_DB = -30
_MIN_VOICED = 10  # frames: one short syllable
_LOWEST_VOICE = -6  # semitones above 100 Hz: 71 Hz


def mel_filters(bands: int, top_hz: float) -> Floats:
    """From the power spectrum of 512 samples to bands."""
    edges = 700 * np.expm1(np.linspace(np.log1p(60 / 700), np.log1p(top_hz / 700), bands + 2))
    hz = fft.rfftfreq(512, 1 / RATE)
    return np.stack([np.interp(hz, edges[i : i + 3], [0, 1, 0]) for i in range(bands)], axis=1).astype(np.float32)


_MEL = mel_filters(BANDS, _TOP_HZ)
_WINDOW = np.hanning(FRAME + 1)[:-1].astype(np.float32)
_SHORT_WINDOW = np.hanning(_SHORT_FRAME + 1)[:-1].astype(np.float32)
_PITCH_BINS = np.arange(4, 96)  # 60 to 1500 Hz of a 1024-point spectrum
_LAGS = np.arange(27, 268)  # 60 to 590 Hz
_WINDOW_DECAY = fft.irfft(np.abs(fft.rfft(_WINDOW, 1024)) ** 2)[: _LAGS[-1] + 2]
# From spectrum to autocorrelation, making up for most of what the window takes from long lags.
_AUTOCORRELATE = (
    np.cos(2 * np.pi / 1024 * np.outer(_PITCH_BINS, np.arange(len(_WINDOW_DECAY))))
    / (_WINDOW_DECAY / _WINDOW_DECAY[0]) ** 0.7
).astype(np.float32)


@dataclass(frozen=True)
class Segment:
    """About 3 s of speech and its frame analysis. It holds sound: describe it, never store it."""

    start: float  # seconds from the start of the recording
    end: float
    samples: Floats  # 16 kHz mono, at unit RMS
    level: Floats  # dB per frame, below the segment's loud frames
    bands: Floats  # (frames, bands) log mel spectrum, dB
    pitch: Floats  # semitones above 100 Hz; meaningful where voiced
    sounding: Mask  # frames that are not silence
    voiced: Mask


def segments(samples: NDArray[np.number], rate: int) -> Iterator[Segment]:
    """Yield the segments that hold speech, from (samples,) or (samples, channels) at any rate."""
    sound = mono(samples, rate)
    for first, last in cuts(len(sound), SEGMENT):
        segment = _analyse(sound[first:last], first / RATE, last / RATE)
        if segment is not None:
            yield segment


def mono(samples: NDArray[np.number], rate: int) -> Floats:
    """One channel at `RATE`."""
    sound = np.asarray(samples, dtype=np.float32)
    if sound.ndim == 2:
        sound = sound.mean(axis=1)
    if rate == RATE:
        return sound
    from scipy import signal  # It takes a second to import.

    return signal.resample_poly(sound, RATE, rate, padtype="mean")


def cuts(total: int, length: int) -> Iterator[tuple[int, int]]:
    """A last piece under half the length is too short to judge, so it joins the one before."""
    count = max(1, (total + length // 2) // length)
    return pairwise([*range(0, count * length, length), total])


def _analyse(sound: Floats, start: float, end: float) -> Segment | None:
    if len(sound) < FRAME + _MIN_VOICED * HOP or not (rms := sound.std(dtype=np.float64)):
        return None
    sound = ((sound - sound.mean()) / rms).astype(np.float32)
    frames = sliding_window_view(sound, FRAME)[::HOP]
    margin = (FRAME - _SHORT_FRAME) // 2
    power = np.abs(_spectrum(frames[:, margin:-margin], _SHORT_WINDOW, 512)) ** 2 @ _MEL + 1e-12

    level = _decibels(power.sum(axis=1))
    quiet, loud = percentiles(level, 5, 95).tolist()
    level -= loud
    # Silence is whatever stays near the background, but speech without a pause must survive.
    sounding = level > min(max(quiet - loud + 4, _SILENCE_DB), -12)
    # A band's quietest moment underestimates its steady noise, hence the factor.
    noise = ndimage.uniform_filter(power, (9, 3), mode="nearest").min(axis=0)
    power = np.maximum(power - 2.5 * noise, 0.05 * power)
    bands = _decibels(power / power[sounding].mean() + _FLOOR)
    pitch, voiced = _track_pitch(frames, sounding)
    if not (_has_vowels(pitch, voiced) and _is_speech(level, bands[voiced], pitch[voiced])):
        return None
    return Segment(start, end, sound, level, bands, pitch, sounding, voiced)


def _spectrum(frames: Floats, window: Floats, length: int) -> NDArray[np.complex64]:
    padded = np.zeros((len(frames), length), np.float32)
    np.multiply(frames, window, out=padded[:, : len(window)])
    return np.asarray(fft.rfft(padded))


def _decibels(power: Floats) -> Floats:
    return 10 * np.log10(power)


def _track_pitch(frames: Floats, sounding: Mask) -> tuple[Floats, Mask]:
    # Compressing the spectrum keeps one strong formant from posing as the fundamental.
    spectrum = np.abs(_spectrum(frames, _WINDOW, 1024)[:, _PITCH_BINS]) ** 1.34
    similarity = spectrum / (spectrum.sum(axis=1, keepdims=True) + 1e-12) @ _AUTOCORRELATE
    near = similarity[:, _LAGS[0] - 1 :]
    inner = near[:, 1:-1]
    peaks = np.where((inner > near[:, :-2]) & (inner >= near[:, 2:]), inner, -1)
    clear = sounding & (peaks.max(axis=1) > 0.5)
    if clear.any():  # octave errors are the peaks far from the voice's usual period
        usual = np.median(_LAGS[peaks[clear].argmax(axis=1)])
        peaks = peaks - 0.25 * np.maximum(np.abs(np.log2(_LAGS / usual)) - 0.4, 0)
    lag = _LAGS[peaks.argmax(axis=1)]
    before, height, after = (similarity[np.arange(len(lag)), lag + i] for i in (-1, 0, 1))
    shift = 0.5 * (before - after) / np.minimum(before - 2 * height + after, -1e-9)
    pitch = 12 * np.log2(RATE / 100 / (lag + np.clip(shift, -0.5, 0.5)))
    steady = np.abs(pitch - ndimage.median_filter(pitch, 5, mode="nearest")) < 2
    return pitch, sounding & (height > 0.45) & steady


def _has_vowels(pitch: Floats, voiced: Mask) -> bool:
    """A vowel keeps its pitch for 60 ms or more. Clicks and steps only ring, and a snore lies below any voice."""
    steady = voiced[1:] & voiced[:-1] & (np.abs(np.diff(pitch)) < 1) & (pitch[1:] > _LOWEST_VOICE)
    return bool(ndimage.binary_opening(steady, np.ones(6)).sum() >= _MIN_VOICED)


def _is_speech(level: Floats, voiced_bands: Floats, voiced_pitch: Floats) -> bool:
    """Speech is voiced, and moves in level, pitch and timbre; noise, hums and beeps do not."""
    shape = 10 ** (voiced_bands / 20)
    shape /= np.linalg.norm(shape, axis=1, keepdims=True)
    return bool(
        np.ptp(percentiles(ndimage.gaussian_filter1d(level, 2), 5, 95)) > 9
        and np.ptp(percentiles(voiced_pitch, 25, 75)) > 0.1
        and percentiles(np.linalg.norm(shape - percentiles(shape, 50), axis=1), 50) > 0.06
    )
