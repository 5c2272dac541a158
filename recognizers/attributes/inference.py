"""The two methods behind the verdicts. They have no seed, and nothing in them is tuned on the audited data."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.spatial.distance import cdist

from situgraph.recognizers.classifiers.base import Codes
from situgraph.recognizers.examples import Rows

Block = NDArray[np.float64]  # One kind of features, with a row for each recording.

_CLIP = 5.0  # Standard deviations, so that no single wild feature decides.


def standardized(blocks: Sequence[Block], known: Rows) -> Block:
    """Scaled on the known rows, so that each block has the same total variance however many columns it has."""
    parts = []
    for block in blocks:
        spread = block[known].std(axis=0)
        standard = (block - block[known].mean(axis=0)) / np.where(spread > 1e-6, spread, np.inf)
        parts.append(standard.clip(-_CLIP, _CLIP) / np.sqrt(block.shape[1] * len(blocks)))
    return np.hstack(parts)


class Discriminant:
    """Gives each recording the value whose mean is nearest, after whitening with a shrunk covariance.

    The whitening needs no labels. It is done once for each fold, and a thousand labellings then cost two matrix
    products, which is what makes a permutation test with retraining fast.
    """

    def __init__(self, blocks: Sequence[Block], folds: Iterable[tuple[Rows, Rows]]) -> None:
        self._folds = []
        for train, test in folds:
            standard = standardized(blocks, train)
            covariance = standard[train].T @ standard[train] / len(train)
            covariance[np.diag_indices_from(covariance)] += 1 / len(covariance)
            white = linalg.solve_triangular(np.linalg.cholesky(covariance), standard.T, lower=True).T
            self._folds.append((train, test, white[train].astype(np.float32), white[test].astype(np.float32)))

    def predict(self, labellings: Codes) -> Codes:
        """For each row of labels, what is predicted for each recording by the fold that tests it. -1 is no label."""
        predicted = np.full_like(labellings, -1)
        values = np.arange(labellings.max() + 1)
        for train, test, known, unknown in self._folds:
            members = (labellings[:, None, train] == values[:, None]).reshape(-1, len(train)).astype(np.float32)
            counts = members.sum(axis=1, keepdims=True)
            means = members @ known / np.maximum(counts, 1)
            nearness = means @ unknown.T - np.square(means).sum(axis=1, keepdims=True) / 2
            nearness = np.where(counts > 0, nearness, -np.inf)
            predicted[:, test] = nearness.reshape(len(labellings), len(values), -1).argmax(axis=1)
        return predicted


def nearest(blocks: Sequence[Block], known: Rows, unknown: Rows) -> Rows:
    """For each unknown recording, the known one that is most like it."""
    standard = standardized(blocks, known)
    return known[cdist(standard[unknown], standard[known]).argmin(axis=1)]
