"""A linear discriminant with heavy shrinkage, for many features and few examples. It has no seed."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from situgraph.recognizers.classifiers.base import Classifier, Codes, Features, Probabilities, held_out_folds, softmax

_TEMPERATURES = np.geomspace(0.05, 3000, 120)


class ShrunkDiscriminant(Classifier):
    kind = "shrunk-discriminant"
    shrinkage = 0.7

    def fit(self, features: Features, labels: Codes, people: Codes) -> Self:
        """Labels weigh alike. The confidence is calibrated on training people held out in turn."""
        folds, scores = held_out_folds(labels, people), np.empty((len(labels), labels.max() + 1))
        for fold in np.unique(folds):
            weights, offsets = _discriminant(features[folds != fold], labels[folds != fold], self.shrinkage)
            scores[folds == fold] = features[folds == fold] @ weights + offsets

        def surprise(temperature: float) -> float:
            return float(-np.log(softmax(scores / temperature)[np.arange(len(labels)), labels] + 1e-12).mean())

        temperature = min(_TEMPERATURES, key=surprise)
        self.weights, self.offsets = (part / temperature for part in _discriminant(features, labels, self.shrinkage))
        return self

    def probabilities(self, features: Features) -> Probabilities:
        return softmax(features @ self.weights + self.offsets)


class LightlyShrunkDiscriminant(ShrunkDiscriminant):
    """For few features. Once it is fitted it is a `ShrunkDiscriminant` like any other."""

    shrinkage = 0.2


def _discriminant(
    features: Features, labels: Codes, shrinkage: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    centre, scale = features.mean(axis=0, dtype=np.float64), features.std(axis=0, dtype=np.float64)
    scale[scale < 1e-9] = 1
    standard, counts = (features - centre) / scale, np.bincount(labels)
    means = np.array([standard[labels == label].mean(axis=0) for label in range(len(counts))]).T
    spread = (standard - means.T[labels]) / np.sqrt(counts[labels] * len(counts))[:, None]
    ridge = max(shrinkage * np.square(spread).sum() / len(centre), 1e-9)
    spread *= np.sqrt(1 - shrinkage)
    # Both forms give the same weights; the one with the smaller matrix is solved.
    if len(spread) < len(centre):
        dual = np.linalg.solve(spread @ spread.T + ridge * np.eye(len(spread)), spread @ means)
        weights = (means - spread.T @ dual) / ridge
    else:
        weights = np.linalg.solve(spread.T @ spread + ridge * np.eye(len(centre)), means)
    return weights / scale[:, None], -(means * weights).sum(axis=0) / 2 - centre / scale @ weights
