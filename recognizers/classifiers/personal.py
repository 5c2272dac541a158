"""Classifiers that keep each person's places apart: one person's Kitchen tells nothing about another's.

The first feature of a row is the code of its owner.
"""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.recognizers.classifiers.base import Classifier, Codes, Features, Probabilities, softmax

Mask = NDArray[np.bool_]

# A fingerprint is its owner, these measures of the field and of motion, and then pairs of access point and dBm.
# Each is given with the least that it varies within a room: µT thrice, log m/s², and the cosine of the tilt.
FIELD_SPREADS = np.array([2.0, 2.0, 2.0, 1.5, 0.5])
_UNHEARD_DBM = -92
_FADING_DB = 5.0
_SURPRISE = 0.04  # The chance of hearing a stranger in a room, and of missing a regular.
_MISSED = 0.4  # What missing an access point counts against hearing one, since phones differ in their bands.
_PHONE_GAIN = 0.95  # The share of an offset common to a whole scan that is put down to the phone.
_COSINE, _COSINE_DB = 40, 25  # The weight of the profiles' cosine, and the dB at which a signal counts e times more.
_FARTHEST_DB, _FARTHEST_OFFSET_DB = 12, 25
_FARTHEST_SPREADS = 3.5
_ROOM_TEMPERATURE = 6.0  # Access points fade together, so they are less evidence than their number.
_LEAST_LIKENESS = 0.45
_PICTURE_TEMPERATURE = 0.05


class _Personal(Classifier):
    """It remembers places, each with an owner and a label."""

    owners: Features
    labels: Codes

    def probabilities(self, features: Features) -> Probabilities:
        return self._judged(features)[0]

    def familiar(self, features: Features, labels: Codes) -> Mask:
        return self._judged(features)[1]

    def _judged(self, features: Features) -> tuple[Probabilities, Mask]:
        """Each label's chance, and whether the row is near enough to the likeliest place."""
        result, near = np.zeros((len(features), self.labels.max() + 1)), np.zeros(len(features), dtype=bool)
        for owner in np.unique(features[:, 0]):
            rows = np.flatnonzero(features[:, 0] == owner)
            if len(places := np.flatnonzero(self.owners == owner)):
                scores, known = self._scores(features[rows, 1:], places)
                best = np.full((len(rows), result.shape[1]), -np.inf)
                np.maximum.at(best.T, self.labels[places], scores.T)
                result[rows], near[rows] = softmax(best), known[np.arange(len(rows)), scores.argmax(axis=1)]
        return result, near

    @abstractmethod
    def _scores(self, features: Features, places: Codes) -> tuple[Probabilities, Mask]:
        """For each row and place, the log odds and whether the row is near enough to be there at all."""


class NearestPicture(_Personal):
    """The features are encodings of unit length, and each picture is remembered."""

    kind = "nearest-picture"

    def fit(self, features: Features, labels: Codes, people: Codes) -> Self:
        self.owners, self.encodings, self.labels = features[:, 0], features[:, 1:], labels
        return self

    def _scores(self, features: Features, places: Codes) -> tuple[Probabilities, Mask]:
        likeness = features @ self.encodings[places].T
        return likeness / _PICTURE_TEMPERATURE, likeness >= _LEAST_LIKENESS


class RoomFingerprints(_Personal):
    """Naive Bayes: how often and how strongly each access point is heard in a room, and what the field is like."""

    kind = "room-fingerprints"

    def fit(self, features: Features, labels: Codes, people: Codes) -> Self:
        fields, row, point, strength = _parts(features[:, 1:])
        owned, room = np.unique(np.column_stack([features[:, 0], labels]), axis=0, return_inverse=True)
        self.owners, self.labels = owned[:, 0].astype(np.float32), owned[:, 1].astype(np.intp)
        groups = pd.DataFrame(fields.astype(float)).groupby(room)
        self.field_means = groups.mean().to_numpy()
        self.field_spreads = np.hypot(groups.std(ddof=0).to_numpy(), FIELD_SPREADS)
        self.scans = np.bincount(room[np.unique(row)], minlength=len(owned))
        heard = pd.Series(strength).groupby([room[row], point]).agg(["size", "sum"])
        self.rooms, self.points = (heard.index.get_level_values(level).to_numpy(np.int64) for level in (0, 1))
        self.heard, self.strengths = heard["size"].to_numpy(), heard["sum"].to_numpy()
        return self

    def _judged(self, features: Features) -> tuple[Probabilities, Mask]:
        """Whoever has taught no room is matched against everyone's, by Wi-Fi alone: a building can be shared."""
        (result, near), guests = super()._judged(features), ~np.isin(features[:, 0], self.owners)
        if guests.any():
            result[guests], near[guests] = self._pooled()._judged(np.insert(features[guests, 1:], 0, 0, axis=1))
        return result, near

    def _pooled(self) -> "RoomFingerprints":
        pooled, count = RoomFingerprints(), self.labels.max() + 1
        pooled.owners, pooled.labels = np.zeros(count, np.float32), np.arange(count)
        pooled.field_means = pooled.field_spreads = np.full((count, len(FIELD_SPREADS)), np.nan)
        pooled.scans = np.bincount(self.labels, self.scans).astype(np.intp)
        pooled.rooms, pooled.points = self.labels[self.rooms], self.points
        pooled.heard, pooled.strengths = self.heard, self.strengths
        return pooled

    def _scores(self, features: Features, places: Codes) -> tuple[Probabilities, Mask]:
        fields, row, point, strength = _parts(features)
        scores, known = self._by_wifi(len(features), places, row, point, strength)
        scores[~np.isin(np.arange(len(features)), row)] = 0
        apart = (fields[:, None] - self.field_means[places]) / self.field_spreads[places]
        surprise = np.minimum(np.square(apart), 4 * _FARTHEST_SPREADS**2) / 2 + np.log(self.field_spreads[places])
        # A measure counts only if all the rooms have it.
        scores -= np.where(np.isnan(surprise).any(axis=1, keepdims=True), 0, surprise).sum(axis=2)
        # The same field is found all over the Earth, so a room that has Wi-Fi is never told without it.
        known |= (self.scans[places] == 0) & (np.abs(apart[..., 0]) < _FARTHEST_SPREADS)
        return scores, known

    def _by_wifi(self, count: int, places: Codes, row: Codes, point: Codes, strength: Any) -> tuple[Any, Mask]:
        """Sums over the access points of each scan are sparse products, since a study knows thousands of them."""
        from scipy import sparse

        kept = np.isin(self.rooms, places)
        points, column = np.unique(np.concatenate([point, self.points[kept]]), return_inverse=True)
        pairs, pair = np.unique(
            column[len(row) :] * len(places) + np.searchsorted(places, self.rooms[kept]), return_inverse=True
        )
        cells = np.divmod(pairs, len(places))
        heard = np.bincount(pair, self.heard[kept])
        usual = np.bincount(pair, self.strengths[kept]) / heard
        chance = (heard / self.scans[places][cells[1]] + _SURPRISE) / (1 + 2 * _SURPRISE)
        never = _SURPRISE / (1 + 2 * _SURPRISE)

        def summed(of_scan: Any, of_room: Any) -> Any:
            scans = sparse.csr_array((of_scan, (row, column[: len(row)])), (count, len(points)))
            return (scans @ sparse.csr_array((of_room, cells), (len(points), len(places)))).toarray()

        ones = np.ones(len(row))
        size, total, power = (np.bincount(row, terms, count)[:, None] for terms in (ones, strength, strength**2))
        missed = _MISSED * np.log((1 - chance) / (1 - never))
        presence = summed(ones, np.log(chance / never) - missed) + np.bincount(cells[1], missed, len(places))
        squares = power - 2 * summed(strength, usual) + summed(ones, usual**2)
        offset = np.square(total - summed(ones, usual)) / np.maximum(size, 1)
        scores = presence - (squares - _PHONE_GAIN * offset) / (2 * _FADING_DB**2)
        # The strongest signals tell the floor, and they keep their order from phone to phone and month to month.
        profiles = (np.exp(strength / _COSINE_DB), row), (heard * np.exp(usual / _COSINE_DB), cells[1])
        scores += _COSINE * summed(*(one / np.sqrt(np.bincount(key, one**2))[key] for one, key in profiles))
        weights = np.maximum(strength, 1)
        familiar = 2 * summed(weights, np.ones(len(pairs))) > np.bincount(row, weights, count)[:, None]
        familiar &= (squares - offset <= size * _FARTHEST_DB**2) & (offset <= size * _FARTHEST_OFFSET_DB**2)
        return scores / _ROOM_TEMPERATURE, familiar


def _parts(features: Features) -> tuple[Features, Codes, Codes, NDArray[np.float64]]:
    """The measures of the field; and the row, the access point and the strength of all that was heard."""
    fields, pairs = np.split(features, [len(FIELD_SPREADS)], axis=1)
    points, dbm = pairs[:, ::2], pairs[:, 1::2]
    heard = ~np.isnan(points)
    return fields, np.nonzero(heard)[0], points[heard].astype(np.intp), dbm[heard].astype(float) - _UNHEARD_DBM
