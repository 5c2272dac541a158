"""Our own method, for new cohorts: plain summaries, trusted only as far as the training cohorts agree on them.

A few hundred people cannot teach a network which details of 28 days matter. So this keeps what carries over:
ranks in place of units, a person counted once however often they answered, each cohort compared only within
itself, and balanced labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from situgraph.recognizers.behaviour import fitting, rapids
from situgraph.recognizers.behaviour.base import Labels, Method, Samples
from situgraph.recognizers.behaviour.fitting import Rows, has_both
from situgraph.recognizers.behaviour.windows import Values, Windows, deviation, mean, quantiles

_KNOTS = np.linspace(0, 1, 33)
# Strongest shrinkage first, so that it wins a tie.
_STRENGTHS = (0.01, 0.03, 0.1, 0.3, 1, 3)


@dataclass
class Consensus(Method):
    name = "consensus"
    trees: int = 150

    def columns(self, available: Sequence[str]) -> Sequence[str]:
        return [name for name in available if not rapids.is_rapids(name) or rapids.segment(name) == "allday"]

    def features(self, windows: Windows) -> Values:
        """The level of the four weeks, their spread, the jump from day to day, and how the last week differs."""
        days = windows.raw()
        level = mean(days)
        return np.hstack([level, deviation(days), mean(np.abs(np.diff(days, axis=1))), mean(days[:, -7:]) - level])

    def fit(self, train: Samples, labels: Labels, seed: int) -> None:
        self.knots_ = quantiles(train.features.T, _KNOTS.tolist()).T
        ranks, weights = self._ranks(train.features), _weights(train, labels)
        self.trust_ = _agreement(ranks, labels, weights, train.cohorts)
        ranks *= self.trust_

        def linear(strength: float, rows: Rows | slice) -> LogisticRegression:
            return LogisticRegression(C=strength, tol=1e-3).fit(ranks[rows], labels[rows], weights[rows])

        def trial(strength: float, fit: Rows, test: Rows) -> Values:
            return linear(strength, fit).predict_proba(ranks[test])[:, 1]

        strength, _ = fitting.search(_STRENGTHS, trial, fitting.log_likelihood, train.people, labels, seed)
        self.linear_ = linear(strength, slice(None))
        # A leaf holds two people's worth of samples or more, or it would just recognize one.
        self.forest_ = ExtraTreesClassifier(
            self.trees, min_weight_fraction_leaf=min(0.5, max(0.01, 1.5 / weights.sum())), random_state=seed
        ).fit(ranks, labels, weights)

    def predict(self, test: Samples) -> Values:
        ranks = self._ranks(test.features) * self.trust_
        return (self.linear_.predict_proba(ranks)[:, 1] + self.forest_.predict_proba(ranks)[:, 1]) / 2

    def _ranks(self, features: Values) -> Values:
        """A value's place among the training values, from -1 to 1. A gap lies in the middle."""
        ranks = np.zeros(features.shape)
        for column, knots in enumerate(self.knots_):
            if knots[-1] > knots[0]:
                values, same = np.unique(knots, return_inverse=True)
                places = np.bincount(same, 2 * _KNOTS - 1) / np.bincount(same)
                ranks[:, column] = np.interp(features[:, column], values, places)
        return np.nan_to_num(ranks)


def _weights(train: Samples, labels: Labels) -> Values:
    """They sum to the number of people. Within a cohort both labels weigh the same, so its habits predict nothing."""
    _, person, counts = np.unique(train.people, return_inverse=True, return_counts=True)
    weights = 1 / counts[person]
    cohorts = [train.cohorts == cohort for cohort in np.unique(train.cohorts)]
    for own in (*cohorts, np.ones(len(train), bool)):
        if has_both(labels[own]):
            half = weights[own].sum() / 2
            for side in (own & labels, own & ~labels):
                weights[side] *= half / weights[side].sum()
    return weights


def _agreement(ranks: Values, labels: Labels, weights: Values, cohorts: Values) -> Values:
    """For each summary, the cohorts' mean effect over their root mean square: 1 if they agree, and 0 if they cancel."""
    signed = np.where(labels, weights, -weights)
    sides = [own for own in (cohorts == cohort for cohort in np.unique(cohorts)) if has_both(labels[own])]
    if len(sides) < 2:
        return np.ones(ranks.shape[1])
    effects = np.array([signed[own] @ ranks[own] / weights[own].sum() for own in sides])
    return effects.mean(axis=0) ** 2 / np.maximum((effects**2).mean(axis=0), 1e-12)
