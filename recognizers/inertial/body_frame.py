"""Features of motion windows: (n, 150, 3) at 50 Hz, in m/s2 with gravity and in rad/s.

Motion is described in a frame of the window's own (up, forward, sideways), in units of its own gravity and without
the gyroscope's mean, so neither the way the device is turned nor its accelerometer gain or gyroscope bias matters.
Spectra end at 10 Hz, because devices that log at 20 Hz see no further.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

Floats = NDArray[np.float32]

RATE = 50
SAMPLES = 150
_CHUNK = 128  # windows at a time, so that intermediates stay in the cache
_TINY = 1e-10  # below any sensor's noise power
_ROTATION_WEIGHT = 0.4  # makes rad/s about as large as g in human movement
_COUPLING_EDGES = (1, 2, 3, 4, 6, 8, 11)  # Hz
_POWER_EDGES = (1, 2, 3, 5, 7, 9, 12, 16, 22, 30)  # thirds of a hertz
_QUANTILE_RANKS = [0, 7, 22, 37, 75, 112, 127, 142, 149]
_COSINES = fft.dct(np.eye(SAMPLES, dtype=np.float32), norm="ortho", axis=0)  # row k has k / 6 Hz
_DRIFT, _GAIT_BAND, _BODY_BAND = _COSINES[:3], _COSINES[1:36], _COSINES[1:43]
_WINDOW_TAPER = (np.sqrt(np.hanning(SAMPLES + 2)[1:-1]) / SAMPLES).astype(np.float32)
# Centres, tapers and transforms one second in a single product; real and imaginary parts alternate.
_SECOND_SPECTRUM = np.fft.rfft((np.eye(RATE) - 1 / RATE) * np.hanning(RATE + 2)[1:-1] / RATE)[:, : _COUPLING_EDGES[-1]]
_SECOND_SPECTRUM = np.ascontiguousarray(_SECOND_SPECTRUM, np.complex64).view(np.float32)


def any_placement_features(acceleration: Floats, angular_velocity: Floats | None = None) -> Floats:
    """One row per window, the same however the device is turned."""
    return _in_chunks(_any_placement, acceleration, angular_velocity)


def fixed_placement_features(acceleration: Floats, angular_velocity: Floats | None = None) -> Floats:
    """The same columns followed by some on the device's axes, for a device that is always worn alike."""
    parts = [_in_chunks(describe, acceleration, angular_velocity) for describe in (_any_placement, _device_axes)]
    return np.hstack(parts)


def at_rest(acceleration: Floats, angular_velocity: Floats | None = None) -> NDArray[np.bool_]:
    """Whether a window moves less than breathing and pulse move a worn device, as when it lies on a table."""
    shaking = _in_chunks(_body_band_level, acceleration, angular_velocity)
    resting = shaking[:, 0] < 0.013
    if angular_velocity is not None:  # a silent gyroscope vouches for a noisier accelerometer
        resting |= (shaking[:, 0] < 0.018) & (shaking[:, 1] < 0.002)
    return resting


def _in_chunks(describe: Callable[[Floats], Floats], acceleration: Floats, angular_velocity: Floats | None) -> Floats:
    """Apply `describe` to arrays of (window, sensor, axis, time)."""
    sensors = [np.asarray(sensor, np.float32) for sensor in (acceleration, angular_velocity) if sensor is not None]
    if not len(sensors[0]):
        return describe(np.ones((1, len(sensors), 3, SAMPLES), np.float32))[:0]
    starts = range(0, len(sensors[0]), _CHUNK)
    chunks = (np.stack([sensor[i : i + _CHUNK].swapaxes(1, 2) for sensor in sensors], 1) for i in starts)
    return np.concatenate([describe(np.ascontiguousarray(chunk)) for chunk in chunks])


def _any_placement(sensors: Floats) -> Floats:
    motion, magnitude = _body_frame(sensors)
    signals = np.concatenate([motion, magnitude[:, None]], 1)
    smooth, integral = signals @ _GAIT_BAND.T @ _GAIT_BAND, signals.cumsum(-1) / RATE
    integral -= integral @ _DRIFT.T @ _DRIFT
    standard = _standardized(smooth)
    impacts = _impact_shape(standard[:, -1], _standardized(integral[:, -1]))
    gait = _gait_phase(smooth[:, :-1], integral[:, :-1])
    return _columns([_coupling(motion), _rhythm(signals, standard), impacts, gait])


def _body_frame(sensors: Floats) -> tuple[Floats, Floats]:
    """Channels up, forward, sideways, then yaw, forward tilt, sideways tilt; and the acceleration's magnitude.

    Forward is the line of most horizontal motion. Which end is the front is unknown, so every feature is even in it.
    """
    up, gravity = _gravity(sensors)
    first = np.cross(up, np.eye(3, dtype=np.float32)[np.abs(up).argmin(1)])
    first /= np.sqrt((first * first).sum(1, keepdims=True) + _TINY)
    second = np.cross(up, first)
    plane = _centred(np.stack([first, second], 1) @ sensors[:, 0]) @ _GAIT_BAND.T
    spread = plane @ plane.swapaxes(1, 2)
    heading = 0.5 * np.arctan2(2 * spread[:, 0, 1], spread[:, 0, 0] - spread[:, 1, 1])[:, None]
    forward = np.cos(heading) * first + np.sin(heading) * second
    sideways = np.cross(up, forward)
    axes = [np.stack([up, forward, sideways], 1) / gravity[:, None]]
    axes.append(_ROTATION_WEIGHT * np.stack([up, sideways, -forward], 1))
    motion = np.stack(axes[: sensors.shape[1]], 1) @ _centred(sensors)
    magnitude = np.sqrt((sensors[:, 0] ** 2).sum(1)) / gravity
    return motion.reshape(len(sensors), -1, SAMPLES), _centred(magnitude)


def _coupling(motion: Floats) -> Floats:
    """How the channels move together in each band. It shows where the body pivots, which tells postures apart."""
    count, channels, _ = motion.shape
    seconds = sliding_window_view(motion, RATE, axis=-1)[:, :, ::20].reshape(count, -1, RATE)
    spectra = (seconds @ _SECOND_SPECTRUM).view(np.complex64).reshape(count, channels, -1, _COUPLING_EDGES[-1])
    # Every second counts alike, or one fidget would drown the faint sway around it.
    spectra *= 1 / np.sqrt(_power(spectra[..., 1:]).sum(1).sum(2) + _TINY)[:, None, :, None]
    bands = [spectra[..., low:high].reshape(count, channels, -1) for low, high in pairwise(_COUPLING_EDGES)]
    cross = np.stack([band @ band.conj().swapaxes(1, 2) for band in bands], 1)
    cross /= (np.einsum("nbii->nb", cross).real + 1e-6)[..., None, None]
    cross = _soft_logarithm(np.ascontiguousarray(cross.transpose(2, 3, 0, 1)))
    parts = [cross[i, i].real for i in range(channels)]
    parts += [np.hypot(*cross[0, 1:3].real), np.hypot(*cross[0, 1:3].imag)]
    if channels == 6:
        pivots = [cross[1, 4], cross[2, 5], cross[1, 4] + cross[2, 5]]
        pivots += [(cross[i, 1:3] * cross[i, 4:].conj()).sum(0) for i in (0, 3)]
        parts += [part for pivot in pivots for part in (pivot.real, pivot.imag)]
        parts += [(cross[1, 1] + cross[2, 2]).real, (cross[4, 4] + cross[5, 5]).real]
        for block in (cross[1:3, 1:3].real, cross[4:, 4:].real, cross[1:3, 4:].real, cross[1:3, 4:].imag):
            parts.append(np.hypot(block[0, 0] - block[1, 1], block[0, 1] + block[1, 0]))  # how one-directional it is
    return _columns(parts)


def _soft_logarithm(matrices: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """Compress the eigenvalues of (row, column, ...) matrices as a logarithm would, without decomposing each."""
    size = len(matrices)
    total = np.zeros_like(matrices)
    for shift in (0.02, 0.2):
        inverse = matrices + shift * np.eye(size, dtype=np.float32)[..., None, None]
        for i in range(size):  # Gauss-Jordan; positive definite, so it needs no pivoting
            column = inverse[:, i].copy()
            inverse[:, i], inverse[i, i] = 0, 1
            row = inverse[i] * (1 / column[i].real)
            inverse -= column[:, None] * row
            inverse[i] = row
        total -= shift * inverse
    return total


def _rhythm(signals: Floats, standard: Floats) -> Floats:
    """Each signal's spectrum, and how well it repeats after a step and after a stride."""
    power = _power(fft.rfft(signals * _WINDOW_TAPER)[..., : _POWER_EDGES[-1]]) + 1e-12
    bands = np.add.reduceat(power, _POWER_EDGES[:-1], axis=-1)
    share = power[..., 1:] / power[..., 1:].sum(-1, keepdims=True)
    peaks, pitch = share * share * share, np.log(np.arange(1, _POWER_EDGES[-1], dtype=np.float32))
    repeats = fft.irfft(_power(fft.rfft(standard, 256)))[..., :100] / np.arange(SAMPLES, 50, -1, dtype=np.float32)
    parts = [np.log(bands + _TINY), np.sqrt(bands / bands.sum(-1, keepdims=True)), (share * np.log(share)).sum(-1)]
    parts += [share @ pitch, peaks @ pitch / peaks.sum(-1)]
    return _columns([*parts, repeats[..., 14:45].max(-1), repeats[..., 40:90].max(-1), repeats.min(-1)])


def _impact_shape(magnitude: Floats, speed: Floats) -> Floats:
    """Asymmetry in height and in time, which a spectrum misses: going down lands hard, going up pushes off."""
    change, square = _standardized(np.diff(speed)), magnitude * magnitude
    moments = [speed * speed * speed, change * change * change]
    for lag in (2, 4, 7, 11, 16):
        moments += [square[:, lag:] * magnitude[:, :-lag], magnitude[:, lag:] * square[:, :-lag]]
    shape = [np.sort(speed)[:, _QUANTILE_RANKS], np.log(((speed * speed) ** 2).mean(1) + _TINY), (change > 0).mean(1)]
    return _columns(shape + [np.arcsinh(moment.mean(1)) for moment in moments])


def _gait_phase(smooth: Floats, integral: Floats) -> Floats:
    """When horizontal push and tilt come within the vertical bounce; free of size, which varies with placement."""
    planar = np.stack([signal[:, i : i + 2] for i in range(1, smooth.shape[1], 3) for signal in (smooth, integral)], 1)
    planar /= np.sqrt((planar * planar).sum(2).mean(-1) + _TINY)[..., None, None]
    bounce = _standardized(np.stack([smooth[:, 0], integral[:, 0]], 1)).swapaxes(1, 2)
    i, j = np.triu_indices(planar.shape[1])
    products = planar[:, i, 0] * planar[:, j, 0] + planar[:, i, 1] * planar[:, j, 1]
    moments = _columns([products @ bounce / SAMPLES, products.mean(-1)[:, i != j]])
    # Each of these horizontal vectors points somewhere on the body, so the angles between them need no heading.
    energy = np.ascontiguousarray(products[:, i == j])
    pointers = np.concatenate([planar @ bounce[:, None], planar @ energy[..., None]], -1)
    pointers = pointers.swapaxes(2, 3).reshape(len(planar), -1, 2) / SAMPLES
    pointers /= np.sqrt(np.hypot(pointers[..., :1], pointers[..., 1:]) + 1e-4)
    i, j = np.triu_indices(pointers.shape[1])
    return _columns([np.arcsinh(2 * moments), (pointers @ pointers.swapaxes(1, 2))[:, i, j]])


def _device_axes(sensors: Floats) -> Floats:
    """Gravity's direction, also in soft steps so that a linear model can carve it up, and each axis in five parts."""
    up, gravity = _gravity(sensors)
    course = _centred(sensors.reshape(*sensors.shape[:3], 5, -1).mean(-1))
    course[:, 0] /= gravity[..., None]
    return _columns([up, np.tanh((up[..., None] - np.linspace(-0.9, 0.9, 10)) / 0.2), course])


def _body_band_level(sensors: Floats) -> Floats:
    return np.sqrt(((_centred(sensors) @ _BODY_BAND.T) ** 2).sum((2, 3)) / (3 * SAMPLES))


def _gravity(sensors: Floats) -> tuple[Floats, Floats]:
    mean = sensors[:, 0].mean(-1)
    size = np.sqrt((mean * mean).sum(1, keepdims=True) + _TINY)
    return mean / size, size


def _centred(signal: Floats) -> Floats:
    return signal - np.einsum("...t->...", signal)[..., None] / signal.shape[-1]  # faster than mean on short rows


def _standardized(signal: Floats) -> Floats:
    signal = _centred(signal)
    return signal / np.sqrt(np.einsum("...t,...t->...", signal, signal)[..., None] / signal.shape[-1] + _TINY)


def _power(spectrum: NDArray[np.complex64]) -> Floats:
    return spectrum.real**2 + spectrum.imag**2


def _columns(parts: list[NDArray[Any]]) -> Floats:
    return np.concatenate([part.reshape(len(part), -1) for part in parts], 1, dtype=np.float32)
