"""`indoor-location`: one decision for each 6 s that hold a fingerprint, from the latest Wi-Fi scan and the field."""

import numpy as np
import pandas as pd

from situgraph.kg.samples import TICKS, Samples
from situgraph.kg.times import MINUTE
from situgraph.kg.windows import ACCELERATION, ACCESS_POINTS, FINGERPRINT, MAGNETIC_FIELD, Windows
from situgraph.recognizers.classifiers.base import Features
from situgraph.recognizers.classifiers.personal import FIELD_SPREADS, RoomFingerprints
from situgraph.recognizers.examples import Examples
from situgraph.recognizers.models import Recipe
from situgraph.recognizers.personal import PersonalRecognizer

_STRONGEST = 48
_STRONGEST_DBM = -20  # Some phones report more, which no access point can give.
_POINTS = 60


def _scans(heard: Samples) -> Features:
    """For each window, its strongest access points as pairs of code and mean dBm, filled up with NaN."""
    dbm = pd.Series(np.minimum(heard.values[:, 1], _STRONGEST_DBM), dtype=float)
    means = dbm.groupby([heard.keys // TICKS, heard.values[:, 0]]).mean().sort_values(ascending=False, kind="stable")
    rank = means.groupby(level=0).cumcount().to_numpy()
    means, rank = means[rank < _STRONGEST], rank[rank < _STRONGEST]
    pairs = np.full((heard.windows, _STRONGEST, 2), np.nan, dtype=np.float32)
    window, point = (means.index.get_level_values(level).to_numpy() for level in (0, 1))
    pairs[window, rank] = np.column_stack([point, means])
    return pairs.reshape(heard.windows, -1)


def _fields(windows: Windows) -> Features:
    """The field's size and its parts along and across gravity, however the phone is turned; its motion and tilt."""
    tracks = np.full((2, len(windows), _POINTS, 3), np.nan, dtype=np.float32)
    for track, channel in zip(tracks, (MAGNETIC_FIELD, ACCELERATION), strict=True):
        rows = np.flatnonzero(windows.samples(channel).counts)
        track[rows] = windows.samples(channel).resample(rows, _POINTS)
    field, acceleration = tracks
    gravity = acceleration.mean(axis=1)
    up = gravity / (np.linalg.norm(gravity, axis=1, keepdims=True) + 1e-6)
    size, vertical = np.linalg.norm(field, axis=2).mean(axis=1), (field.mean(axis=1) * up).sum(axis=1)
    motion = np.log(np.linalg.norm(acceleration, axis=2).std(axis=1) + 0.05)
    measures = [size, vertical, np.sqrt(np.maximum(size**2 - vertical**2, 0)), motion, np.abs(up[:, 2])]
    return np.column_stack(measures).reshape(len(windows), len(FIELD_SPREADS))


class IndoorLocation(PersonalRecognizer):
    name = "indoor-location"
    modality = FINGERPRINT
    hold = 5 * MINUTE
    recipes = (Recipe("default", _scans, RoomFingerprints, least_examples=1),)
    cure = "Ingest annotations that say when each room was visited, and run: situgraph train indoor-location"

    def examples(self, windows: Windows, recipe: Recipe) -> Examples:
        """Scans come far less often than the field's samples, so a window without one uses the scan before it."""
        heard, starts = windows.samples(ACCESS_POINTS), windows.table.start.to_numpy()
        own = np.arange(len(windows))
        latest = pd.Series(own).where(heard.counts > 0).groupby(windows.table.participant).ffill()
        latest = latest.fillna(pd.Series(own)).to_numpy(dtype=np.intp)
        latest = np.where(starts - starts[latest] < self.hold, latest, own)
        # The field alone says nothing about the minutes that follow.
        taken = np.where(heard.counts[latest] > 0, starts[latest], starts - self.hold)
        return self.owned(windows, np.hstack([_fields(windows), recipe.features(heard)[latest]]), taken)
