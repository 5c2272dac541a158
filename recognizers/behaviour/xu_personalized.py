"""Collaborative filtering: for each feature, the labels of those whose days ran alike (Xu et al., 2021).

A neighbour's weight is a squared correlation, which is a quadratic form in the two sequences. So all neighbours
sum up to one small matrix for each feature, and no sample is ever compared with each other.
"""

import numpy as np

from situgraph.recognizers.behaviour import fitting, rapids
from situgraph.recognizers.behaviour.base import Labels, Samples
from situgraph.recognizers.behaviour.fitting import Published
from situgraph.recognizers.behaviour.windows import DAYS, WEEKDAYS, Values, Windows

_RANKING_FOLDS = 40


class XuPersonalized(Published):
    name = "xu-p"
    inputs = rapids.across(rapids.XU_PERSONALIZED, *rapids.DAILY)

    def features(self, windows: Windows) -> Values:
        return np.ascontiguousarray(windows.weekdays_first(windows.levels()).transpose(0, 2, 1))

    def fit(self, train: Samples, labels: Labels, seed: int) -> None:
        folds = fitting.person_folds(train.people, labels, seed)
        order = np.argsort(folds, kind="stable")
        edges, labels, people = np.flatnonzero(np.diff(folds[order])) + 1, labels[order], train.people[order]
        voters, votes = [], []
        for column in range(train.features.shape[1]):
            for days in (slice(WEEKDAYS), slice(WEEKDAYS, DAYS)):
                levels = train.features[order, column, days]
                if ((levels == 0).mean(axis=0) >= 0.75).mean() < 0.5:
                    voter = _Voter(levels)
                    votes.append(voter.learn(levels, labels, edges))
                    voters.append((column, days, voter))
        self.prior_ = labels.mean()
        self.voters_ = [voters[one] for one in _best(np.array(votes), labels, people, seed)] if voters else []

    def predict(self, test: Samples) -> Values:
        if not self.voters_:
            return np.full(len(test), self.prior_)
        return np.mean([voter.vote(test.features[:, column, days]) for column, days, voter in self.voters_], axis=0)


class _Voter:
    """One feature's sequences of levels from 1 to 3, with 0 for a gap."""

    def __init__(self, levels: Values) -> None:
        shapes = _unit(levels)
        self._agreeing = shapes.T @ np.where(levels > 0, levels - 2, 0).astype(np.float32)
        self._spread = shapes.T @ shapes * len(shapes)

    def learn(self, levels: Values, labels: Labels, edges: Values) -> Labels:
        """Sum the neighbours up, and return each training row's vote by the other folds' people alone."""
        shapes = np.split(self._filled(levels), edges)
        truths = np.split(labels.astype(np.float32), edges)
        weights = [own.T @ own for own in shapes]
        positives = [(own.T * truth) @ own for own, truth in zip(shapes, truths, strict=True)]
        self._all, self._positive, self._prior = np.sum(weights, axis=0), np.sum(positives, axis=0), labels.mean()
        scores = []
        for own, truth, weight, positive in zip(shapes, truths, weights, positives, strict=True):
            prior = (labels.sum() - truth.sum()) / max(len(labels) - len(own), 1)
            scores.append(neighbours_mean(own, self._positive - positive, self._all - weight, prior) - prior)
        held_out = np.concatenate(scores)
        self._threshold = (held_out[labels].mean() + held_out[~labels].mean()) / 2
        return held_out > self._threshold

    def vote(self, levels: Values) -> Labels:
        return (
            neighbours_mean(self._filled(levels), self._positive, self._all, self._prior) - self._prior
            > self._threshold
        )

    def _filled(self, levels: Values) -> Values:
        """A gap takes the training sequences' level there, weighted by how they correlate with this one."""
        shapes = _unit(levels)
        guess = shapes @ self._agreeing / np.sqrt(np.maximum(_form(shapes, self._spread), 1e-9))[:, None]
        return _unit(np.where(levels > 0, levels, np.clip(np.rint(2 + guess), 1, 3)))


def neighbours_mean(shapes: Values, positive: Values, everyone: Values, prior: float) -> Values:
    """The mean label, weighted by squared correlation. A flat sequence correlates with none, and gets the prior."""
    return (_form(shapes, positive) + 1e-4 * prior) / (_form(shapes, everyone) + 1e-4)


def _form(shapes: Values, matrix: Values) -> Values:
    return np.einsum("ij,ij->i", shapes @ matrix, shapes)


def _unit(levels: Values) -> Values:
    """Centred and of length one, so that a dot product is a correlation."""
    shapes = levels.astype(np.float32)
    shapes -= np.einsum("ij->i", shapes)[:, None] / shapes.shape[1]
    return shapes / np.sqrt(np.maximum(np.einsum("ij,ij->i", shapes, shapes), 1e-9))[:, None]


def _best(votes: Values, labels: Labels, people: Values, seed: int) -> Values:
    """The twentieth of the features that most often rank high on some people and also hold for the others."""
    folds = fitting.person_folds(people, labels, seed, _RANKING_FOLDS)
    inside = (folds[:, None] == np.unique(folds)).astype(np.float32)
    sides = inside * labels[:, None], inside * ~labels[:, None]
    right = (votes == labels).astype(np.float32)
    hits, sizes = np.array([right @ side for side in sides]), np.array([side.sum(axis=0) for side in sides])[:, None]
    recalls = (hits.sum(axis=2, keepdims=True) - hits) / np.maximum(sizes.sum(axis=2, keepdims=True) - sizes, 1)
    qualifies = (recalls[0] < 0.99) & (hits.sum(axis=0) / sizes.sum(axis=0) > 0.53)
    points = np.zeros(len(votes))
    for accuracy, qualified in zip(recalls.mean(axis=0).T, qualifies.T, strict=True):
        ranked = np.flatnonzero(qualified)[np.argsort(-accuracy[qualified], kind="stable")]
        top = ranked[: -(-len(ranked) // 5)]
        points[top] += len(ranked) - np.arange(len(top))
    return np.argsort(-points, kind="stable")[: -(-qualifies.any(axis=1).sum() // 20)]
