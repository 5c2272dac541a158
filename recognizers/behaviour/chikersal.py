"""Weekly levels and trends, stability selection, a model for each sensor, and a stack (Chikersal et al., 2021)."""

from functools import cache
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier

from situgraph.recognizers.behaviour import fitting, rapids
from situgraph.recognizers.behaviour.base import Labels, Samples
from situgraph.recognizers.behaviour.classical import lasso
from situgraph.recognizers.behaviour.fitting import Rows, Tabular
from situgraph.recognizers.behaviour.windows import DAYS, Values, Windows, mean

_STATISTICS = 8
_RESAMPLES = 200
_BOOSTED = None  # In the grid of a sensor's models, beside the strengths of the lasso.
_TREES = range(4, 41, 4)
_ROUNDS = range(1, 11)


class Chikersal(Tabular):
    name = "chikersal"
    inputs = rapids.across(rapids.CHIKERSAL, *rapids.DAILY)
    most_missing = 0.5

    def features(self, windows: Windows) -> Values:
        days = windows.raw()
        found = np.empty((len(days), 2, days.shape[2], _STATISTICS), np.float32)
        for last in np.unique(windows.weekday):
            week, weekday = np.divmod((last + 1) % 7 + np.arange(DAYS), 7)
            alike = np.flatnonzero(windows.weekday == last)
            for rows in np.array_split(alike, -(-len(alike) // 256)):
                own = days[rows]
                for weekend in (0, 1):
                    chosen = (weekday >= 5) == weekend
                    weeks = [mean(own[:, chosen & (week == number)]) for number in np.unique(week[chosen])]
                    found[rows, weekend] = trends(np.stack(weeks, axis=-1), bool(weekend))
        slices = [f"{rapids.segment(name)} {weekend}" for weekend in (0, 1) for name in windows.columns]
        self.sensors = np.repeat([rapids.sensor(name) for name in windows.columns] * 2, _STATISTICS)
        self.slices = np.repeat(slices, _STATISTICS)
        return found.reshape(len(days), -1)

    def learn(self, train: Samples, labels: Labels, seed: int) -> None:
        rng = np.random.default_rng(seed)
        person = np.unique(train.people, return_inverse=True)[1]
        drawn = (rng.random((person.max() + 1, _RESAMPLES)) < 0.75)[person]
        sensors, slices = self.sensors[self.scaler_.kept], self.slices[self.scaler_.kept]
        self.parts_, opinions = [], []
        for sensor in np.unique(sensors):
            groups = [
                np.flatnonzero((sensors == sensor) & (slices == one)) for one in np.unique(slices[sensors == sensor])
            ]
            columns = np.concatenate([own[stable(train.features[:, own], labels, drawn, rng)] for own in groups])
            columns = columns[stable(train.features[:, columns], labels, drawn, rng)]
            model, opinion = _sensor_model(train.features[:, columns].astype(float), labels, train.people, seed)
            self.parts_.append((columns, model))
            opinions.append(opinion)
        stacked = np.column_stack(opinions)

        def trial(_: object, fit: Rows, test: Rows) -> Values:
            return fitting.stages(_stack(_ROUNDS[-1], stacked[fit], labels[fit], seed), stacked[test], _ROUNDS)

        _, stage = fitting.search([None], trial, fitting.macro_f1, train.people, labels, seed)
        self.stack_ = _stack(_ROUNDS[stage], stacked, labels, seed)

    def answer(self, test: Samples) -> Values:
        opinions = [model.predict_proba(test.features[:, columns])[:, 1] for columns, model in self.parts_]
        return self.stack_.predict_proba(np.column_stack(opinions))[:, 1]


def trends(weeks: Values, weekend: bool) -> Values:
    """Mean and slope of all weeks and of each half, and the slopes on both sides of the best breakpoint.

    Series that lack the same weeks share their least-squares solutions, so each such group takes one product.
    """
    count = weeks.shape[-1]
    series = weeks.reshape(-1, count)
    patterns = ~np.isnan(series) @ (1 << np.arange(count))
    found = np.full((len(series), _STATISTICS), np.nan, np.float32)
    for pattern in np.flatnonzero(np.bincount(patterns)[1:]) + 1:
        rows, known = np.flatnonzero(patterns == pattern), np.flatnonzero(pattern >> np.arange(count) & 1)
        values = series[rows][:, known]
        halves, breaks = _solutions(tuple(known), (count + (not weekend)) // 2)
        found[rows, :6] = values @ halves
        least = np.full(len(rows), np.inf)
        for slopes, residuals in breaks:
            error = np.square(values @ residuals).sum(axis=1)
            better = np.flatnonzero(error < least)
            found[rows[better], 6:], least[better] = values[better] @ slopes, error[better]
    return found.reshape(*weeks.shape[:-1], _STATISTICS)


@cache
def _solutions(known: tuple[int, ...], second_half: int) -> tuple[Values, list[tuple[Values, Values]]]:
    """The weights that turn the known weeks into the six plain statistics, and into each breakpoint's fit."""
    week = np.array(known, float)
    halves = []
    for part in (week >= 0, week < second_half, week >= second_half):
        centred = np.where(part, week - week[part].sum() / max(part.sum(), 1), 0)
        with np.errstate(invalid="ignore"):
            halves += [part / part.sum(), centred / (centred @ centred)]
    breaks = []
    for knee in week[1:-1]:
        design = np.column_stack([np.ones(len(week)), np.minimum(week - knee, 0), np.maximum(week - knee, 0)])
        inverse = np.linalg.pinv(design)
        breaks.append((inverse[1:].T, np.eye(len(week)) - design @ inverse))
    return np.column_stack(halves), breaks


def stable(features: Values, labels: Labels, drawn: Values, rng: np.random.Generator) -> Rows:
    """The columns that randomized lassos choose more often than the median column. `drawn` has each fit's rows."""
    halved = rng.choice(np.array([0.5, 1], np.float32), (features.shape[1], drawn.shape[1]))
    counts = (lasso_weights(features, labels, drawn, halved) != 0).sum(axis=1)
    often = np.flatnonzero(counts > np.median(counts))
    return often if len(often) else np.array([counts.argmax()])


def lasso_weights(features: Values, labels: Labels, drawn: Values, scales: Values) -> Values:
    """L1 logistic regressions with C = 1 on centred columns of unit length, all solved at once.

    On such columns the logits stay near the prior's, so the loss is taken to second order there. The fits then
    share one Gram matrix, and differ in their gradients and in the scale of each column.
    """
    unit = features - features.mean(axis=0)
    unit /= np.maximum(np.linalg.norm(unit, axis=0), 1e-9)
    share = labels.mean()
    gram = unit.T @ unit * np.float32(share * (1 - share) * drawn.mean())
    priors = (drawn & labels[:, None]).sum(axis=0) / np.maximum(drawn.sum(axis=0), 1)
    pull = unit.T @ (drawn * (labels[:, None].astype(np.float32) - priors.astype(np.float32)))
    step = np.float32(1 / max(np.linalg.eigvalsh(gram)[-1], 1e-9))
    weights = ahead = np.zeros_like(pull)
    penalty = step / scales
    for done in range(100):
        moved = ahead + step * (pull - gram @ ahead)
        before, weights = weights, moved - np.clip(moved, -penalty, penalty)
        ahead = weights + (weights - before) * (done / (done + 3))
    return weights


def _sensor_model(features: Values, labels: Labels, people: Values, seed: int) -> tuple[Any, Values]:
    """The better of a lasso and boosted trees, and its chances for people whom it was not fitted to."""

    def fitted(strength: float | None, trees: int, rows: Any) -> Any:
        if strength is _BOOSTED:
            model = GradientBoostingClassifier(n_estimators=trees, max_features="sqrt", random_state=seed)
        else:
            model = lasso(strength, seed).set_params(tol=1e-2)
        return model.fit(features[rows], labels[rows])

    def trial(strength: float | None, fit: Rows, test: Rows) -> Values:
        model = fitted(strength, _TREES[-1], fit)
        if strength is _BOOSTED:
            return fitting.stages(model, features[test], _TREES)
        return model.predict_proba(features[test])[:, 1]

    grid = [*(10.0**power for power in range(-4, 5)), _BOOSTED]
    strength, stage = fitting.search(grid, trial, fitting.macro_f1, people, labels, seed)
    opinion = np.full(len(labels), labels.mean())
    for fit, test in fitting.held_out(people, labels, seed, 3):
        opinion[test] = fitted(strength, _TREES[stage], fit).predict_proba(features[test])[:, 1]
    return fitted(strength, _TREES[stage], slice(None)), opinion


def _stack(rounds: int, opinions: Values, labels: Labels, seed: int) -> Any:
    learner = GradientBoostingClassifier(n_estimators=5, learning_rate=0.3, max_features="sqrt")
    return fitting.boosted(AdaBoostClassifier(learner, n_estimators=rounds, random_state=seed), opinions, labels)
