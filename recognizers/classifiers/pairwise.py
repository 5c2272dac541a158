"""A linear discriminant for each pair of classes, with calibrated confidences and a test of familiarity.

Each pair has its own covariance, since what separates two postures has little to do with what separates two gaits.
The fit has a closed form and no seed.
"""

from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from situgraph.recognizers.classifiers.base import Classifier, Codes, held_out_folds

Floats = NDArray[np.float32]

_SHRINKAGE = 1.5  # heavy, because windows of one person are near copies: there is less evidence than there are rows
_CLIP = 4.0  # standard deviations, so that no single wild feature decides
_VARIANCE_FLOOR = 0.02  # of a feature's overall variance
_FALSE_REJECTIONS = 0.012  # share of held-out people's windows that may be called unfamiliar


class PairwiseDiscriminants(Classifier):
    kind = "pairwise-discriminants"

    def fit(self, features: Floats, labels: Codes, people: Codes) -> Self:
        """Fit on all rows; confidence and familiarity are set on people held out in turn. Classes weigh alike."""
        classes = int(labels.max()) + 1
        centre, scale = features.mean(0, dtype=np.float64), features.std(0, dtype=np.float64)
        self.centre, self.scale = centre.astype(np.float32), np.where(scale > 1e-6, scale, 1).astype(np.float32)
        standard = (features - self.centre) / self.scale
        folds = held_out_folds(labels, people)
        margins = np.empty((len(labels), classes * (classes - 1) // 2), np.float32)
        distances, likeliest = np.empty(len(labels), np.float32), np.empty_like(labels)
        for fold in np.unique(folds):
            held = folds == fold
            weights, offsets, means, spreads = _discriminants(standard[~held], labels[~held])
            margins[held] = _margins(standard[held], weights, offsets)
            likeliest[held] = best = _coupled(margins[held], classes).argmax(1)
            distances[held] = _distances(standard[held], means[best], spreads[best])

        sharpness = _sharpness(margins, labels, classes)
        # A class has too few windows for a tail of its own, so the classes share one, relative to their medians.
        typical = np.array([np.median(distances[labels == c]) for c in range(classes)]) + 1e-6
        self.limits = (typical * np.quantile(distances / typical[likeliest], 1 - _FALSE_REJECTIONS)).astype(np.float32)
        weights, offsets, self.means, self.spreads = _discriminants(standard, labels)
        self.weights, self.offsets = weights * sharpness, offsets * sharpness
        return self

    def probabilities(self, features: Floats) -> Floats:
        return _coupled(_margins((features - self.centre) / self.scale, self.weights, self.offsets), len(self.means))

    def familiar(self, features: Floats, labels: Codes) -> NDArray[np.bool_]:
        """Whether each window lies as near its class as new people's windows of that class do."""
        standard = (features - self.centre) / self.scale
        return _distances(standard, self.means[labels], self.spreads[labels]) <= self.limits[labels]


def _discriminants(standard: Floats, labels: Codes) -> tuple[Floats, Floats, Floats, Floats]:
    """Each pair's weights and offset, then each class's means and spreads."""
    from scipy import linalg

    groups = [standard[labels == c] for c in range(labels.max() + 1)]
    centres, covariances = [], []
    for group in groups:
        clipped = group.clip(-_CLIP, _CLIP)
        centres.append(clipped.mean(0))
        clipped -= centres[-1]
        covariance = clipped.T @ clipped / len(group)
        covariance[np.diag_indices_from(covariance)] += _SHRINKAGE * (covariance.diagonal() + 1) / 2
        covariances.append(covariance / 2)
    weights, offsets = [], []
    for first, second in combinations(range(len(groups)), 2):
        pooled = covariances[first] + covariances[second]
        factor = linalg.cho_factor(pooled.T, lower=True, overwrite_a=True, check_finite=False)
        weights.append(linalg.cho_solve(factor, centres[first] - centres[second], check_finite=False))
        offsets.append(-weights[-1] @ (centres[first] + centres[second]) / 2)
    spreads = np.sqrt(np.array([group.var(0) for group in groups]) + _VARIANCE_FLOOR)
    return np.array(weights), np.array(offsets), np.array([group.mean(0) for group in groups]), spreads


def _margins(standard: Floats, weights: Floats, offsets: Floats) -> Floats:
    return standard.clip(-_CLIP, _CLIP) @ weights.T + offsets


def _coupled(margins: Floats, class_count: int) -> Floats:
    """Class probabilities from pairwise log odds (Price et al., 1995)."""
    first, second = np.triu_indices(class_count, 1)
    odds = np.exp(margins.clip(-30, 30))
    odds_against = np.ones((len(margins), class_count, class_count), np.float32)
    odds_against[:, first, second], odds_against[:, second, first] = 1 / odds, odds
    support = 1 / odds_against.sum(2)
    return support / support.sum(1, keepdims=True)


def _sharpness(margins: Floats, labels: Codes, class_count: int) -> float:
    """The factor on the margins with the best Brier score, which a few mislabelled windows cannot sway."""
    from scipy import optimize

    truth = np.eye(class_count)[labels]

    def brier(log_factor: float) -> float:
        return float(((_coupled(margins * np.exp(log_factor), class_count) - truth) ** 2).sum())

    return float(np.exp(optimize.minimize_scalar(brier, bounds=(-4, 1.5), method="bounded", options={"xatol": 0.01}).x))


def _distances(standard: Floats, means: Floats, spreads: Floats) -> Floats:
    deviations = standard - means
    deviations /= spreads
    return np.einsum("nf,nf->n", deviations, deviations) / standard.shape[1]
