"""What every classifier promises."""

from abc import ABC, abstractmethod
from io import BytesIO
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

Features = NDArray[np.float32]
Codes = NDArray[np.intp]
Probabilities = NDArray[np.floating[Any]]

FOLDS = 3


class Classifier(ABC):
    """Labels are the codes 0 to n - 1, and each occurs in training as often as its recipe asks: `FOLDS` times."""

    kind: ClassVar[str]  # Names it in a stored model.

    @abstractmethod
    def fit(self, features: Features, labels: Codes, people: Codes) -> Self: ...

    @abstractmethod
    def probabilities(self, features: Features) -> Probabilities:
        """A row of zeros says that no label is possible."""

    def familiar(self, features: Features, labels: Codes) -> NDArray[np.bool_]:
        """Whether each row is like the training examples of the label that it was given."""
        return np.ones(len(features), dtype=bool)

    def dumps(self) -> bytes:
        """By default, what a classifier has learned is its attributes, all of them arrays."""
        np.savez(content := BytesIO(), allow_pickle=False, **vars(self))
        return content.getvalue()

    @classmethod
    def loads(cls, content: bytes) -> Self:
        classifier = cls()
        vars(classifier).update(np.load(BytesIO(content), allow_pickle=False))
        return classifier


def held_out_folds(labels: Codes, people: Codes) -> Codes:
    """Folds of whole people; a label that would then be absent from a training side is cut into runs instead."""
    folds = np.unique(people, return_inverse=True)[1] % FOLDS
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        if np.ptp(folds[rows]) == 0:
            folds[rows] = np.arange(len(rows)) * FOLDS // len(rows)
    return folds


def softmax(scores: Probabilities) -> Probabilities:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
