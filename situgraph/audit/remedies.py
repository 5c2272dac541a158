"""Changes to motion samples that make them tell less. The audit measures and the release applies the same code."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from situgraph.kg.errors import InputError
from situgraph.kg.samples import TICKS, Channel, Samples
from situgraph.kg.times import SECOND
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, MAGNETIC_FIELD, MOTION, Windows
from situgraph.mappers.signals import GRAVITY

NONE = "none"
CONTEXTS_ONLY = "contexts-only"
DROPS = {"no-gyroscope": ANGULAR_VELOCITY, "no-magnetometer": MAGNETIC_FIELD}
_NO_ORIENTATION = "no-orientation"
_FULL_RATE_HZ = 50
_LOWEST_RATE_HZ = 5  # Below it, a window has gaps and is never recognized.

Values = NDArray[np.float32]  # By window, sample and axis.


@dataclass
class Protected(Windows):
    """Windows whose samples are given, and not read from the graph."""

    def give(self, channel: Channel, samples: Samples) -> None:
        self._samples[channel] = samples


@dataclass(frozen=True)
class Remedy:
    name: str
    dropped: frozenset[Channel] = frozenset()
    rate_hz: int | None = None
    upright: bool = False

    @classmethod
    def named(cls, name: str) -> Self:
        if name in (NONE, CONTEXTS_ONLY):
            return cls(name, frozenset(MOTION.channels if name == CONTEXTS_ONLY else ()))
        remedy = cls(name)
        for step in name.split("+"):
            rate = re.fullmatch(r"([0-9]{1,2})hz", step)
            if step in DROPS:
                remedy = replace(remedy, dropped=remedy.dropped | {DROPS[step]})
            elif step == _NO_ORIENTATION:
                remedy = replace(remedy, upright=True)
            elif rate and not remedy.rate_hz and _LOWEST_RATE_HZ <= int(rate[1]) <= _FULL_RATE_HZ:
                remedy = replace(remedy, rate_hz=int(rate[1]))
            else:
                raise InputError(
                    f"{name!r} is not a remedy. Use {CONTEXTS_ONLY}, {NONE}, or join some of these with +: "
                    f"{', '.join(DROPS)}, {_NO_ORIENTATION}, one rate from {_LOWEST_RATE_HZ}hz to {_FULL_RATE_HZ}hz."
                )
        return remedy

    @property
    def keeps_motion(self) -> bool:
        return ACCELERATION not in self.dropped

    def apply(self, windows: Windows, random: np.random.Generator) -> Windows:
        """Full motion windows as a release holds them."""
        protected = Protected(windows.graph, windows.table)
        kept = [channel for channel in MOTION.channels if channel not in self.dropped]
        parts = {channel: [Samples.unpack(channel, [None] * len(windows))] for channel in MOTION.channels}
        if self.upright or self.rate_hz:
            covered = {channel: windows.has(channel) for channel in kept}
            turns = _turns(windows, random) if self.upright else None
            # Clips have lengths of their own.
            for length in np.unique(windows.lengths).tolist():
                for channel in kept:
                    if len(rows := np.flatnonzero(covered[channel] & (windows.lengths == length))):
                        parts[channel].append(self._changed(windows, channel, rows, length / SECOND, turns))
        else:
            parts |= {channel: [windows.samples(channel)] for channel in kept}
        for channel, own in parts.items():
            keys, values = np.concatenate([one.keys for one in own]), np.concatenate([one.values for one in own])
            protected.give(channel, Samples.ordered(keys, values, len(windows)))
        return protected

    def _changed(
        self, windows: Windows, channel: Channel, rows: NDArray[np.intp], seconds: float, turns: Values | None
    ) -> Samples:
        """Evenly spaced samples, which also hides the jitter of the device's clock."""
        full, points = (max(2, int(np.ceil(seconds * rate))) for rate in (_FULL_RATE_HZ, self.rate_hz or _FULL_RATE_HZ))
        values = windows.samples(channel).resample(rows, full)
        if turns is not None:
            mean = values.mean(axis=1, keepdims=True)
            if channel is ACCELERATION:
                # The size that a device gives gravity is its own calibration error.
                values *= GRAVITY / np.maximum(np.linalg.norm(mean, axis=2, keepdims=True), 1)
            else:
                values -= mean
            values = values @ turns[rows]
        if points < full:
            # Faster movement is removed. Merely skipping samples would fold it into what is left.
            slow = fft.dct(values, axis=1, norm="ortho")[:, :points]
            values = fft.idct(slow, axis=1, norm="ortho") * np.sqrt(points / full)
        ticks = np.rint(((np.arange(points) + 0.5) / points - 0.5 / full) * TICKS).astype(np.int64)
        return Samples((rows[:, None] * TICKS + ticks).ravel(), values.reshape(-1, 3).astype(np.float32), len(windows))


def _turns(windows: Windows, random: np.random.Generator) -> Values:
    """For each window, a rotation that points z up, and x in a random direction."""
    up = windows.samples(ACCELERATION).resample(np.arange(len(windows)), 150).mean(axis=1, dtype=np.float64)
    up[:, 2] += 1e-9  # In free fall, any direction will do.
    x = np.cross(up, random.normal(size=up.shape))
    axes = np.stack([x, np.cross(up, x), up], axis=2)
    return (axes / np.linalg.norm(axes, axis=1, keepdims=True)).astype(np.float32)
