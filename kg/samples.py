"""The timestamped samples of one channel over many windows: packing, merging, coverage and resampling.

A window keeps its samples with their own times, and they are resampled when read. Merging late data is then
a plain union, so the same samples give the same window in whatever order or batches they arrive.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pybase64 import b64decode

from situgraph.kg.terms import binary

# A sample's time is counted in these parts of its window: 50 microseconds in a window of 3 seconds.
TICKS = 60_000


@dataclass(frozen=True)
class Channel:
    property: str
    dtype: str
    width: int

    @cached_property
    def record(self) -> np.dtype[np.void]:
        return np.dtype([("tick", "<u2"), ("values", self.dtype, (self.width,))])


@dataclass(frozen=True)
class Samples:
    """Samples in order of their key, which is the window's position times `TICKS`, plus the tick."""

    keys: NDArray[np.int64]
    values: NDArray[Any]
    windows: int

    @classmethod
    def unpack(cls, channel: Channel, literals: Sequence[str | None]) -> Self:
        blobs = [b64decode(literal) if literal else b"" for literal in literals]
        records = np.frombuffer(b"".join(blobs), channel.record)
        counts = np.array([len(blob) // channel.record.itemsize for blob in blobs], dtype=np.int64)
        keys = np.repeat(np.arange(len(blobs)) * TICKS, counts) + records["tick"]
        return cls(keys, np.ascontiguousarray(records["values"]), len(blobs))

    def pack(self, channel: Channel) -> list[str | None]:
        """One literal for each window, or `None` where it has no samples."""
        records = np.empty(len(self.keys), channel.record)
        records["tick"], records["values"] = self.keys % TICKS, self.values
        content, edges = records.tobytes(), (self.edges * channel.record.itemsize).tolist()
        return [binary(content[a:b]) if b > a else None for a, b in pairwise(edges)]

    @classmethod
    def ordered(cls, keys: NDArray[np.int64], values: NDArray[Any], windows: int) -> Self:
        """Sort samples and drop exact repeats. Values break ties, so the order of the input does not matter."""
        if (keys[1:] > keys[:-1]).all():
            return cls(keys, values, windows)
        order = np.argsort(keys, kind="stable")
        same = keys[order[1:]] == keys[order[:-1]]
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
        order[tied] = order[tied][np.lexsort([*values[order[tied]].T, keys[order[tied]]])]
        keys, values = keys[order], values[order]
        distinct = np.append(True, ~same | (values[1:] != values[:-1]).any(axis=1))
        return cls(keys[distinct], values[distinct], windows)

    def union(self, other: "Samples") -> "Samples":
        # As when a file is ingested again. Sorting out so many ties would take longer than reading it.
        if np.array_equal(self.keys, other.keys) and np.array_equal(self.values, other.values):
            return self
        keys, values = np.concatenate([self.keys, other.keys]), np.concatenate([self.values, other.values])
        return Samples.ordered(keys, values, self.windows) if len(keys) else self

    @cached_property
    def edges(self) -> NDArray[np.int64]:
        """Window `i` has the samples from `edges[i]` up to `edges[i + 1]`."""
        return np.searchsorted(self.keys, np.arange(self.windows + 1) * TICKS)

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.diff(self.edges)

    def coverage(self, longest_gap: NDArray[np.float64]) -> NDArray[np.float64]:
        """The share of each window outside gaps longer than its `longest_gap`, which is in ticks."""
        points = np.insert(self.keys, self.edges, np.arange(self.windows + 1) * TICKS)
        gaps = np.diff(points)
        wide = np.flatnonzero(gaps > longest_gap.min(initial=TICKS))
        window = points[wide] // TICKS
        lost = np.bincount(window, gaps[wide] * (gaps[wide] > longest_gap[window]), self.windows)
        return np.where(self.counts > 0, 1 - lost / TICKS, 0.0)

    def resample(self, rows: NDArray[np.intp], points: int) -> NDArray[np.float32]:
        """Evenly spaced values of shape (rows, points, width), interpolated within each window alone."""
        first, last = self.edges[rows][:, None], self.edges[rows + 1][:, None] - 1
        wanted = rows[:, None] * TICKS + np.arange(points) * TICKS // points
        after = np.clip(np.searchsorted(self.keys, wanted), first, last)
        before = np.maximum(after - 1, first)
        known = self.keys[before]
        share = np.clip((wanted - known) / np.maximum(self.keys[after] - known, 1), 0, 1).astype(np.float32)
        values = self.values.take(before, axis=0)
        step = self.values.take(after, axis=0)
        step -= values
        step *= share[..., None]
        values += step
        return values.astype(np.float32, copy=False)
