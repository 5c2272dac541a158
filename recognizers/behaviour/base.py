"""What a method is, and the baselines that read no behaviour at all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from situgraph.recognizers.behaviour.windows import Values, Windows

Labels = NDArray[np.bool_]


@dataclass(frozen=True)
class Samples:
    """One side of a fold, a row for each sample. Labels are not part of it, so a method never holds a test label."""

    features: Values
    people: NDArray[np.int64]
    cohorts: NDArray[np.int64]
    platforms: NDArray[np.str_]  # Empty where it is not known.
    days: NDArray[np.int64]  # Since 1970.

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, rows: Any) -> "Samples":
        return Samples(*(getattr(self, field.name)[rows] for field in fields(self)))


class Method(ABC):
    """A copy is fitted for each fold and seed, on training labels of both kinds."""

    name: ClassVar[str]

    def columns(self, available: Sequence[str]) -> Sequence[str]:
        """The daily features to read."""
        return available

    @abstractmethod
    def features(self, windows: Windows) -> Values:
        """An entry for each window, made from that window alone. It is computed once, for all folds."""

    @abstractmethod
    def fit(self, train: Samples, labels: Labels, seed: int) -> None: ...

    @abstractmethod
    def predict(self, test: Samples) -> Values:
        """Each sample's chance of being positive, whatever the other samples are. Over a half counts as positive."""


class Majority(Method):
    """The commoner label in training."""

    name = "majority"

    def columns(self, available: Sequence[str]) -> Sequence[str]:
        return []

    def features(self, windows: Windows) -> Values:
        return np.empty((len(windows), 0))

    def fit(self, train: Samples, labels: Labels, seed: int) -> None:
        self.train_, self.labels_ = train, labels

    def predict(self, test: Samples) -> Values:
        # Not the share itself, which falls when a positive person is held out, and so would rank people backwards.
        return np.full(len(test), float(self.labels_.mean() > 0.5))


class LastLabel(Majority):
    """The person's latest training label, or else the majority. It shows what knowing the person is worth."""

    name = "last-label"

    def predict(self, test: Samples) -> Values:
        chances = super().predict(test)
        for row, (person, day) in enumerate(zip(test.people, test.days, strict=True)):
            earlier = np.flatnonzero((self.train_.people == person) & (self.train_.days < day))
            if len(earlier):
                chances[row] = self.from_history(self.labels_[earlier[np.argsort(self.train_.days[earlier])]])
        return chances

    def from_history(self, labels: Labels) -> float:
        return float(labels[-1])


class PersonMajority(LastLabel):
    """The person's commoner training label, with the latest breaking a tie."""

    name = "person-majority"

    def from_history(self, labels: Labels) -> float:
        return float((labels.sum() + 0.5 * labels[-1]) / (len(labels) + 0.5))
